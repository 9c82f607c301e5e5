// Makes each allocation and each callback of an action fail in turn. Include it in one file of a program, since it
// replaces operator new.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <new>
#include <string>

namespace faults {

/// What a callback throws. It derives from nothing, so no handler for std::exception can help.
struct Injected {};

struct Plan {
  long countdown = -1;   ///< The points to pass before one fails, or -1.
  bool lasting = false;  ///< Every later point fails too, as when memory has really run out.
  bool fired = false;
};

inline Plan plan;
inline long live_blocks = 0;

inline bool Strikes() {
  if (plan.countdown < 0 || plan.countdown-- > 0) return false;
  plan.countdown = plan.lasting ? 0 : -1;
  return plan.fired = true;
}

/// Call it from each constructor and callback under test.
inline void Point() {
  if (Strikes()) throw Injected();
}

inline void* Allocate(std::size_t size, std::size_t alignment) {
  void* memory = nullptr;
  if (Strikes() || posix_memalign(&memory, alignment, size) != 0) throw std::bad_alloc();
  ++live_blocks;
  return memory;
}

inline void Free(void* memory) {
  live_blocks -= memory != nullptr ? 1 : 0;
  std::free(memory);
}

/// An action on fresh objects, and a description of all that it may read or change.
struct Trial {
  std::function<void()> act;
  std::function<std::string()> state;
};

inline int failures = 0;

inline bool Expect(bool condition, const char* name, Plan at, const std::string& problem) {
  if (condition) return true;
  std::fprintf(stderr, "%s, at point %ld%s: %s\n", name, at.countdown, at.lasting ? " and later" : "", problem.c_str());
  ++failures;
  return false;
}

/// Whether the action ran to its end. Any exception but the two that are injected ends the program.
inline bool Attempt(const Trial& trial, Plan at) {
  plan = at;
  bool finished = false;
  try {
    trial.act();
    finished = true;
  } catch (const std::bad_alloc&) {
  } catch (const Injected&) {
  }
  plan.countdown = -1;
  return finished;
}

/// Calls `attempt(plan)` for the first point, the second and so on, while it returns true. Prints their number.
inline void ForEachPoint(const char* name, const std::function<bool(Plan)>& attempt) {
  long points = 0;
  for (const bool lasting : {false, true}) {
    for (points = 0; attempt({points, lasting});) ++points;
  }
  Expect(points > 0, name, {}, "there was nothing to fail");
  std::printf("%s: %ld\n", name, points);
  std::fflush(stdout);
}

/// A failure must leave the state as it was, a second try must then succeed, and no block may be left over.
inline void Check(const char* name, const std::function<Trial()>& make) {
  const std::string before = make().state();
  const std::string after = [trial = make()] {
    trial.act();
    return trial.state();
  }();
  Expect(before != after, name, {}, "the state does not show the action");
  const auto recovers = [&](Plan at) {
    const Trial trial = make();
    if (!Attempt(trial, at)) {
      const std::string left = trial.state();
      if (!Expect(left == before, name, at, "it left " + left)) return false;
      trial.act();
    }
    const std::string result = trial.state();
    return Expect(result == after, name, at, "it gave " + result);
  };
  ForEachPoint(name, [&](Plan at) {
    // A second try may be the first to need a table that lasts as long as the process. A leak comes again.
    for (int round = 0; round < 2; ++round) {
      const long blocks = live_blocks;
      if (!recovers(at)) return false;
      if (live_blocks == blocks) return plan.fired;
    }
    return Expect(false, name, at, "it leaked");
  });
}

/// For what a process does only once. Each attempt has a process of its own, where LeakSanitizer looks for leaks.
/// After a failure the action must succeed, and `state` must then give `expected`.
inline void CheckOnce(const char* name, const Trial& trial, const std::string& expected) {
  constexpr int kNoMorePoints = 3;
  ForEachPoint(name, [&](Plan at) {
    if (fork() == 0) {
      if (!Attempt(trial, at)) trial.act();
      const bool good = Expect(trial.state() == expected, name, at, "it gave " + trial.state());
      std::exit(!good ? 1 : (plan.fired ? 0 : kNoMorePoints));
    }
    int status = 0;
    wait(&status);
    const bool last = WIFEXITED(status) && WEXITSTATUS(status) == kNoMorePoints;
    return !last && Expect(status == 0, name, at, "the process failed");
  });
}

}  // namespace faults

// NOLINTBEGIN(misc-definitions-in-headers): a replacement must not be inline.
void* operator new(std::size_t size) { return faults::Allocate(size, __STDCPP_DEFAULT_NEW_ALIGNMENT__); }
void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return faults::Allocate(size, static_cast<std::size_t>(alignment));
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(size);
} catch (const std::bad_alloc&) {
  return nullptr;
}
void operator delete(void* memory) noexcept { faults::Free(memory); }
void operator delete[](void* memory) noexcept { faults::Free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { faults::Free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { faults::Free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { faults::Free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  faults::Free(memory);
}
// NOLINTEND(misc-definitions-in-headers)
