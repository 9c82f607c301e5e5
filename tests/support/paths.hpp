// Where tests find files. CTest sets the variables; without them, run a test program from the project's root.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <string_view>

/// A test that reads SharedPath.
#define SHARED_TEST_CASE(name) TEST_CASE((name)*doctest::test_suite("shared"))

namespace test {

inline std::filesystem::path SourcePath(std::string_view relative) {
  const char* root = std::getenv("REFLIR_SOURCE_DIR");
  return std::filesystem::path(root != nullptr ? root : ".") / relative;
}

inline std::filesystem::path SharedPath(std::string_view relative) {
  const char* root = std::getenv("REFLIR_SHARED_DIR");
  return std::filesystem::path(root != nullptr ? root : "../shared") / relative;
}

/// A new folder that is removed with all that it holds.
class Scratch {
 public:
  Scratch() {
    do {
      path_ = std::filesystem::temp_directory_path() / ("reflir-" + std::to_string(std::random_device()()));
    } while (!std::filesystem::create_directory(path_));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  [[nodiscard]] std::filesystem::path Write(std::string_view name, std::string_view content) const {
    std::ofstream(path_ / name, std::ios::binary) << content;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace test
