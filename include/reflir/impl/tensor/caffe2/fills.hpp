// Translations of Caffe2's casts and fills, which are the operators that make tensors. See convert.hpp.
//
// A fill that lists its elements becomes a constant. Any other fill stays a call, so that a small file cannot make the
// importer allocate much memory just by naming a large shape.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <reflir/impl/tensor/caffe2/tensors.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::caffe2 {

/// The dtype for `given`, which is a number or a name from TensorProto.DataType. Errors name the `argument`.
inline DataType DataTypeNamed(std::string_view argument, const Any& given) {
  std::string name = given.is<std::string>() ? given.cast<std::string>() : "";
  if (given.is<std::size_t>() && given.cast<std::size_t>() < kTensorTypes.size())
    name = kTensorTypes.at(given.cast<std::size_t>());
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (name == "float" || name == "double") return DataType::Float(name == "float" ? 32 : 64);
  if (name.find("int") != std::string::npos || name == "bool" || name == "string" || name == "float16")
    return DataType::Parse(name);
  throw ValueError("argument ", Quoted(argument), ": ", Brief(given), " is no element type that a tensor can have");
}

inline DataType DataTypeArg(const Builder& b, std::string_view argument, std::string_view fallback) {
  return DataTypeNamed(argument, b.Arg<Any>(argument, fallback));
}

inline void Cast(Builder& b) {
  CallSpec cast = CastTo(b.input(), DataTypeArg(b, "to", "FLOAT"));
  cast.rank = b.RankOf(b.input());
  b.Write(cast);
}

/// A tensor over floats that were left in the file. Packed floats are used in place. Caffe2 itself writes a tag before
/// each float, so those are copied together when the tensor is first read.
inline NDArray WeightsInFile(const Ints& shape, const Argument& values) {
  const EncodedFloats run = values.weights;
  if (run.stride == sizeof(float))
    return NDArray::Borrow(shape, DataType::Float(32), {run.first, run.count * sizeof(float)}, values.owner);
  const auto gather = [run, owner = values.owner](void* floats) { run.CopyTo(floats); };
  return NDArray::Deferred({static_cast<std::int64_t>(run.count)}, DataType::Float(32), gather).Reshaped(shape);
}

/// Makes a tensor from an argument's list of values. It supports every dtype of Caffe2 but float16.
inline NDArray TensorOf(const Ints& shape, DataType dtype, const Argument& values) {
  CheckRank(shape.size());
  if (dtype.is_string()) {
    const auto strings = Downcast<Array<String>>(values.others);
    return NDArray::FromValues<String>(shape, {strings.begin(), strings.end()});
  }
  const bool as_given = dtype == DataType::Float(32) && values.ints.empty();
  if (as_given && values.weights.count != 0 && values.owner != nullptr) return WeightsInFile(shape, values);
  const std::vector<float> floats = values.AllFloats();
  if (!dtype.is_float() && !floats.empty()) throw TypeError("a tensor of ", dtype.name(), " cannot hold floats");
  if (as_given) return NDArray::FromValues(shape, floats);
  NDArray tensor;
  const auto attempt = [&]<class T>(T /*element*/) {
    if (dtype != DataType::Of<T>()) return;
    std::vector<T> numbers(floats.begin(), floats.end());
    for (const Any number : values.ints)
      numbers.push_back(std::same_as<T, bool> ? T(number.bits() != 0) : number.cast<T>());
    tensor = NDArray::FromValues(shape, numbers);
  };
  [&]<class... T>(T... elements) { (attempt(elements), ...); }(
      0.0F, 0.0, false, std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{}, std::int64_t{});
  if (!tensor.defined()) throw TypeError("a fill cannot make a tensor of ", dtype.name());
  return tensor;
}

/// The shape that a fill takes from its first input.
inline Expr ShapeFromInput(Builder& b) {
  Expr shape = b.Flag("input_as_shape") ? Converted(b, b.input(), DataType::Int(64)) : b.Emit({"Shape", {b.input()}});
  const auto extra = b.Arg<Ints>("extra_shape", {});
  return extra.empty() ? shape : b.Emit({"Concat", {shape, b.List(extra, "extra_shape")}, {{"axis", 0}}});
}

inline void GivenTensorFill(Builder& b) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kKinds{{{"IntFill", "INT32"},
                                                                                 {"Int64Fill", "INT64"},
                                                                                 {"Int16Fill", "INT16"},
                                                                                 {"BoolFill", "BOOL"},
                                                                                 {"DoubleFill", "DOUBLE"},
                                                                                 {"StringFill", "STRING"}}};
  std::string_view kind = "FLOAT";
  for (const auto& [ending, name] : kKinds) kind = b.op().type.ends_with(ending) ? name : kind;
  const Argument none;
  const Argument& values = b.Has("values") ? *b.Find("values") : none;
  // A typed fill, such as GivenTensorIntFill, ignores the argument "dtype".
  const DataType dtype = kind == "FLOAT" ? DataTypeArg(b, "dtype", kind) : DataTypeNamed("dtype", kind);
  if (b.inputs().empty()) return b.WriteConstant(TensorOf(b.Arg<Ints>("shape", {}), dtype, values));
  const auto count = static_cast<std::int64_t>(values.floats.size() + values.weights.count + values.ints.size() +
                                               values.others.size());
  b.Write(
      {"Reshape", {b.Literal(TensorOf({count}, dtype, values), "values"), ShapeFromInput(b)}, {{"allowzero", true}}});
}

inline void GivenBytesFill(Builder& b) {
  const auto strings = b.Arg<std::vector<std::string>>("values", {});
  if (strings.size() != 1) throw ValueError("expected one string of values but found ", strings.size());
  b.WriteConstant(NDArray::FromBytes(b.Arg<Ints>("shape", {}), DataType::UInt(8), strings[0]));
}

/// Without a dtype, an integer value makes an int64 tensor.
inline void ConstantFill(Builder& b) {
  const auto value = b.Arg<Any>("value", nullptr);
  const DataType dtype = DataTypeArg(b, "dtype", value.is<std::int64_t>() ? "INT64" : "FLOAT");
  const Expr shape = b.inputs().empty() ? b.List(b.Arg<Ints>("shape", {}), "shape") : ShapeFromInput(b);
  if (b.inputs().size() == 2) {
    b.Write({"Expand", {b.Emit(b.Reshape(b.input(1), {})), shape}});
  } else if (dtype.is_string()) {
    b.Write({"Expand", {b.Literal(NDArray::Scalar(b.Arg<String>("value", "")), "value"), shape}});
  } else {
    Argument element;
    if (value.is<double>()) {
      element.floats.push_back(value.cast<float>());
    } else {
      element.ints.push_back(b.Arg<std::int64_t>("value", 0));
    }
    const bool half = dtype == DataType::Float(16);
    const CallSpec fill{
        "ConstantOfShape", {shape}, {{"value", TensorOf({1}, half ? DataType::Float(32) : dtype, element)}}};
    b.Write(half ? CastTo(b.Emit(fill), dtype) : fill);
  }
}

enum class Distribution : bool { kNormal, kUniform };

/// A call that draws a random tensor of the fill's shape. `first` and `second` are the mean and the standard deviation
/// of a normal distribution, or the bounds of a uniform one.
inline CallSpec Random(Builder& b, Distribution distribution, float first, float second) {
  const bool normal = distribution == Distribution::kNormal;
  std::vector<NamedValue> attrs{{normal ? "mean" : "low", first}, {normal ? "scale" : "high", second}};
  if (Any seed = b.NextSeed(); seed.defined()) attrs.push_back({"seed", std::move(seed)});
  if (!b.inputs().empty()) {
    return {
        normal ? "RandomNormalLike" : "RandomUniformLike", {b.Emit({"ConstantOfShape", {ShapeFromInput(b)}})}, attrs};
  }
  attrs.push_back({"shape", b.Arg<Ints>("shape", {})});
  return {normal ? "RandomNormal" : "RandomUniform", {}, attrs};
}

inline void GaussianFill(Builder& b) {
  b.Write(Random(b, Distribution::kNormal, b.Arg("mean", 0.0F), b.Arg("std", 1.0F)));
}

/// The bounds are the arguments "min" and "max", or else the second and third inputs.
inline void UniformFill(Builder& b) {
  if (b.inputs().size() == 2) throw ValueError("expected 0, 1 or 3 inputs but found 2");
  if (b.inputs().size() < 3) {
    b.Write(Random(b, Distribution::kUniform, b.Arg("min", 0.0F), b.Arg("max", 1.0F)));
    return;
  }
  const Expr unit = b.Emit(Random(b, Distribution::kUniform, 0, 1));
  b.Write({"Add", {b.Emit({"Mul", {unit, b.Emit({"Sub", {b.input(2), b.input(1)}})}}), b.input(1)}});
}

/// Draws integers from "min" to "max", both included.
inline void UniformIntFill(Builder& b) {
  const auto high = b.Arg("max", 1.0F);
  const Expr drawn = b.Emit({"Floor", {b.Emit(Random(b, Distribution::kUniform, b.Arg("min", 0.0F), high + 1))}});
  b.Write(CastTo(b.Emit({"Clip", {drawn, nullptr, b.Number(high, drawn, "max")}}), DataType::Int(32)));
}

/// XavierFill is uniform with variance 1 / fan-in, and MSRAFill is normal with variance 2 / fan-out.
inline void ScaledFill(Builder& b) {
  const bool xavier = b.op().type == "XavierFill";
  const std::int64_t axis = xavier ? 0 : 1;
  const float gain = xavier ? 3 : 2;
  const auto random = [&](float scale) {
    return xavier ? Random(b, Distribution::kUniform, -scale, scale) : Random(b, Distribution::kNormal, 0, scale);
  };
  if (b.inputs().empty()) {
    const auto shape = b.Arg<Ints>("shape", {});
    if (std::ssize(shape) <= axis) throw ValueError("the shape needs at least ", axis + 1, " axes");
    double fan = 1;
    for (std::int64_t i = 0; i < std::ssize(shape); ++i)
      fan *= i == axis ? 1 : static_cast<double>(std::max<std::int64_t>(shape[i], 1));
    b.Write(random(static_cast<float>(std::sqrt(gain / fan))));
    return;
  }
  const Expr unit = b.Emit(random(std::sqrt(gain)));
  const Expr fan =
      b.Emit({"Div", {b.Emit({"Size", {unit}}), b.Emit({"Shape", {unit}, {{"start", axis}, {"end", axis + 1}}})}});
  b.Write({"Div", {unit, b.Emit({"Sqrt", {b.Emit(CastTo(fan, DataType::Float(32)))}})}});
}

}  // namespace reflir::detail::caffe2
