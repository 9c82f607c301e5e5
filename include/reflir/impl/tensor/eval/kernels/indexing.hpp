// Kernels that read or write elements at positions that a tensor gives. Every position is checked.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/arithmetic.hpp>
#include <utility>

namespace reflir::detail::kernels {

inline NDArray Gather(Context c) {
  const NDArray x = Around(c.input(0), AxisOf(c.input(0), IntAttr(c, "axis")));
  const Ints indices = IntsInput(c, 1);
  return Pick(x, {x->shape()[0], std::ssize(indices), x->shape()[2]}, [&](std::size_t axis, std::int64_t i) {
    return axis == 1 ? Position(indices[i], x->shape()[1], "index") : i;
  });
}

/// The offset in the data of each element that GatherElements or ScatterElements refers to.
inline Ints ElementOffsets(Context c) {
  const NDArray& x = c.input(0);
  const Ints& shape = c.input(1)->shape();
  if (shape.size() != x->ndim()) throw TypeError("the data and the indices must have the same rank");
  const std::int64_t axis = AxisOf(x, IntAttr(c, "axis"));
  const Ints strides = Strides(x->shape());
  Ints offsets = IntsInput(c, 1);
  Ints index(shape.size());
  for (std::int64_t& offset : offsets) {
    const std::int64_t chosen = std::exchange(offset, 0);
    for (std::int64_t a = 0; a < Rank(x); ++a) {
      offset += strides[a] * Position(a == axis ? chosen : index[a], x->shape()[a], "index");
    }
    Next(index, shape);
  }
  return offsets;
}

/// The offset in the data of each element that GatherND or ScatterND refers to. The last axis of their indices holds
/// coordinates.
inline Ints SliceOffsets(Context c, std::int64_t batch_axes) {
  const NDArray& x = c.input(0);
  const std::int64_t last = AxisOf(c.input(1), -1);
  const std::int64_t depth = c.input(1)->shape()[last];
  if (batch_axes < 0 || batch_axes > last || depth > Rank(x) - batch_axes) {
    throw TypeError("the indices have more coordinates than the data has axes");
  }
  const Ints indices = IntsInput(c, 1);
  const Ints strides = Strides(x->shape());
  const std::int64_t length = Count(x, batch_axes + depth, Rank(x));
  Ints offsets;
  for (std::int64_t i = 0, count = Count(c.input(1), 0, last); i < count; ++i) {
    const std::int64_t batch = Position(i / Count(c.input(1), batch_axes, last), Count(x, 0, batch_axes), "batch");
    std::int64_t first = batch * Count(x, batch_axes, Rank(x));
    for (std::int64_t a = 0; a < depth; ++a) {
      first += strides[batch_axes + a] * Position(indices[i * depth + a], x->shape()[batch_axes + a], "index");
    }
    for (std::int64_t j = 0; j < length; ++j) offsets.push_back(first + j);
  }
  return offsets;
}

inline NDArray GatherAt(const NDArray& x, const Ints& offsets) {
  return Pick(x.Reshaped({Count(x, 0, Rank(x))}), {std::ssize(offsets)},
              [&](std::size_t /*axis*/, std::int64_t i) { return offsets[i]; });
}

inline NDArray ScatterAt(Context c, const Ints& offsets) {
  enum Reduction : std::uint8_t { kNone, kAdd, kMul, kMax, kMin };
  const std::size_t reduction = ChoiceAttr(c, "reduction", {"none", "add", "mul", "max", "min"});
  const DataType dtype = reduction == kNone ? c.input(0)->dtype() : Widest(c.input(0)->dtype());
  const NDArray updates = Convert(c.input(2), dtype);
  if (updates->size() != offsets.size()) {
    throw TypeError("the indices refer to ", offsets.size(), " elements but there are ", updates->size(), " updates");
  }
  NDArray result = Convert(c.input(0), dtype);
  if (reduction == kNone) {
    const Mover mover(result);
    for (std::int64_t i = 0; i < std::ssize(offsets); ++i) mover.Copy(offsets[i], updates->data(), i);
    return result;
  }
  WithWideType(dtype, [&, out = result.mutable_data()]<class T>(T /*tag*/) {
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      T& value = static_cast<T*>(out)[offsets[i]];
      const T update = static_cast<const T*>(updates->data())[i];
      if (reduction == kAdd) value = Plus()(value, update);
      if (reduction == kMul) value = Times()(value, update);
      if (reduction == kMax) value = Larger()(value, update);
      if (reduction == kMin) value = Smaller()(value, update);
    }
  });
  return result;
}

inline NDArray GatherElements(Context c) { return GatherAt(c.input(0), ElementOffsets(c)); }
inline NDArray GatherNd(Context c) { return GatherAt(c.input(0), SliceOffsets(c, IntAttr(c, "batch_dims"))); }
inline NDArray ScatterElements(Context c) { return ScatterAt(c, ElementOffsets(c)); }
inline NDArray ScatterNd(Context c) { return ScatterAt(c, SliceOffsets(c, 0)); }

/// An index that is out of range leaves all its elements at the "off" value.
inline NDArray OneHot(Context c) {
  const Ints indices = IntsInput(c, 0);
  const NDArray values = Convert(c.input(2), c.output_dtype()).Reshaped({2});
  NDArray result = BroadcastTo(Part(values, 0, 0, 1), c.output_shape());
  const Ints sizes = Around(result, AxisOf(result, IntAttr(c, "axis")))->shape();
  const Mover mover(result);
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    if (indices[i] < -sizes[1] || indices[i] >= sizes[1]) continue;
    const std::int64_t hot = Position(indices[i], sizes[1], "index");
    mover.Copy((i / sizes[2] * sizes[1] + hot) * sizes[2] + i % sizes[2], values->data(), 1);
  }
  return result;
}

inline Tensors NonZero(Context c) {
  const NDArray x = Convert(c.input(0), kBool);
  Ints found;
  std::int64_t count = 0;
  Ints index(x->ndim());
  for (const bool set : x->values<bool>()) {
    if (set) found.insert(found.end(), index.begin(), index.end());
    count += set ? 1 : 0;
    Next(index, x->shape());
  }
  return {Transpose(NDArray::FromValues({count, Rank(x)}, found), {1, 0})};
}

inline constexpr Builtin kIndexingKernels[] = {
    {"Gather", DataTypes::kAny, &Gather},
    {"GatherElements", DataTypes::kAny, &GatherElements},
    {"GatherND", DataTypes::kAny, &GatherNd},
    {"NonZero", DataTypes::kNumbersAndBools, nullptr, &NonZero},
    {"OneHot", DataTypes::kNumbers, &OneHot},
    {"ScatterElements", DataTypes::kNumbersAndBools, &ScatterElements},
    {"ScatterND", DataTypes::kNumbersAndBools, &ScatterNd},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kIndexingKernels};

}  // namespace reflir::detail::kernels
