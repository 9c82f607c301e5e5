#include <reflir/algo/hash.hpp>

#include "ops/infer.hpp"

namespace reflir::shape_values_test {

using namespace ops_support;

/// What inference knows of a list of sizes, seen through a tensor that has them as its shape.
std::string Sizes(const Expr& list) {
  return Infer("ConstantOfShape", {list}).substr(std::string_view("float32").size());
}

Expr ShapeOf(Array<Dim> shape) { return Apply("Shape", {Input(std::move(shape))}); }

TEST_CASE("Reshape copies at 0 unless allowzero, and infers -1") {
  CHECK(Infer("Reshape", {Input({2, 3, 4}), List({0, -1})}) == "float32[2, 12]");
  CHECK(Infer("Reshape", {Input({0, 3, 4}), List({3, 4, 0})}, {{"allowzero", true}}) == "float32[3, 4, 0]");
  CHECK(Infer("Reshape", {Input({"n", 12, 64}), List({-1, 768})}) == "float32[n, 768]");
  CHECK_ERROR(TypeError, Infer("Reshape", {Input({2, 3}), List({4, -1})}), "[2, 3]", "[4, -1]");
  CHECK_ERROR(TypeError, Infer("Reshape", {Input({2, 3}), List({7})}), "[2, 3]", "[7]");
  CHECK_ERROR(TypeError, Infer("Reshape", {Input({2, 3}), List({-1, -1})}), "more than one");
  CHECK_ERROR(TypeError, Infer("Reshape", {Input({2, 3}), List({-2, 3})}), "-2", "negative");
  CHECK_ERROR(ValueError, Infer("Reshape", {Input({2, 3}), List({INT64_MAX, 3})}), "overflows");
}

TEST_CASE("Slice clamps the extremes of int64") {
  const auto slice = [](const Dim& size, std::int64_t start, std::int64_t end, std::int64_t step) {
    return Infer("Slice", {Input({size}), List({start}), List({end}), nullptr, List({step})});
  };
  CHECK(slice(10, 1, INT64_MAX, 1) == "float32[9]");
  CHECK(slice(10, -1, INT64_MIN, -1) == "float32[10]");
  CHECK(slice(10, INT64_MAX, INT64_MIN, INT64_MIN) == "float32[1]");
  CHECK(slice("n", 0, INT64_MAX, 2) == "float32[(n + 1)//2]");
  CHECK(slice("n", 1, INT64_MAX, 1) == "float32[max(n - 1, 0)]");
  CHECK(slice("n", INT64_MAX, INT64_MIN, -1) == "float32[n]");
  CHECK_ERROR(ValueError, slice(10, 0, 5, 0), "step");
}

TEST_CASE("sizes propagate through the operators that exporters compute them with") {
  const Expr shape = ShapeOf({"b", "t", 768});
  const Expr heads = Apply("Div", {Apply("Gather", {shape, Number(-1)}), Number(64)});
  const Expr front = Apply("Slice", {shape, List({0}), List({2})});
  CHECK(Sizes(Apply("Concat", {front, Apply("Unsqueeze", {heads, List({0})})}, {{"axis", 0}})) == "[b, t, 12]");
  CHECK(Sizes(Apply("ReduceProd", {shape})) == "[768*b*t]");
  CHECK(Sizes(Apply("Where", {Apply("Equal", {shape, Number(-1)}), Number(1), shape})) == "[b, t, 768]");
  CHECK(Sizes(Apply("Range", {Number(2), Number(9), Number(3)})) == "[2, 5, 8]");
  CHECK(Infer("Range", {Number(0), Apply("Gather", {shape, Number(1)}), Number(1)}) == "int64[t]");
  CHECK(Infer("Range", {Apply("Gather", {shape, Number(1)}), Number(0), Number(-2)}) == "int64[(t + 1)//2]");
  CHECK(Sizes(MakeTupleGetItem(Apply("Split", {shape, List({1, 2})}, {}, {.num_outputs = 2}), 1)) == "[t, 768]");

  const Expr scaled = Apply("Mul", {Apply("Cast", {front}, {{"to", 1}}), MakeConstant(NDArray::Scalar(0.5F))});
  CHECK(Sizes(Apply("Cast", {Apply("Ceil", {scaled})}, {{"to", 7}})) == "[(b + 1)//2, (t + 1)//2]");
}

TEST_CASE("what cannot be known is a fresh symbol") {
  CHECK(Infer("NonZero", {Input({2, 3})}) == "int64[2, ?y.0]");
  CHECK(Sizes(Apply("Concat", {List({2}), Input({1}, DataType::Int(64))}, {{"axis", 0}})) == "[2, ?y.0]");
  CHECK(Sizes(Apply("Div", {List({6}), List({0})})) == "[?y.0]");
  CHECK(Sizes(Apply("Cast", {Apply("Cast", {List({300})}, {{"to", 2}})}, {{"to", 7}})) == "[?y.0]");
  CHECK(Infer("Squeeze", {Input({"n", 1})}) == "float32[...]");
  CHECK(Infer("Add", {Input({"n", "k"}), Input({"m", 3})}) == "float32[broadcast_dim(m, n), 3]");

  const Expr x = Input({4});
  CHECK(!StructuralEqual(InferType(Apply("NonZero", {x}, {}, {})), InferType(Apply("NonZero", {x}, {}, {}))));
  const Function select = MakeFunction({Downcast<Var>(x)}, Apply("NonZero", {x}));
  CHECK(!StructuralEqual(InferType(MakeCall(select, {Input({4})})), InferType(MakeCall(select, {Input({4})}))));
}

TEST_CASE("integer division rounds towards zero") {
  CHECK(Sizes(Apply("Neg", {Apply("Div", {List({-7, 7}), List({2, -2})})})) == "[3, 3]");
}

TEST_CASE("known elements belong to their call, and not to its type") {
  const Expr x = Input({2, 3});
  const Expr shape = Apply("Shape", {x});
  const Expr filled = Apply("ConstantOfShape", {shape});
  CHECK(GetShape(filled) == Ints{2, 3});
  CHECK(GetShape(Downcast<Expr>(Substitute(filled, {{x, Input({5, 7})}}))) == Ints{5, 7});

  const Type plain = MakeTensorType({2}, DataType::Int(64));
  CHECK(StructuralEqual(shape->checked_type(), plain));
  CHECK(StructuralHash(shape->checked_type()) == StructuralHash(plain));
  CHECK(Sizes(MakeVar("v", shape->checked_type())) == "[?y.0, ?y.1]");
  CHECK(Sizes(Apply("Sign", {shape})) == "[?y.0, ?y.1]");
}

TEST_CASE("a loop whose input was replaced claims no stale shape") {
  const auto scalar = [](DataType dtype) { return MakeVar("s", MakeTensorType({}, dtype)); };
  const Var going = scalar(DataType::Bool());
  const Var carried = Downcast<Var>(Input({2}));
  const Function body = MakeFunction({scalar(DataType::Int(64)), going, carried}, MakeTuple({going, carried}));
  CHECK(Infer("Loop", {Number(3), nullptr, Input({2}), body}) == "float32[2]");
  CHECK(Infer("Loop", {Number(3), nullptr, Input({5}), body}) == "float32[...]");
}

}  // namespace reflir::shape_values_test
