// Running a test's action in a child process that has little memory and time.
#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <fstream>
#include <functional>
#include <reflir/ir/limits.hpp>
#include <stdexcept>
#include <string>

namespace fuzz {

/// The writable private memory that this process has mapped. A file that is mapped for reading does not count.
inline std::size_t DataBytes() {
  std::ifstream status("/proc/self/status");
  std::size_t kilobytes = 0;
  for (std::string word; status >> word && word != "VmData:";) {
  }
  status >> kilobytes;
  return kilobytes * 1024;
}

inline std::string OutcomeOf(const std::function<void()>& action) {
  try {
    action();
    return "done";
  } catch (const reflir::LimitError& error) {
    return reflir::StrCat("limit: ", error.what());
  } catch (const reflir::Error& error) {
    return reflir::StrCat("error: ", error.what());
  } catch (const std::exception& error) {
    return reflir::StrCat("foreign exception: ", error.what());
  }
}

/// Runs `action` with `megabytes` of further memory, and gives OutcomeOf or "died". The cap on CPU time is there only
/// to end a run that would take hours.
inline std::string InChild(std::size_t megabytes, const std::function<void()>& action) {
  std::array<int, 2> pipe_ends{};
  const pid_t child = pipe(pipe_ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::runtime_error("cannot start a child process");
  if (child == 0) {
    const auto cap = [](int resource, rlim_t most) {
      const rlimit limit{most, most};
      if (setrlimit(resource, &limit) != 0) _exit(1);
    };
    cap(RLIMIT_DATA, DataBytes() + (megabytes << 20));
    cap(RLIMIT_CPU, 120);
    cap(RLIMIT_CORE, 0);
    for (const int crash : {SIGSEGV, SIGABRT}) std::signal(crash, SIG_DFL);  // Not doctest's handlers.
    const std::string outcome = OutcomeOf(action).substr(0, 4000);
    _exit(write(pipe_ends[1], outcome.data(), outcome.size()) < 0 ? 1 : 0);
  }
  close(pipe_ends[1]);
  std::array<char, 4096> buffer{};
  const ssize_t length = read(pipe_ends[0], buffer.data(), buffer.size());
  close(pipe_ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return length > 0 && status == 0 ? std::string(buffer.data(), length) : "died";
}

}  // namespace fuzz
