// Running numbered jobs on several threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <system_error>
#include <thread>

namespace reflir::detail {

/// Calls `job(i)` for each `i` below `count`. With 0 for `threads`, it uses one thread for each core. If jobs throw, it
/// throws the exception of the one with the lowest index, as a single thread would.
REFLIR_LAZY void RunInParallel(std::size_t count, std::size_t threads, Callback<void(std::size_t)> job) {
  threads = Min<std::size_t>(threads != 0 ? threads : std::thread::hardware_concurrency(), count);
  if (threads <= 1) {
    for (std::size_t i = 0; i < count; ++i) job(i);
    return;
  }
  LeanVector<Lazily<std::exception_ptr, Late>> errors(count);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        job(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  LeanVector<Lazily<std::thread, Late>> others;
  others.MakeRoom(threads);
  try {
    while (others.size() + 1 < threads) others.push_back(std::thread(work));
  } catch (const std::system_error&) {
    // No more threads can be started. Those that have started, and this one, do all the jobs.
  }
  work();
  for (std::thread& other : others) other.join();
  for (const std::exception_ptr& error : errors) {
    if (error != nullptr) std::rethrow_exception(error);
  }
}

}  // namespace reflir::detail
