// Opening a large model leaves its weights in the file: it works under a memory cap far below their size.
#include <cstring>
#include <reflir/formats/caffe2/import.hpp>
#include <reflir/formats/onnx/import.hpp>

#include "formats/onnx_bytes.hpp"
#include "fuzz/child.hpp"
#include "support/check.hpp"
#include "support/paths.hpp"

namespace fuzz::weights_test {

using namespace reflir;
using namespace test::onnx;

constexpr std::int64_t kGigabyte = 1 << 30;

/// The start of a field that holds `head`, and then `rest` more bytes.
std::string Opened(std::uint32_t tag, const std::string& head, std::size_t rest) {
  std::string field;
  protozero::add_varint_to_buffer(&field, tag << 3 | 2);
  protozero::add_varint_to_buffer(&field, head.size() + rest);
  return field + head;
}

/// `head` and then zeros, which take no room on disk.
std::filesystem::path WithZeros(const test::Scratch& scratch, const std::string& head, std::size_t zeros) {
  std::filesystem::path path = scratch.Write("weights", head);
  std::filesystem::resize_file(path, head.size() + zeros);
  return path;
}

/// A model that ends with its one weight's data, in the field `tag`.
std::string ModelHead(const std::string& name, int dtype, std::int64_t count, std::uint32_t tag, std::size_t bytes) {
  const std::string tensor = Bytes(8, name) + Integer(1, count) + Integer(2, dtype) + Opened(tag, "", bytes);
  const std::string graph = Step("Identity", {name}, "y") + Output("y") + Opened(5, tensor, bytes);
  return Integer(1, 10) + Bytes(8, Integer(2, 21)) + Opened(7, graph, bytes);
}

std::string NetHead(std::int64_t count, const std::string& floats, std::size_t rest) {
  const std::string op = Bytes(2, "w") + Bytes(4, "GivenTensorFill") + Bytes(5, Bytes(1, "shape") + Integer(6, count));
  return Opened(2, op + Opened(5, Bytes(1, "values") + floats, rest), rest);
}

NDArray WeightOf(const Module& module) {
  return Downcast<Constant>(Downcast<Call>(InferType(module)->Lookup("main")->body)->args[0])->data;
}

Module WithInitNet(const test::Scratch& scratch, const std::filesystem::path& init) {
  return ImportCaffe2(scratch.Write("net.pbtxt", "op { type: 'Relu' input: 'w' output: 'y' }"),
                      {.init = init, .map_file = true});
}

TEST_CASE("a gigabyte in an ONNX file is not copied, at any alignment or in any form") {
  const test::Scratch scratch;
  const auto opens = [&](const std::string& name, int dtype, std::int64_t count, std::uint32_t tag) {
    const auto path = WithZeros(scratch, ModelHead(name, dtype, count, tag, kGigabyte), kGigabyte);
    return InChild(16, [&] { WeightOf(ImportOnnx(path, {.map_file = true})); }) == "done";
  };
  for (const std::string name : {"w", "ww"}) CHECK(opens(name, 1, kGigabyte / 4, 9));
  CHECK(opens("float_data", 1, kGigabyte / 4, 4));
  CHECK(opens("int4", 22, 2 * kGigabyte, 9));
}

TEST_CASE("weights that stay in an ONNX file have their values, and outlive it") {
  std::vector<double> values(200);
  std::iota(values.begin(), values.end(), 0.5);
  const std::string data(reinterpret_cast<const char*>(values.data()), 1600);
  for (std::size_t shift = 0; shift < 8; ++shift) {
    NDArray weight;
    {
      const test::Scratch scratch;
      const std::string head = Bytes(6, std::string((16 << 20) + shift, ' '));
      weight = WeightOf(ImportOnnx(scratch.Write("m.onnx", StrCat(head, ModelHead("w", 11, 200, 9, 1600), data))));
    }
    CHECK(weight->bytes() == data);
    CHECK(reinterpret_cast<std::uintptr_t>(weight->data()) % alignof(double) == 0);
    CHECK(std::ranges::equal(weight->values<double>(), values));
  }
  const test::Scratch scratch;
  const NDArray nibbles =
      WeightOf(ImportOnnx(scratch.Write("m.onnx", ModelHead("w", 21, 2047, 9, 1024) + std::string(1024, '\x21'))));
  CHECK(nibbles->bytes().substr(2044) == "\1\2\1");
}

TEST_CASE("a Caffe2 init net's floats are not copied, packed or not") {
  const test::Scratch scratch;
  const auto packed = WithZeros(scratch, NetHead(kGigabyte / 4, Opened(5, "", kGigabyte), kGigabyte), kGigabyte);
  CHECK(InChild(16, [&] { WeightOf(WithInitNet(scratch, packed)); }) == "done");

  constexpr std::int64_t kCount = 1 << 22;
  std::string floats(5 * kCount, '\x2D');
  for (std::int64_t i = 0; i < kCount; ++i) {
    const auto value = static_cast<float>(i);
    std::memcpy(&floats[5 * i + 1], &value, sizeof value);
  }
  const auto tagged = scratch.Write("init.pb", NetHead(kCount, floats, 0));
  CHECK(InChild(8, [&] { WeightOf(WithInitNet(scratch, tagged)); }) == "done");
  const NDArray weight = WeightOf(WithInitNet(scratch, tagged));
  CHECK(weight->at<float>({1}) == 1);
  CHECK(weight->at<float>({kCount - 1}) == kCount - 1);

  // Runs that another field interrupts are joined.
  const std::string split = floats.substr(0, 1500) + Integer(99, 0) + floats.substr(1500, 1500);
  const NDArray joined = WeightOf(WithInitNet(scratch, scratch.Write("split.pb", NetHead(600, split, 0))));
  CHECK(std::ranges::equal(joined->values<float>(), weight->values<float>().first(600)));
}

}  // namespace fuzz::weights_test
