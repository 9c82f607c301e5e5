#include "ops/infer.hpp"

namespace reflir::layers_test {

using namespace ops_support;

/// This file's variables would be initialised before those of the library that follows it on the linker's command line.
const Op kFoundAtStartUp = FindOp("Conv");

TEST_CASE("the compiled operators are registered before a client's variables are initialised") {
  CHECK(kFoundAtStartUp.defined());
}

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

TEST_CASE("windows slide over symbolic sizes") {
  CHECK(Infer("Conv", {Input({1, 3, "h"}), Input({8, 3, 3})}, {{"strides", Ints{2}}, {"pads", Ints{1, 1}}}) ==
        "float32[1, 8, (h + 1)//2]");
  CHECK(Infer("Conv", {Input({1, 3, "h"}), Input({8, 3, "k"})}) == "float32[1, 8, h + 1 - k]");
  CHECK(Infer("ConvTranspose", {Input({1, 3, "h"}), Input({3, 8, 4})}, {{"strides", Ints{2}}, {"pads", Ints{1, 1}}}) ==
        "float32[1, 8, 2*h]");
  CHECK(Infer("MaxPool", {Input({1, 1, 6})},
              {{"kernel_shape", Ints{2}}, {"strides", Ints{3}}, {"auto_pad", "SAME_UPPER"}}) == "float32[1, 1, 2]");
  CHECK(Infer("MaxPool", {Input({1, 1, 5})}, {{"kernel_shape", Ints{2}}, {"auto_pad", "SAME_LOWER"}}) ==
        "float32[1, 1, 5]");
}

TEST_CASE("a long chain of pools keeps its sizes short") {
  test::OnSmallStack([] {
    const auto chain = [](std::int64_t stride) {
      const ObjectRef attrs = MakeNode("MaxPoolAttrs", {{"kernel_shape", Ints{3}}, {"strides", Ints{stride}}});
      Expr value = Input({1, 1, "n"});
      for (int i = 0; i < 5000; ++i) value = MakeCall(GetOp("MaxPool"), {value}, attrs);
      return Repr(InferType(value));
    };
    CHECK(chain(1) == "float32[1, 1, n - 10000]");
    CHECK(chain(2).size() < 2000);
  });
}

TEST_CASE("contradictory shapes name the value and both shapes") {
  CHECK_ERROR(TypeError, Infer("MatMul", {Input({2, 3}), Input({4, 5})}), "'y'", "[2, 3]", "[4, 5]");
  CHECK_ERROR(TypeError, Infer("Gemm", {Input({2, 3}), Input({3, 5}), Input({4})}), "[4]", "[2, 5]");
  CHECK_ERROR(TypeError, Infer("Concat", {Input({"n", 3}), Input({Dim("n") + 1, 3})}, {{"axis", 1}}), "[n, 3]",
              "[n + 1, 3]");
  CHECK_ERROR(TypeError, Infer("Einsum", {Input({2, 3}), Input({4, 5})}, {{"equation", "ij,jk"}}), "[3]", "[4]");
  CHECK_ERROR(TypeError, Infer("Add", {Input({2}), Input({2}, DataType::Int(32))}), "float32", "int32");
  CHECK_ERROR(TypeError, Infer("Add", {Input({2}), nullptr}), "input 1 is absent");
}

TEST_CASE("a tensor of unknown rank keeps its dtype") {
  const Expr x = MakeVar("x", MakeUnrankedType(DataType::Float(32)));
  CHECK(Infer("Less", {x, Input({3})}) == "bool[...]");
  CHECK(Infer("Reshape", {x, List({2, -1})}) == "float32[2, ?y.0]");
  CHECK(Infer("Shape", {x}) == "int64[?y.0]");
}

}  // namespace reflir::layers_test
