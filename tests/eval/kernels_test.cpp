// The edges that ONNX's operator cases, in tests/python/test_kernels.py, do not reach.
#include <cmath>
#include <limits>
#include <reflir/eval/evaluate_call.hpp>

#include "support/check.hpp"

namespace reflir::kernels_test {

using Floats = std::vector<float>;
using Ints = std::vector<std::int64_t>;

NDArray Run(std::string_view name, const std::vector<NDArray>& inputs, std::initializer_list<NamedValue> attrs = {}) {
  const Op op = GetOp(name);
  return EvaluateCall(MakeCall(op, {}, attrs.size() != 0 ? MakeNode(op->attrs_type->key, attrs) : nullptr), inputs)[0];
}

template <class T>
NDArray List(const std::vector<T>& values) {
  return NDArray::FromValues({std::ssize(values)}, values);
}

template <class T>
std::vector<T> Values(const NDArray& x) {
  return {x->values<T>().begin(), x->values<T>().end()};
}

NDArray CastTo(const NDArray& x, DataType dtype) { return Run("CastLike", {x, NDArray::Zeros({}, dtype)}); }

TEST_CASE("integers wrap, and their division by zero is an error") {
  const auto run = [](std::string_view op, const Ints& a, const Ints& b) {
    return Values<std::int64_t>(Run(op, {List(a), List(b)}));
  };
  CHECK(run("Add", {INT64_MAX}, {1}) == Ints{INT64_MIN});
  CHECK(run("Mul", {INT64_MAX}, {2}) == Ints{-2});
  CHECK(run("Div", {INT64_MIN, -7}, {-1, 2}) == Ints{INT64_MIN, -3});
  CHECK(run("Mod", {INT64_MIN, -7, 7}, {-1, 2, -2}) == Ints{0, 1, -1});
  CHECK(run("Pow", {3, 2, 2, -1}, {39, 64, -1, -3}) == Ints{4052555153018976267, 0, 0, -1});
  CHECK(Values<std::int64_t>(Run("Abs", {List(Ints{INT64_MIN, -2})})) == Ints{INT64_MIN, 2});
  CHECK(Values<std::int8_t>(Run("Neg", {List<std::int8_t>({-128, 5})})) == std::vector<std::int8_t>{-128, -5});
  CHECK(Values<bool>(Run("Less", {List<std::uint64_t>({1}), List<std::uint64_t>({UINT64_MAX})})).at(0));
  CHECK(Values<std::uint8_t>(Run("BitShift", {List<std::uint8_t>({1, 1, 1}), List<std::uint8_t>({7, 8, 200})},
                                 {{"direction", "LEFT"}})) == std::vector<std::uint8_t>{128, 0, 0});
  CHECK_ERROR(ValueError, run("Div", {1}, {0}), "Div", "zero");
  CHECK_ERROR(ValueError, run("Mod", {1}, {0}), "Mod", "zero");
}

TEST_CASE("casts are defined for every value") {
  const float infinity = std::numeric_limits<float>::infinity();
  CHECK(Values<std::int64_t>(CastTo(List(Floats{std::nanf(""), infinity, -1e30F, -2.9F}), DataType::Int(64))) ==
        Ints{0, INT64_MAX, INT64_MIN, -2});
  CHECK(Values<std::uint64_t>(CastTo(List(Floats{0x1p63F}), DataType::UInt(64))).at(0) == 1ULL << 63);
  CHECK(Values<std::int8_t>(CastTo(List(Ints{200}), DataType::Int(8))).at(0) == -56);
  const NDArray half = CastTo(List(Floats{2049, 2051, 65519, 65520, 0x1p-25F, 0x1.8p-25F}), DataType::Float(16));
  CHECK(Values<float>(CastTo(half, DataType::Float(32))) == Floats{2048, 2052, 65504, infinity, 0, 0x1p-24F});
  CHECK_ERROR(TypeError, CastTo(half, DataType::String()), "float16 to string");
}

TEST_CASE("an index out of range is an error") {
  const NDArray data = List(Floats{1, 2, 3});
  CHECK(Values<float>(Run("Gather", {data, List(Ints{-3, 2})})) == Floats{1, 3});
  for (const std::int64_t index : Ints{3, -4, INT64_MIN, INT64_MAX}) {
    const NDArray one = List(Ints{index});
    CHECK_ERROR(Error, Run("Gather", {data, one}), "Gather", StrCat(index));
    CHECK_ERROR(Error, Run("GatherElements", {data, one}), "GatherElements", StrCat(index));
    CHECK_ERROR(Error, Run("GatherND", {data, one}), "GatherND", StrCat(index));
    CHECK_ERROR(Error, Run("ScatterElements", {data, one, List(Floats{0})}), "ScatterElements", StrCat(index));
  }
}

TEST_CASE("a kernel leaves its inputs alone") {
  const NDArray data = List<double>({1, 2, 3});
  CHECK(Values<double>(Run("ScatterElements", {data, List(Ints{1}), List<double>({9})})).at(1) == 9);
  CHECK(Values<double>(Run("CumSum", {data, NDArray::Scalar<std::int64_t>(0)})).at(2) == 6);
  CHECK(Values<double>(data) == std::vector<double>{1, 2, 3});
}

TEST_CASE("slices take extreme bounds, pads crop, and strings move like numbers") {
  const NDArray words = List<String>({"a", "b", "c"});
  const auto slice = [&](std::int64_t start, std::int64_t end, std::int64_t step) {
    return StrJoin(
        Values<String>(Run("Slice", {words, List(Ints{start}), List(Ints{end}), nullptr, List(Ints{step})})));
  };
  CHECK(slice(1, INT64_MAX, 1) == "b, c");
  CHECK(slice(-1, INT64_MIN, -1) == "c, b, a");
  CHECK(slice(INT64_MIN, INT64_MAX, INT64_MAX) == "a");
  CHECK(StrJoin(Values<String>(Run("Concat", {words, words}, {{"axis", 0}}))) == "a, b, c, a, b, c");
  CHECK(StrJoin(Values<String>(Run("Pad", {words, List(Ints{-1, 1})}))) == "b, c, ");
  CHECK(StrJoin(Values<String>(Run("Pad", {words, List(Ints{4, 0})}, {{"mode", "reflect"}}))) == "a, b, c, b, a, b, c");
  CHECK_ERROR(ValueError, Run("Pad", {List(Floats{}), List(Ints{1, 1})}, {{"mode", "edge"}}), "no elements");
}

TEST_CASE("empty tensors take no time, however long their other axes") {
  const NDArray none = NDArray::Zeros({1LL << 50, 0}, DataType::Float(32));
  CHECK(Run("Transpose", {none})->shape() == Ints{0, 1LL << 50});
  CHECK(Run("Softmax", {none})->shape() == none->shape());
  CHECK(Values<float>(Run("ReduceSum", {none})) == Floats{0});
  const NDArray flat = NDArray::Zeros({2, 0}, DataType::Float(32));
  CHECK(Values<float>(Run("MatMul", {flat, flat.Reshaped({0, 1})})) == Floats{0, 0});
}

TEST_CASE("a window that lies wholly in the padding has a finite value") {
  const auto pool = [](std::string_view op) {
    return Values<float>(Run(op, {NDArray::FromValues<float>({1, 1, 2}, {-3, 5})},
                             {{"kernel_shape", Ints{1}}, {"strides", Ints{2}}, {"pads", Ints{0, 1}}}));
  };
  CHECK(pool("MaxPool") == Floats{-3, std::numeric_limits<float>::lowest()});
  CHECK(pool("AveragePool") == Floats{-3, 0});
}

TEST_CASE("Dense flattens both operands, and works on integers") {
  const NDArray x = NDArray::FromValues<int>({1, 2, 2}, {1, 2, 3, -4});
  const NDArray weight = NDArray::FromValues<int>({2, 2, 2}, {1, 0, 0, 1, 1, 1, 1, 1});
  CHECK(Values<int>(Run("Dense", {x, weight, List<int>({10, 20})}, {{"axis", 1}})) == std::vector{7, 22});
}

TEST_CASE("random fills have their distributions, and a seed repeats them") {
  const NDArray like = NDArray::Zeros({4000}, DataType::Float(32));
  const auto mean = [](const NDArray& x) { return Values<float>(Run("ReduceMean", {x})).at(0); };
  const NDArray normal = Run("RandomNormalLike", {like}, {{"mean", 3.0}, {"scale", 2.0}, {"seed", 1.0}});
  CHECK(mean(normal) == doctest::Approx(3).epsilon(0.05));
  CHECK(mean(Run("Mul", {normal, normal})) == doctest::Approx(13).epsilon(0.05));
  const auto uniform = [&](const Any& seed) {
    return Values<float>(Run("RandomUniformLike", {like}, {{"low", -4.0}, {"high", -2.0}, {"seed", seed}}));
  };
  const Floats values = uniform(7.0);
  CHECK(*std::min_element(values.begin(), values.end()) == doctest::Approx(-4).epsilon(0.01));
  CHECK(*std::max_element(values.begin(), values.end()) == doctest::Approx(-2).epsilon(0.01));
  CHECK(values == uniform(7.0));
  CHECK(values != uniform(8.0));
  CHECK(uniform(nullptr) != uniform(nullptr));
}

}  // namespace reflir::kernels_test
