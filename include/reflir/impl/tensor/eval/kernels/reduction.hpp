// Kernels that fold, rank or accumulate along axes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/arithmetic.hpp>
#include <utility>

namespace reflir::detail::kernels {

inline NDArray SumOfSquares(const NDArray& x, const Ints& axes) { return SumOver(Multiply(Widen(x), x), axes); }
inline NDArray NormL1(const NDArray& x, const Ints& axes) { return SumOver(Combine<Magnitude>(x, x), axes); }
inline NDArray NormL2(const NDArray& x, const Ints& axes) { return SquareRoot(SumOfSquares(x, axes)); }
inline NDArray LogSum(const NDArray& x, const Ints& axes) { return Logarithm(SumOver(x, axes)); }
inline NDArray ProductOver(const NDArray& x, const Ints& axes) {
  return FoldAxes<Times>(x, axes, NDArray::Scalar(1.0));
}

/// The largest element is subtracted first, so that no exponential overflows.
inline NDArray LogSumExp(const NDArray& x, const Ints& axes) {
  const NDArray top = MapReals(MaxOver(x, axes), [](double value) { return std::isfinite(value) ? value : 0; });
  return Add(LogSum(Exponential(Subtract(AsFloat64(x), top)), axes), top);
}

template <NDArray (*kReduce)(const NDArray&, const Ints&)>
NDArray Reduce(Context c) {
  const Ints axes = IntsInput(c, 1);
  const bool all = axes.empty() && !FlagAttr(c, "noop_with_empty_axes");
  return kReduce(c.input(0), all ? Between(0, Rank(c.input(0))) : axes);
}

/// Compares two elements of a tensor, given their offsets. NaN is above every number, or below with `nan_is_least`.
class ElementOrder {
 public:
  ElementOrder(const NDArray& x, bool nan_is_least) : wide_(Widen(x)), nan_is_least_(nan_is_least) {}

  bool operator()(std::int64_t a, std::int64_t b) const {
    bool less = false;
    WithWideType(wide_->dtype(), [&]<class T>(T /*tag*/) {
      const T* values = static_cast<const T*>(wide_->data());
      less =
          values[a] < values[b] || (std::isnan(values[a]) == nan_is_least_ && std::isnan(values[b]) != nan_is_least_);
    });
    return less;
  }

 private:
  NDArray wide_;
  bool nan_is_least_;
};

struct Ranking {
  std::int64_t count = 1;
  bool largest = true;
  bool last_of_equals = false;
  bool nan_is_least = false;
};

/// The positions of the best elements along the middle axis of a tensor of rank 3, best first.
inline NDArray BestPositions(const NDArray& x, const Ranking& ranking) {
  const std::int64_t size = x->shape()[1];
  const std::int64_t inner = x->shape()[2];
  if (ranking.count > size) throw ValueError("cannot choose ", ranking.count, " of ", size, " elements");
  const ElementOrder less(x, ranking.nan_is_least);
  Ints best;
  for (std::int64_t row = 0; row < x->shape()[0] * inner; ++row) {
    const std::int64_t first = row / inner * size * inner + row % inner;
    Ints positions = Between(0, size);
    std::partial_sort(positions.begin(), positions.begin() + ranking.count, positions.end(),
                      [&](std::int64_t a, std::int64_t b) {
                        if (less(first + a * inner, first + b * inner)) return !ranking.largest;
                        if (less(first + b * inner, first + a * inner)) return ranking.largest;
                        return ranking.last_of_equals ? a > b : a < b;
                      });
    best.insert(best.end(), positions.begin(), positions.begin() + ranking.count);
  }
  return Transpose(NDArray::FromValues({x->shape()[0], inner, ranking.count}, best), {0, 2, 1});
}

inline NDArray AroundAxis(Context c) { return Around(c.input(0), AxisOf(c.input(0), IntAttr(c, "axis"))); }

/// Both ArgMax and ArgMin pick a NaN, as ReduceMax and ReduceMin do.
template <bool kLargest>
NDArray ArgBest(Context c) {
  return BestPositions(
      AroundAxis(c),
      {.largest = kLargest, .last_of_equals = FlagAttr(c, "select_last_index"), .nan_is_least = !kLargest});
}

inline NDArray Hardmax(Context c) {
  const NDArray x = AroundAxis(c);
  const std::int64_t size = x->shape()[1];
  return Combine<std::equal_to<>>(BestPositions(x, {}), NDArray::FromValues({size, 1}, Between(0, size)));
}

inline Tensors TopK(Context c) {
  const NDArray x = AroundAxis(c);
  const std::int64_t count = c.output_shape().at(AxisOf(c.input(0), IntAttr(c, "axis")));
  const NDArray positions = BestPositions(x, {.count = count, .largest = FlagAttr(c, "largest")});
  const std::int64_t inner = x->shape()[2];
  NDArray values = NDArray::Empty(positions->shape(), x->dtype());
  const Mover mover(values);
  std::int64_t i = 0;
  for (const std::int64_t position : positions->values<std::int64_t>()) {
    mover.Copy(i, x->data(), (i / inner / count * x->shape()[1] + position) * inner + i % inner);
    ++i;
  }
  return AsOutputs(c, {values, positions});
}

template <class Op, int kStart>
NDArray Accumulate(Context c) {
  NDArray result = Widen(Around(c.input(0), AxisOf(c.input(0), ValuesAs<std::int64_t>(ScalarInput(c, 1))[0])));
  const std::int64_t size = result->shape()[1];
  const std::int64_t inner = result->shape()[2];
  const bool exclusive = FlagAttr(c, "exclusive");
  const bool reverse = FlagAttr(c, "reverse");
  void* out = result.mutable_data();
  WithWideType(result->dtype(), [&]<class T>(T /*tag*/) {
    for (std::int64_t row = 0; row < result->shape()[0] * inner; ++row) {
      T total = kStart;
      for (std::int64_t i = 0; i < size; ++i) {
        T& element = static_cast<T*>(out)[(row / inner * size + (reverse ? size - 1 - i : i)) * inner + row % inner];
        const T before = std::exchange(total, Op()(total, element));
        element = exclusive ? before : total;
      }
    }
  });
  return result;
}

/// ONNX does not define the mean of no elements. This gives 0, as ONNX Runtime does.
inline NDArray ReduceMean(Context c) {
  return c.input(0)->size() == 0 ? NDArray::Zeros(c.output_shape(), c.output_dtype()) : Reduce<MeanOver>(c);
}

inline constexpr Builtin kReductionKernels[] = {
    {"ArgMax", DataTypes::kNumbers, &ArgBest<true>},
    {"ArgMin", DataTypes::kNumbers, &ArgBest<false>},
    {"CumProd", DataTypes::kNumbers, &Accumulate<Times, 1>},
    {"CumSum", DataTypes::kNumbers, &Accumulate<Plus, 0>},
    {"Hardmax", DataTypes::kFloats, &Hardmax},
    {"ReduceL1", DataTypes::kNumbers, &Reduce<NormL1>},
    {"ReduceL2", DataTypes::kNumbers, &Reduce<NormL2>},
    {"ReduceLogSum", DataTypes::kNumbers, &Reduce<LogSum>},
    {"ReduceLogSumExp", DataTypes::kNumbers, &Reduce<LogSumExp>},
    {"ReduceMax", DataTypes::kNumbersAndBools, &Reduce<MaxOver>},
    {"ReduceMean", DataTypes::kNumbers, &ReduceMean},
    {"ReduceMin", DataTypes::kNumbersAndBools, &Reduce<MinOver>},
    {"ReduceProd", DataTypes::kNumbers, &Reduce<ProductOver>},
    {"ReduceSum", DataTypes::kNumbers, &Reduce<SumOver>},
    {"ReduceSumSquare", DataTypes::kNumbers, &Reduce<SumOfSquares>},
    {"TopK", DataTypes::kNumbers, nullptr, &TopK},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kReductionKernels};

}  // namespace reflir::detail::kernels
