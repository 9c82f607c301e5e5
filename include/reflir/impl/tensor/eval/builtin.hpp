// What all the built-in kernels share: reading inputs and attributes, shaping results, and registration.
//
// A built-in kernel is a row in the table of its family, under kernels/. The operator's type rule has already checked
// the inputs and given the type of the result, so most kernels only compute the elements, in whatever dtype and shape
// is convenient. For example, Exp of a float16 tensor is computed in float64, and AsOutput converts it back.
//
// Kernels read attributes by name, so one kernel serves a family of operators and compiles without any of their
// headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <reflir/eval/kernel.hpp>
#include <reflir/impl/tensor/eval/convert.hpp>
#include <reflir/reflect/attrs.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::kernels {

using Context = const KernelContext&;
using Ints = std::vector<std::int64_t>;
using Tensors = std::vector<NDArray>;

inline std::int64_t IntAttr(Context c, std::string_view name) {
  const Any value = GetAttr(c.attrs(), name);
  return value.is<bool>() ? static_cast<std::int64_t>(value.bits()) : value.cast<std::int64_t>();
}
inline bool FlagAttr(Context c, std::string_view name) { return IntAttr(c, name) != 0; }
inline double FloatAttr(Context c, std::string_view name) { return GetAttr(c.attrs(), name).cast<double>(); }
inline std::string TextAttr(Context c, std::string_view name) { return GetAttr(c.attrs(), name).cast<std::string>(); }
/// A list of integers, which is empty if the attribute is not set.
inline Ints IntsAttr(Context c, std::string_view name) {
  const Any value = GetAttr(c.attrs(), name);
  if (!value.defined()) return {};
  const auto items = value.cast<Array<std::int64_t>>();
  return {items.begin(), items.end()};
}

/// The position of a text attribute's value among `choices`.
inline std::size_t ChoiceAttr(Context c, std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string value = TextAttr(c, name);
  const auto choice = std::find(choices.begin(), choices.end(), value);
  if (choice == choices.end()) throw ValueError(name, " is ", Quoted(value), ", not one of ", StrJoin(choices));
  return choice - choices.begin();
}

template <class T>
std::vector<T> ValuesAs(const NDArray& x) {
  const NDArray converted = Convert(x, DataType::Of<T>());
  return {converted->values<T>().begin(), converted->values<T>().end()};
}

/// The elements of an input as integers. The list is empty if the input is absent.
inline Ints IntsInput(Context c, std::size_t index) {
  return c.has_input(index) ? ValuesAs<std::int64_t>(c.input(index)) : Ints();
}

/// An input that holds one element, as a tensor of rank 0.
inline NDArray ScalarInput(Context c, std::size_t index) {
  if (c.input(index)->size() != 1) throw ValueError("input ", index, " must hold one element");
  return c.input(index).Reshaped({});
}

inline NDArray ScalarOf(double value, DataType dtype) { return Convert(NDArray::Scalar(value), dtype); }

/// Turns an index that may count from the end into one in [0, size). If it is out of range, the error calls it `what`.
inline std::int64_t Position(std::int64_t index, std::int64_t size, const char* what) {
  if (index < -size || index >= size) throw IndexError(what, ' ', index, " is not in [", -size, ", ", size, ')');
  return index < 0 ? index + size : index;
}

inline std::int64_t Rank(const NDArray& x) { return std::ssize(x->shape()); }
inline std::int64_t AxisOf(const NDArray& x, std::int64_t axis) { return Position(axis, Rank(x), "axis"); }

/// The integers in [first, last).
inline Ints Between(std::int64_t first, std::int64_t last) {
  Ints numbers(std::max<std::int64_t>(last - first, 0));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// The product of the dimensions of the axes in [first, last). It cannot overflow for a tensor that exists.
inline std::int64_t Count(const NDArray& x, std::int64_t first, std::int64_t last) {
  std::int64_t count = 1;
  for (std::int64_t axis = first; axis < last; ++axis) count *= x->shape().at(axis);
  return count;
}

/// `x` reshaped to rank 3: all the axes before `axis` as one, then `axis`, then all the axes after it as one.
inline NDArray Around(const NDArray& x, std::int64_t axis) {
  return x.Reshaped({Count(x, 0, axis), x->shape().at(axis), Count(x, axis + 1, Rank(x))});
}

inline const void* ElementAt(const NDArray& x, std::int64_t offset) {
  return static_cast<const char*>(x->data()) + offset * x->dtype().bytes();
}

/// The row-major strides of `shape`, in elements.
inline Ints Strides(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

/// Moves `index` to the next position of `shape` in row-major order. After the last position, it resets `index` to all
/// zeros and returns false.
inline bool Next(Ints& index, const Ints& shape) {
  for (std::size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

/// Converts and reshapes `values` to the type that the type rule gives for output `index`.
inline NDArray AsOutput(Context c, const NDArray& values, std::size_t index = 0) {
  return Convert(values, c.output_dtype(index)).Reshaped(c.output_shape(index));
}

/// Applies AsOutput to each of `values`, and drops those beyond the call's number of outputs.
inline Tensors AsOutputs(Context c, Tensors values) {
  values.resize(std::min(values.size(), c.num_outputs()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = AsOutput(c, values[i], i);
  return values;
}

/// The sets of dtypes that a kernel may accept for its first input. Members relies on their order.
enum class DataTypes : std::uint8_t {
  kAny,
  kBools,
  kFloats,
  kIntegers,
  kExactInFloat64,
  kNumbers,
  kNumbersAndBools,
  kConvertible
};

inline std::vector<DataType> Members(DataTypes set) {
  using enum DataTypes;
  std::vector<DataType> dtypes;
  if (set == kFloats || set >= kExactInFloat64) dtypes = {DataType::Float(16), DataType::BFloat(), kFloat32, kFloat64};
  if (set >= kIntegers) {
    for (int bits = set == kConvertible ? 2 : 8; bits <= (set == kExactInFloat64 ? 32 : 64); bits *= 2) {
      dtypes.insert(dtypes.end(), {DataType::Int(bits), DataType::UInt(bits)});
    }
  }
  if (set == kBools || set >= kNumbersAndBools) dtypes.push_back(kBool);
  for (const NarrowFloat& format : kNarrowFloats) {
    if (set == kConvertible && format.dtype.bits() < 16) dtypes.push_back(format.dtype);
  }
  return dtypes;
}

/// One kernel, as a row of its family's table. A row sets either `one` or `all`.
struct Builtin {
  const char* name;
  DataTypes dtypes;
  /// Computes the only output, which is then passed through AsOutput.
  NDArray (*one)(Context);
  /// Computes all outputs in their final types, for an operator with several or with a shape that depends on the data.
  Tensors (*all)(Context) = nullptr;

  /// Runs the kernel, unless every output is empty. An empty tensor can have huge dimensions, and this keeps a kernel
  /// from looping over them.
  Tensors operator()(Context c) const {
    Tensors empty;
    for (std::size_t i = 0; i < c.num_outputs() && c.has_output_shape(i); ++i) {
      if (NDArrayNode::CountElements(c.output_shape(i), c.output_dtype(i)) != 0) break;
      empty.push_back(c.NewOutput(i));
    }
    if (empty.size() == c.num_outputs()) return empty;
    return one != nullptr ? Tensors{AsOutput(c, one(c))} : all(c);
  }
};

struct FamilyRegistration {
  Site site;
  std::span<const Builtin> family;

  [[nodiscard]] Registration Finish() const { return *this; }
  void operator()(UndoLog& undo) const {
    for (const Builtin& row : family) TableEntry<KernelTable>{site, row.name, {row, Members(row.dtypes)}}(undo);
  }
};

}  // namespace reflir::detail::kernels
