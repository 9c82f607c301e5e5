// Which stack a recursion runs on, and what happens to fibers and to threads that end in one.
#if __has_include(<gnu/libc-version.h>)
#include <ucontext.h>

#include <array>
#include <cstdint>
#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/rewrite/traverse.hpp>
#include <vector>

#include "support/check.hpp"

namespace stack_test {

using namespace reflir;

struct Link {
  ObjectRef next;
  REFLIR_DECLARE_NODE(Link, "stack_test.Link", Object);
};

ObjectRef Links(int count) {
  ObjectRef chain;
  for (int i = 0; i < count; ++i) chain = Make<Link>(chain);
  return chain;
}

/// Runs `action` in the case for the last of these many links.
void AtDepth(int depth, const std::function<void()>& action) {
  Traverse(Links(depth),
           [&](const Link& link, Traverser& traverse) { link.next.defined() ? traverse(link.next) : action(); });
}

bool IsOnSegment() { return detail::StackBudget::Segment().size != 0; }

TEST_CASE("a recursion stays on the thread's stack until that is nearly full") {
  AtDepth(1000, [] { CHECK(!IsOnSegment()); });
  test::OnSmallStack([] {
    AtDepth(10, [] { CHECK(!IsOnSegment()); });
    AtDepth(20'000, [] { CHECK(IsOnSegment()); });
  });
}

// Under the sanitizers, neither a thread's forced end nor swapcontext is reliable by itself.
#ifndef REFLIR_SANITIZED

// Beside LLVM's unwinder, glibc crashes in any thread that ends with destructors to run.
#ifdef __GLIBCXX__
TEST_CASE("a thread that ends on a segment runs its destructors") {
  for (const auto end : {+[] { pthread_exit(nullptr); },
                         +[] {
                           pthread_cancel(pthread_self());
                           pthread_testcancel();
                         }}) {
    int unwound = 0;
    struct Count {
      int& count;
      ~Count() { ++count; }
    };
    struct Job {
      int& count;
      void (*end)();
    } job{unwound, end};
    const auto work = [](void* data) -> void* {
      const Job& own = *static_cast<Job*>(data);
      const Count first{own.count};
      AtDepth(100'000, [&] {
        const Count last{own.count};
        if (IsOnSegment()) own.end();
      });
      return &own.count;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread{};
    void* result = nullptr;
    REQUIRE(pthread_create(&thread, &attributes, work, &job) == 0);
    pthread_join(thread, &result);
    pthread_attr_destroy(&attributes);
    CHECK(result != &unwound);
    CHECK(unwound == 2);
  }
}
#endif

TEST_CASE("fibers that take turns inside their cases go to any depth") {
  constexpr int kDepth = 20'000;
  static ucontext_t hub;
  static std::array<ucontext_t, 3> fibers;
  static int finished = 0;
  void (*const generate)(int) = [](int self) {
    Traverse(Links(kDepth), [&](const Link& link, Traverser& traverse) {
      swapcontext(&fibers[self], &hub);
      traverse(link.next);
    });
    ++finished;
  };
  std::vector<std::vector<char>> stacks(fibers.size(), std::vector<char>(64 << 10));
  const auto start = [&](int i) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack.ss_sp = stacks[i].data();
    fibers[i].uc_stack.ss_size = stacks[i].size();
    fibers[i].uc_link = &hub;
    makecontext(&fibers[i], reinterpret_cast<void (*)()>(generate), 1, i);
  };
  for (int i = 0; i < 3; ++i) start(i);
  for (int step = 0; step <= kDepth; ++step) {
    for (ucontext_t& fiber : fibers) swapcontext(&hub, &fiber);
  }
  CHECK(finished == 3);
}

#endif

}  // namespace stack_test

#endif
