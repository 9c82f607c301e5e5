#include <reflir/ir/infer_type.hpp>

#include "support/check.hpp"

namespace reflir::layers_test {

Expr Input(Array<Dim> shape) { return MakeVar("x", MakeTensorType(std::move(shape), DataType::Float(32))); }

/// The printed type of a call.
std::string Infer(std::string_view name, Array<Expr> args, std::initializer_list<NamedValue> attrs = {}) {
  const Op op = GetOp(name);
  return Repr(
      InferType(MakeCall(op, std::move(args), attrs.size() != 0 ? MakeNode(op->attrs_type->key, attrs) : nullptr)));
}

using Ints = std::vector<std::int64_t>;

TEST_CASE("Conv follows strides, pads, dilations and groups") {
  CHECK(Infer("Conv", {Input({"n", 3, 224, 224}), Input({64, 3, 7, 7})},
              {{"strides", Ints{2, 2}}, {"pads", Ints{3, 3, 3, 3}}}) == "float32[n, 64, 112, 112]");
  CHECK(Infer("Conv", {Input({1, 4, 10}), Input({6, 2, 3})}, {{"group", 2}, {"dilations", Ints{2}}}) ==
        "float32[1, 6, 6]");
  CHECK_ERROR(TypeError, Infer("Conv", {Input({1, 4, 10}), Input({6, 3, 3})}), "Conv", "channel", "4", "3");
  CHECK_ERROR(TypeError, Infer("Conv", {Input({1, 3, 2}), Input({6, 3, 5})}), "window");
  CHECK_ERROR(ValueError, Infer("Conv", {Input({1, 3, 9}), Input({6, 3, 5})}, {{"strides", Ints{0}}}), "strides",
              "at least 1");
}

TEST_CASE("a pool that rounds up adds no window that starts in the padding") {
  const auto pool = [](std::int64_t size, std::int64_t kernel, std::int64_t stride, std::int64_t pad) {
    return Infer(
        "MaxPool", {Input({1, 1, size})},
        {{"kernel_shape", Ints{kernel}}, {"strides", Ints{stride}}, {"pads", Ints{pad, pad}}, {"ceil_mode", true}});
  };
  CHECK(pool(12, 1, 2, 0) == "float32[1, 1, 6]");
  CHECK(pool(2, 3, 3, 1) == "float32[1, 1, 1]");
  CHECK(pool(10, 3, 2, 0) == "float32[1, 1, 5]");
}

TEST_CASE("Dense flattens from its axis") {
  CHECK(Infer("Dense", {Input({2, 5, 4, 4}), Input({7, 80}), Input({7})}, {{"axis", 1}}) == "float32[2, 7]");
  CHECK(Infer("Dense", {Input({2, 5, 4}), Input({7, 4})}) == "float32[2, 5, 7]");
  CHECK_ERROR(TypeError, Infer("Dense", {Input({2, 4}), Input({7, 4})}, {{"units", 8}}), "units", "8", "7");
}

TEST_CASE("Sum broadcasts") {
  CHECK(Infer("Sum", {Input({"n", 1, 3}), Input({4, 1}), Input({})}) == "float32[n, 4, 3]");
  CHECK_ERROR(TypeError, Infer("Sum", {Input({2, 3}), Input({4})}), "[2, 3]", "[4]");
}

}  // namespace reflir::layers_test
