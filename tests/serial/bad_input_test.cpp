#include <reflir/algo/equal.hpp>
#include <reflir/impl/io/binary_writer.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>

#include "support/check.hpp"
#include "support/everything.hpp"

namespace reflir::bad_input_test {

using namespace test;

/// Loads a file whose node 0 is a test.Num and whose root, on line 3, is this entry.
ObjectRef Load(std::string_view entry) {
  return LoadJSON(StrCat(R"({"format": "reflir", "version": 1, "nodes": [)", "\n",
                         R"({"id": 0, "type": "test.Num", "fields": {}},)", "\n", R"({"id": 1, )", entry,
                         R"(}], "root": 1})"));
}
ObjectRef LoadBox(std::string_view value) {
  return Load(StrCat(R"("type": "test.Box", "fields": {"value": )", value, '}'));
}

TEST_CASE("JSON that went through another tool loads the same") {
  const std::string text =
      "{\r\n\t\"nodes\" : [ {\"fields\": {\"value\": 9007199254740993.0}, \"id\": 0.0, \"type\": \"test.Num\"},\r\n"
      R"({"type": "test.\u0042ox", "fields": {"v\u0061lue": [{"ref": 0e0}, "\u4e2d\ud83d\ude00\u0000\/", {"float": 2}, 1.5E1]}, "id": 1})"
      "], \"root\": 1.0, \"version\": 1.0, \"format\": \"reflir\"}\r\n";
  const Ref<Term> expected = Boxed(Array<Any>{N((1LL << 53) + 1), std::string("中😀\0/", 9), 2.0, 15});
  std::string utf16 = "\xFF\xFE";
  for (const char c : text) utf16 += std::string{c, '\0'};
  for (const std::string& form : {text, "\xEF\xBB\xBF" + text, utf16}) CHECK(StructuralEqual(LoadJSON(form), expected));
  CHECK_ERROR(ValueError, LoadJSON(utf16.substr(2)), "UTF-16 with a byte-order mark");
  CHECK_ERROR(ValueError, LoadJSON('\0' + utf16.substr(2, utf16.size() - 3)), "UTF-16 with a byte-order mark");
}

TEST_CASE("a wrong node is an error that names it, its line and its field") {
  CHECK_ERROR(ValueError, LoadBox(R"({"ref": 1})"), "node 1", "line 3", "'value'", "itself");
  CHECK_ERROR(ValueError, LoadBox(R"({"ref": 7})"), "node 1", "node 7", "earlier");
  CHECK_ERROR(ValueError, LoadBox(R"({"ref": -1})"), "node -1");
  CHECK_ERROR(ValueError, LoadBox(R"({"map": [[1, 2], [1, 3]]})"), "twice");
  CHECK_ERROR(ValueError, LoadBox(R"({"pointer": 1})"), "unknown tag");
  CHECK_ERROR(ValueError, LoadBox(R"({"int": "99999999999999999999"})"), "64-bit");
  CHECK_ERROR(TypeError, LoadBox(R"([{"case": [0, 1]}])"), "variant");
  CHECK_ERROR(TypeError, Load(R"("type": "test.Link", "fields": {"ref": {"ref": 0}})"), "node 1", "test.Link.ref",
              "test.Num");
  CHECK_ERROR(ValueError, Load(R"("type": "test.Name", "fields": {"sort": 4294967297})"), "test.Name.sort", "int32");
  CHECK_ERROR(TypeError, Load(R"("type": "test.Name", "fields": {"sort": 1.5})"), "test.Name.sort");
  CHECK_ERROR(IndexError, Load(R"("type": "test.Everything", "fields": {"choice": {"case": [6, 1]}})"), "choice",
              "index 6");
  CHECK_ERROR(AttributeError, Load(R"("type": "test.Num", "fields": {"value": 1, "value": 2})"), "twice");
  CHECK_ERROR(KeyError, Load(R"("type": "test.Nun", "fields": {})"), "node 1", "test.Num");
  CHECK_ERROR(ValueError, Load(R"("type": "test.Num")"), "lacks", "fields");
  CHECK_ERROR(ValueError, Load(R"("type": "NDArray", "dtype": "int8", "shape": [1000000000000], "data": "AA==")"),
              sizeof(void*) == 8 ? "1000000000000 elements" : "too large");
  CHECK_ERROR(ValueError, Load(R"("type": "NDArray", "dtype": "int8", "shape": [1], "data": "A!==")"), "base64");
}

TEST_CASE("a type's later nodes, which are read a quicker way, get the same checks and freedoms") {
  const auto load = [](std::string_view fields) { return Load(StrCat(R"("type": "test.Num", "fields": )", fields)); };
  for (const char* fields : {R"({"value": 7})", R"({"value": 7.0})", R"({"value": 7 })", R"({"value":  70e-1})",
                             R"({"value": {"int": "7"}})", R"({"value": 7}, "version": 0)"}) {
    CHECK(load(fields).as<Num>()->value == 7);
  }
  CHECK(load(R"({"value": -9223372036854775808})").as<Num>()->value == INT64_MIN);
  CHECK(load(R"({"value": 1234567890123456789})").as<Num>()->value == 1234567890123456789);
  CHECK_ERROR(ValueError, load(R"({"value": 07})"), "start with 0");
  CHECK_ERROR(ValueError, load(R"({"value": 9223372036854775808})"), "test.Num.value", "int64");
  CHECK_ERROR(TypeError, load(R"({"value": {"ref": 0}})"), "node 1", "test.Num.value");
  CHECK_ERROR(ValueError, load(R"({"value": {"ref": 1}})"), "'value'", "itself");
  CHECK_ERROR(ValueError, load(R"({"value": 7}, "version": 1)"), "version 1");
  CHECK_ERROR(AttributeError, load(R"({"value": 7, "other": 8})"), "'other'");
}

TEST_CASE("text that is not JSON is an error that gives the position") {
  CHECK_ERROR(ValueError, LoadBox("[1,]"), "line 3", "comma");
  CHECK_ERROR(ValueError, LoadBox("NaN"), "line 3", "'N'");
  CHECK_ERROR(ValueError, LoadBox("01"), "start with 0");
  CHECK_ERROR(ValueError, LoadBox("1e999"), "too large");
  CHECK_ERROR(ValueError, LoadBox(R"("\ud83d")"), "surrogate");
  CHECK_ERROR(ValueError, LoadBox("\"\xFF\""), "UTF-8");
  OnSmallStack([] {
    CHECK_ERROR(ValueError, LoadJSON(std::string(100'000, '[')), "column 129", "nested");
    CHECK_ERROR(ValueError, LoadBox(std::string(100'000, '[')), "nested");
  });
}

TEST_CASE("a foreign or newer file says what it is") {
  CHECK_ERROR(ValueError, LoadJSON(" \n"), "empty");
  CHECK_ERROR(ValueError, LoadJSON(R"({"nodes": [1]})"), "not a reflir file");
  CHECK_ERROR(ValueError, LoadJSON(R"({"format": "reflir", "extra": 1, "nodes": [1], "version": 3})"), "version 3");
  CHECK_ERROR(ValueError, LoadJSON(R"({"format": "reflir", "version": 1, "nodes": [], "root": 0})"), "root", "0 nodes");
  CHECK_ERROR(ValueError, LoadJSON(R"({"format": "reflir", "version": "1"})"), "'version'", "number");
  CHECK_ERROR(ValueError, LoadJSON(SaveBinary(N(1))), "LoadBinary");
  CHECK_ERROR(ValueError, LoadBinary(SaveJSON(N(1))), "LoadJSON");
  CHECK_ERROR(ValueError, LoadBinary("version https://git-lfs.github.com/spec/v1\n"), "Git LFS");
  std::string newer = SaveBinary(N(1));
  newer[8] = 3;
  CHECK_ERROR(ValueError, LoadBinary(newer), "version 3");
}

TEST_CASE("every truncation, and every changed byte of a binary file, is refused") {
  const ObjectRef graph = Boxed(Array<Any>{NDArray::Scalar(1.5), Plus(N(1), N(2)), NDArray::Scalar(true), "text"});
  const std::string text = SaveJSON(graph);
  const std::string bytes = SaveBinary(graph);
  for (std::size_t size = 0; size + 1 < text.size(); ++size) CHECK_ERROR(ValueError, LoadJSON(text.substr(0, size)));
  for (std::size_t i = 1; i < bytes.size(); ++i) {
    CHECK_ERROR(ValueError, LoadBinary(bytes.substr(0, i)), "truncated");
    std::string corrupt = bytes;
    corrupt[i] ^= 0x10;
    CHECK_ERROR(ValueError, LoadBinary(corrupt));
  }
}

TEST_CASE("a hostile table with a right checksum loads or throws, and does nothing else") {
  const std::string bytes = SaveBinary(RandomGraph(5).Build(2));
  const auto header = detail::ReadAs<detail::BinaryHeader>(bytes.data());
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string hostile = bytes;
    hostile[32 + random() % (header.table_end - 32)] = static_cast<char>(round % 2 == 0 ? random() : random() % 14);
    const std::uint32_t checksum = detail::Crc32(std::string_view(hostile).substr(16, header.table_end - 16));
    std::memcpy(&hostile[12], &checksum, 4);
    try {
      CHECK(LoadBinary(hostile).defined());
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 1000);
  CHECK(detail::Crc32("The quick brown fox jumps over the lazy dog") == 0x414FA339);
}

}  // namespace reflir::bad_input_test
