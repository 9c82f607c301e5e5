#if !defined(_WIN32) && !defined(__wasm__)

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <reflir/algo/node_functor.hpp>
#include <thread>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::fork_test {

std::atomic<bool> started{false};

struct SlowState {
  static constexpr std::string_view kStateName = "fork_test.slow";
  int value = 0;

  SlowState() {
    started = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    value = static_cast<int>(Make<test::Num>(7)->value);
  }
};

TEST_CASE("a child that is forked while another thread holds the registry's lock can use it") {
  std::thread busy([] { static_cast<void>(ProcessWide<SlowState>()); });
  while (!started) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    NodeFunctor<int(const ObjectRef&)> functor;
    functor.set_dispatch<test::Num>([](const test::Num& /*num*/) { return ProcessWide<SlowState>().value; });
    _exit(functor(MakeNode("test.Num")));
  }
  busy.join();
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 7);
}

}  // namespace reflir::fork_test

#endif
