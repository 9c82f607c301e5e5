// Kernels of arithmetic, comparisons, logic and casts.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/impl/tensor/eval/arithmetic.hpp>
#include <utility>

namespace reflir::detail::kernels {

/// The remainder that has the sign of the dividend, as in C.
struct Remainder {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::integral<T>) {
      return Minus()(a, Times()(Over()(a, b), b));
    } else {
      return std::fmod(a, b);
    }
  }
};

/// The remainder that has the sign of the divisor, as in Python.
struct Modulo {
  template <class T>
  T operator()(T a, T b) const {
    const T remainder = Remainder()(a, b);
    if constexpr (!std::integral<T>) {
      if (remainder == 0) return std::copysign(remainder, b);
    }
    return remainder != 0 && (remainder > 0) != (b > 0) ? remainder + b : remainder;
  }
};

struct Power {
  template <class T>
  T operator()(T base, T exponent) const {
    if constexpr (std::integral<T>) {
      T result = 1;
      if (std::cmp_less(exponent, 0)) base = Over()(T{1}, base);
      for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) result = Times()(result, base);
        base = Times()(base, base);
      }
      return result;
    } else {
      return std::pow(base, exponent);
    }
  }
};

/// AtLeast and AtMost keep a NaN in the first operand, and compile without a branch.
struct AtLeast {
  template <class T>
  T operator()(T value, T bound) const {
    return value < bound ? bound : value;
  }
};
struct AtMost {
  template <class T>
  T operator()(T value, T bound) const {
    return bound < value ? bound : value;
  }
};

struct Leaky {
  template <class T>
  T operator()(T value, T slope) const {
    return value > 0 ? value : Times()(value, slope);
  }
};

/// The sign of the first operand. The caller passes zero as the second.
struct SignOf {
  template <class T>
  T operator()(T value, T zero) const {
    return value > zero ? T{1} : (value < zero ? static_cast<T>(-1) : value);
  }
};

template <bool kLeft>
struct Shift {
  template <std::integral T>
  T operator()(T value, T by) const {
    if (static_cast<std::uint64_t>(by) >= 64) return !kLeft && std::cmp_less(value, 0) ? static_cast<T>(-1) : 0;
    return kLeft ? value << by : value >> by;
  }
};

template <class Op>
NDArray CombineInputs(Context c) {
  NDArray result = c.input(0);
  for (std::size_t i = 1; i < c.inputs().size(); ++i) result = Combine<Op>(result, c.input(i));
  return result;
}

template <class Op, int kOperand>
NDArray CombineWithNumber(Context c) {
  return Combine<Op>(c.input(0), NDArray::Scalar<std::int64_t>(kOperand));
}

inline NDArray Pow(Context c) {
  const bool whole = c.input(0)->dtype().is_integer() && c.input(1)->dtype().is_integer();
  return Combine<Power>(whole ? c.input(0) : AsFloat64(c.input(0)), c.input(1));
}

/// An absent bound is the largest finite number, so an infinity is clipped too.
inline NDArray Clip(Context c) {
  NDArray x = c.input(0);
  const DataType dtype = x->dtype();
  const auto bound = [&](std::size_t input, double sign) {
    if (c.has_input(input)) return ScalarInput(c, input);
    return dtype.is_float() ? Convert(NDArray::Scalar(sign * LargestFinite(dtype)), dtype) : NDArray();
  };
  if (const NDArray low = bound(1, -1)) x = Combine<AtLeast>(x, low);
  const NDArray high = bound(2, 1);
  return high ? Combine<AtMost>(x, high) : x;
}

inline NDArray Where(Context c) {
  NDArray result = c.NewOutput();
  const NDArray condition = BroadcastTo(Convert(c.input(0), kBool), result->shape());
  const NDArray yes = BroadcastTo(Convert(c.input(1), result->dtype()), result->shape());
  const NDArray no = BroadcastTo(Convert(c.input(2), result->dtype()), result->shape());
  const Mover mover(result);
  std::int64_t i = 0;
  for (const bool chosen : condition->values<bool>()) {
    mover.Copy(i, chosen ? yes->data() : no->data(), i);
    ++i;
  }
  return result;
}

inline NDArray Cast(Context c) { return Convert(c.input(0), c.output_dtype(), {.saturate = FlagAttr(c, "saturate")}); }

inline NDArray IsInf(Context c) {
  return MapReals(c.input(0), [up = FlagAttr(c, "detect_positive"), down = FlagAttr(c, "detect_negative")](double x) {
    return std::isinf(x) && (x > 0 ? up : down);
  });
}

inline NDArray Mean(Context c) { return Divide(CombineInputs<Plus>(c), NDArray::Scalar(c.inputs().size())); }

inline NDArray Mod(Context c) { return FlagAttr(c, "fmod") ? CombineInputs<Remainder>(c) : CombineInputs<Modulo>(c); }

inline NDArray BitShift(Context c) {
  return ChoiceAttr(c, "direction", {"LEFT", "RIGHT"}) == 0 ? CombineInputs<Shift<true>>(c)
                                                            : CombineInputs<Shift<false>>(c);
}

inline constexpr Builtin kElementwiseKernels[] = {
    {"Abs", DataTypes::kNumbers, &CombineWithNumber<Magnitude, 0>},
    {"Add", DataTypes::kNumbers, &CombineInputs<Plus>},
    {"And", DataTypes::kBools, &CombineInputs<std::bit_and<>>},
    {"BitShift", DataTypes::kIntegers, &BitShift},
    {"BitwiseAnd", DataTypes::kIntegers, &CombineInputs<std::bit_and<>>},
    {"BitwiseNot", DataTypes::kIntegers, &CombineWithNumber<std::bit_xor<>, -1>},
    {"BitwiseOr", DataTypes::kIntegers, &CombineInputs<std::bit_or<>>},
    {"BitwiseXor", DataTypes::kIntegers, &CombineInputs<std::bit_xor<>>},
    {"Cast", DataTypes::kConvertible, &Cast},
    {"CastLike", DataTypes::kConvertible, &Cast},
    {"Clip", DataTypes::kNumbers, &Clip},
    {"Div", DataTypes::kNumbers, &CombineInputs<Over>},
    {"Equal", DataTypes::kNumbersAndBools, &CombineInputs<std::equal_to<>>},
    {"Greater", DataTypes::kNumbers, &CombineInputs<std::greater<>>},
    {"GreaterOrEqual", DataTypes::kNumbers, &CombineInputs<std::greater_equal<>>},
    {"IsInf", DataTypes::kFloats, &IsInf},
    {"IsNaN", DataTypes::kFloats,
     [](Context c) { return MapReals(c.input(0), [](double x) { return std::isnan(x); }); }},
    {"Less", DataTypes::kNumbers, &CombineInputs<std::less<>>},
    {"LessOrEqual", DataTypes::kNumbers, &CombineInputs<std::less_equal<>>},
    {"Max", DataTypes::kNumbers, &CombineInputs<Larger>},
    {"Mean", DataTypes::kFloats, &Mean},
    {"Min", DataTypes::kNumbers, &CombineInputs<Smaller>},
    {"Mod", DataTypes::kNumbers, &Mod},
    {"Mul", DataTypes::kNumbers, &CombineInputs<Times>},
    {"Neg", DataTypes::kNumbers, &CombineWithNumber<Times, -1>},
    {"Not", DataTypes::kBools, &CombineWithNumber<std::equal_to<>, 0>},
    {"Or", DataTypes::kBools, &CombineInputs<std::bit_or<>>},
    {"PRelu", DataTypes::kNumbers, &CombineInputs<Leaky>},
    {"Pow", DataTypes::kNumbers, &Pow},
    {"Relu", DataTypes::kNumbers, &CombineWithNumber<AtLeast, 0>},
    {"Sign", DataTypes::kNumbers, &CombineWithNumber<SignOf, 0>},
    {"Sub", DataTypes::kNumbers, &CombineInputs<Minus>},
    {"Sum", DataTypes::kNumbers, &CombineInputs<Plus>},
    {"Where", DataTypes::kBools, &Where},
    {"Xor", DataTypes::kBools, &CombineInputs<std::bit_xor<>>},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kElementwiseKernels};

}  // namespace reflir::detail::kernels
