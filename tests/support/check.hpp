// doctest, and the checks that most test files need.
#pragma once

#include <pthread.h>

#include <exception>
#include <functional>
#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>

#include "support/doctest.hpp"

/// Checks that `expression` throws a `Type` whose message holds every one of the words that follow.
#define CHECK_ERROR(Type, expression, ...) \
  CHECK_EQ(::test::ErrorProblem<Type>([&] { static_cast<void>(expression); }, {__VA_ARGS__}), std::string())

/// A test in which users' code recurses deeply. WebAssembly has no second stack for that.
#ifdef __wasm__
#define DEEP_TEST_CASE(name) TEST_CASE((name)*doctest::skip())
#else
#define DEEP_TEST_CASE(name) TEST_CASE(name)
#endif

namespace test {

template <class Expected>
std::string ErrorProblem(const std::function<void()>& action, std::initializer_list<std::string_view> words) {
  try {
    action();
  } catch (const Expected& error) {
    for (const std::string_view word : words) {
      if (std::string_view(error.what()).find(word) == std::string_view::npos) {
        return "\"" + std::string(word) + "\" is not in: " + error.what();
      }
    }
    return {};
  } catch (const std::exception& error) {
    return std::string("another class of error: ") + error.what();
  }
  return "nothing was thrown";
}

/// Runs `action` on a thread with a 256 KB stack, where recursion on a graph's depth crashes.
inline void OnSmallStack(const std::function<void()>& action) {
  struct Job {
    const std::function<void()>* action;
    std::exception_ptr error;
  } job{&action, nullptr};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 * 1024);
  const auto run = [](void* data) -> void* {
    try {
      (*static_cast<Job*>(data)->action)();
    } catch (...) {
      static_cast<Job*>(data)->error = std::current_exception();
    }
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, &job) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace test
