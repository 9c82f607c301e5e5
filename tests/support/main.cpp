#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdio>
#include <filesystem>
#include <string_view>

#include "support/doctest.hpp"
#include "support/paths.hpp"

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "--test-suite=shared" &&
      !std::filesystem::exists(test::SharedPath(""))) {
    std::printf("%s is absent\n", test::SharedPath("").string().c_str());
    constexpr int kSkipped = 77;
    return kSkipped;
  }
  return doctest::Context(argc, argv).run();
}
