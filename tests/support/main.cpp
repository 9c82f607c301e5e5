#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "support/paths.hpp"

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "--test-suite=shared" &&
      !std::filesystem::exists(test::SharedPath("data"))) {
    std::printf("%s is absent\n", test::SharedPath("data").string().c_str());
    constexpr int kSkipped = 77;
    return std::getenv("CI") != nullptr ? EXIT_FAILURE : kSkipped;
  }
  return doctest::Context(argc, argv).run();
}
