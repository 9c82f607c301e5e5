#include <sys/resource.h>

#include <csignal>
#include <reflir/algo/equal.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>

#include "support/check.hpp"
#include "support/nodes.hpp"
#include "support/paths.hpp"

namespace reflir::file_test {

namespace fs = std::filesystem;

TEST_CASE("a binary file's tensors are aligned and mapped, and outlive the file") {
  const test::Scratch scratch;
  const fs::path path = scratch.path() / "weights.rfl";
  const Array<NDArray> weights{NDArray::Scalar<std::int8_t>(1), NDArray::FromValues<double>({3}, {1, 2, 3})};
  SaveBinaryFile(weights, path);
  const FileBytes file = MapFile(path);
  const auto mapped = Downcast<Array<NDArray>>(LoadBinary(file));
  CHECK(mapped[1]->data() == file.bytes.data() + file.bytes.size() - 24);
  CHECK(reinterpret_cast<std::uintptr_t>(mapped[1]->data()) % 64 == 0);
  const ObjectRef loaded = LoadBinaryFile(path);
  SaveBinaryFile(test::N(1), path);
  CHECK(StructuralEqual(loaded, weights));
}

TEST_CASE("skipping the tensors' checksums is the caller's choice") {
  std::string bytes = SaveBinary(NDArray::Scalar<std::int8_t>(1));
  bytes.back() = 2;
  CHECK_ERROR(ValueError, LoadBinary(bytes), "node 0", "checksum");
  CHECK(Downcast<NDArray>(LoadBinary(bytes, {.verify_tensors = false}))->values<std::int8_t>()[0] == 2);
}

TEST_CASE("a save that runs out of room leaves the old file whole, and no other") {
  const test::Scratch scratch;
  const fs::path path = scratch.path() / "graph.json";
  SaveJSONFile(test::N(1), path);
  rlimit old_limit{};
  getrlimit(RLIMIT_FSIZE, &old_limit);
  const rlimit small{1000, old_limit.rlim_max};
  const auto old_handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string problem =
      test::ErrorProblem<IOError>([&] { SaveJSONFile(test::Chain(1000, 0), path); }, {"graph.json", "too large"});
  setrlimit(RLIMIT_FSIZE, &old_limit);
  std::signal(SIGXFSZ, old_handler);
  CHECK(problem.empty());
  CHECK(StructuralEqual(LoadJSONFile(path), test::N(1)));
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
}

TEST_CASE("a save goes through a link, and keeps the permissions") {
  const test::Scratch scratch;
  const fs::path real = scratch.Write("real.json", "old");
  fs::permissions(real, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real.json", scratch.path() / "link.json");
  SaveJSONFile(test::N(1), scratch.path() / "link.json");
  CHECK(ReadFile(real).bytes == SaveJSON(test::N(1)));
  CHECK(fs::status(real).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("errors name the file") {
  const test::Scratch scratch;
  CHECK_ERROR(IOError, LoadJSONFile(scratch.path() / "absent.json"), "absent.json", "No such file");
  CHECK_ERROR(IOError, LoadBinaryFile(scratch.path()), "directory");
  CHECK_ERROR(IOError, SaveJSONFile(nullptr, scratch.path() / "absent" / "a.json"), "a.json", "No such file");
  CHECK_ERROR(ValueError, LoadBinaryFile(scratch.Write("empty.rfl", "")), "empty.rfl", "is empty");
}

}  // namespace reflir::file_test
