#include <array>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/io/file_writer.hpp>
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
#ifndef __wasm__
  CHECK(reinterpret_cast<std::uintptr_t>(mapped[1]->data()) % 64 == 0);
#endif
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

TEST_CASE("a file is replaced whole while it is mapped, again and again, and nothing is left beside it") {
  const test::Scratch scratch;
  const fs::path path = scratch.path() / u8"gewichte-\u00E4\u4E2D.bin";
  {
    std::vector<FileBytes> versions;
    for (const std::string_view text : {"first\r\n\x1A", "second\n", "third"}) {
      WriteFile(path, text);
      versions.push_back(MapFile(path));
    }
    CHECK(versions[0].bytes == "first\r\n\x1A");
    CHECK(versions[1].bytes == "second\n");
    CHECK(ReadFile(path).bytes == "third");
  }
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
}

TEST_CASE("a new file beside a saved one takes the place of no other") {
  const test::Scratch scratch;
  const fs::path other = scratch.Write("model.data", "someone else's");
  const std::array<std::string_view, 1> chunks{"new"};
  detail::FileWriter<> writer(scratch.path() / "model");
  CHECK(writer.AddBeside(".data", chunks) == "model.1.data");
  CHECK(ReadFile(other).bytes == "someone else's");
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
