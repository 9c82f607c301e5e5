// Replays each input with which a fuzzer has found a fault. They are in findings/<target>/.
#include <reflir/serial/file.hpp>

#include "fuzz/child.hpp"
#include "fuzz/targets.hpp"
#include "support/check.hpp"
#include "support/paths.hpp"

namespace fuzz::replay_test {

TEST_CASE("no input that a fuzzer found does harm again") {
  int replayed = 0;
  for (const Target& target : kTargets) {
    const std::filesystem::path folder = test::SourcePath("tests/fuzz/findings") / target.name;
    if (!std::filesystem::exists(folder)) continue;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
      INFO(path.string());
      const auto replay = [&] {
        reflir::SetLimits(kLimits);
        target.run(reflir::ReadFile(path).bytes);
      };
      CHECK(InChild(512, replay) == "done");
      ++replayed;
    }
  }
  CHECK(replayed > 0);
}

}  // namespace fuzz::replay_test
