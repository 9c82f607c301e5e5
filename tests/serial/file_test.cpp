#include <sys/resource.h>

#include <array>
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

TEST_CASE("a link to an open file is written to, and what was appended before stays") {
  const test::Scratch scratch;
  const auto link_to = [](const detail::File& file) { return StrCat("/dev/fd/", fileno(file.get())); };
  const detail::File log = detail::OpenFile(scratch.Write("log", "before "), "a");
  WriteFile(link_to(log), "saved");
  std::fputs(" after", log.get());
  std::fflush(log.get());
  CHECK(ReadFile(scratch.path() / "log").bytes == "before saved after");

  const detail::File nameless = detail::OpenFile(scratch.Write("gone", "something longer"), "r+");
  fs::remove(scratch.path() / "gone");
  WriteFile(link_to(nameless), "new");
  CHECK(ReadFile(link_to(nameless)).bytes == "new");
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);

  const FileBytes mapped = MapFile(link_to(nameless));
  CHECK_ERROR(IOError, WriteFile(link_to(nameless), "x"), "a loaded model reads");
  CHECK(mapped.bytes == "new");
}

TEST_CASE("an interrupt up to the last moment leaves every file as it was") {
  const test::Scratch scratch;
  const fs::path path = scratch.Write("model", "old");
  const std::array<std::string_view, 1> chunks{"new"};
  ProcessWide<detail::Interrupts>().check = [](detail::InterruptCheck kind) {
    if (kind == detail::InterruptCheck::kLastChance) throw Error("stop");
  };
  const auto save = [&] {
    detail::FileWriter<> writer(path);
    CHECK(writer.AddBeside(".data", chunks) == "model.data");
    writer.Commit(chunks);
  };
  CHECK_ERROR(Error, save(), "stop");
  ProcessWide<detail::Interrupts>().check = nullptr;
  CHECK(ReadFile(path).bytes == "old");
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
}

TEST_CASE("errors name the file") {
  const test::Scratch scratch;
  CHECK_ERROR(IOError, LoadJSONFile(scratch.path() / "absent.json"), "absent.json", "No such file");
  CHECK_ERROR(IOError, LoadBinaryFile(scratch.path()), "directory");
  CHECK_ERROR(IOError, SaveJSONFile(nullptr, scratch.path() / "absent" / "a.json"), "a.json", "No such file");
  CHECK_ERROR(ValueError, LoadBinaryFile(scratch.Write("empty.rfl", "")), "empty.rfl", "is empty");
}

}  // namespace reflir::file_test
