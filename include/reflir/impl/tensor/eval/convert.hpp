// Converting tensors between dtypes. Kernels compute in a few wide types, and reach all the others through this.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <reflir/core/ndarray.hpp>

namespace reflir::detail::kernels {

inline constexpr DataType kBool = DataType::Bool();
inline constexpr DataType kFloat32 = DataType::Float(32);
inline constexpr DataType kFloat64 = DataType::Float(64);
inline constexpr DataType kInt64 = DataType::Int(64);
inline constexpr DataType kUInt64 = DataType::UInt(64);
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A floating-point format narrower than float32. A "code" is the bits of a number without its sign bit.
struct NarrowFloat {
  /// How the format encodes infinity and NaN.
  enum class Style : std::uint8_t {
    kIeee,          ///< Infinity follows the largest code, and NaNs follow that.
    kFinite,        ///< NaN follows the largest code.
    kUnsignedZero,  ///< NaN takes the place of -0.
    kNoNan,
  };

  DataType dtype;
  int mantissa_bits;
  int bias;
  unsigned largest;  ///< The code of the largest finite number.
  Style style;

  [[nodiscard]] unsigned sign_bit() const { return 1U << (dtype.bits() - 1); }

  [[nodiscard]] double Decode(unsigned bits) const {
    const unsigned code = bits & (sign_bit() - 1);
    const double sign = (bits & sign_bit()) != 0 ? -1 : 1;
    if (style == Style::kIeee && code == largest + 1) return sign * kInfinity;
    if (code > largest || (style == Style::kUnsignedZero && bits == sign_bit())) return std::nan("");
    const unsigned exponent = std::max(code >> mantissa_bits, 1U);
    const unsigned units = code - ((exponent - 1) << mantissa_bits);
    return sign * std::ldexp(units, static_cast<int>(exponent) - bias - mantissa_bits);
  }

  /// The bits for `value`, rounded to nearest with ties to even. With `saturate`, an 8-bit format turns an overflow
  /// into its largest number, and not into infinity or NaN.
  [[nodiscard]] unsigned Encode(double value, bool saturate) const {
    const unsigned sign = std::signbit(value) ? sign_bit() : 0;
    const bool has_nan_code = style == Style::kIeee || style == Style::kFinite;
    const unsigned nan = has_nan_code ? sign | (sign_bit() - 1) : sign_bit();
    if (std::isnan(value)) return nan;
    const double magnitude = std::min(std::abs(value), 0x1p200);
    const int exponent = magnitude == 0 ? 1 - bias : std::max(std::ilogb(magnitude), 1 - bias);
    const unsigned code = (static_cast<unsigned>(exponent + bias - 1) << mantissa_bits) +
                          static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, mantissa_bits - exponent)));
    if (code <= largest) return code == 0 && style == Style::kUnsignedZero ? 0 : sign | code;
    if ((saturate && dtype.bits() == 8) || style == Style::kNoNan) return sign | largest;
    return style == Style::kIeee ? sign | (largest + 1) : nan;
  }
};

inline constexpr std::array<NarrowFloat, 7> kNarrowFloats{{
    {DataType::Float(16), 10, 15, 0x7BFF, NarrowFloat::Style::kIeee},
    {DataType::BFloat(), 7, 127, 0x7F7F, NarrowFloat::Style::kIeee},
    {{DataType::Code::kFloat8E4M3FN, 8}, 3, 7, 0x7E, NarrowFloat::Style::kFinite},
    {{DataType::Code::kFloat8E4M3FNUZ, 8}, 3, 8, 0x7F, NarrowFloat::Style::kUnsignedZero},
    {{DataType::Code::kFloat8E5M2, 8}, 2, 15, 0x7B, NarrowFloat::Style::kIeee},
    {{DataType::Code::kFloat8E5M2FNUZ, 8}, 2, 16, 0x7F, NarrowFloat::Style::kUnsignedZero},
    {{DataType::Code::kFloat4E2M1FN, 4}, 1, 1, 0x7, NarrowFloat::Style::kNoNan},
}};

inline const NarrowFloat* FindNarrowFloat(DataType dtype) {
  for (const NarrowFloat& format : kNarrowFloats) {
    if (format.dtype == dtype) return &format;
  }
  return nullptr;
}

/// The largest finite value of a floating-point dtype. Any other dtype gives that of float64.
inline double LargestFinite(DataType dtype) {
  if (const NarrowFloat* format = FindNarrowFloat(dtype)) return format->Decode(format->largest);
  return dtype == kFloat32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

inline bool IsConvertible(DataType dtype) {
  const bool whole = (dtype.is_integer() || dtype.is_bool()) && dtype.lanes() == 1;
  return (whole && (dtype.bytes() & (dtype.bytes() - 1)) == 0) || dtype == kFloat32 || dtype == kFloat64 ||
         FindNarrowFloat(dtype) != nullptr;
}

/// The type in which every value of `dtype` is exact: float64, uint64 or int64.
inline DataType Widest(DataType dtype) { return dtype.is_float() ? kFloat64 : (dtype == kUInt64 ? kUInt64 : kInt64); }

/// Reads each element as a `From`, and stores `function` of it in a new tensor of `dtype`.
template <class From, class Function>
NDArray MapElements(const NDArray& x, DataType dtype, Function function) {
  NDArray result = NDArray::Empty(x->shape(), dtype);
  const auto* in = static_cast<const From*>(x->data());
  auto* out = static_cast<decltype(function(*in))*>(result.mutable_data());
  for (std::size_t i = 0, count = x->size(); i < count; ++i) out[i] = function(in[i]);
  return result;
}

/// `x` converted to Widest of its dtype, which loses nothing.
inline NDArray Widen(const NDArray& x) {
  const DataType dtype = x->dtype();
  if (dtype == Widest(dtype)) return x;
  if (dtype == kFloat32) return MapElements<float>(x, kFloat64, [](float value) -> double { return value; });
  if (const NarrowFloat* format = FindNarrowFloat(dtype)) {
    const auto decode = [format](unsigned bits) { return format->Decode(bits); };
    return dtype.bytes() == 1 ? MapElements<std::uint8_t>(x, kFloat64, decode)
                              : MapElements<std::uint16_t>(x, kFloat64, decode);
  }
  const auto extend = [spare = 64 - dtype.bits(), is_signed = dtype.is_int()](std::uint64_t bits) {
    return is_signed ? static_cast<std::int64_t>(bits << spare) >> spare : static_cast<std::int64_t>(bits);
  };
  switch (dtype.bytes()) {
    case 1: return MapElements<std::uint8_t>(x, kInt64, extend);
    case 2: return MapElements<std::uint16_t>(x, kInt64, extend);
    case 4: return MapElements<std::uint32_t>(x, kInt64, extend);
    default: return MapElements<std::uint64_t>(x, kInt64, extend);
  }
}

/// Rounds towards zero. NaN gives 0, and a value beyond 64 bits gives the nearest that fits.
inline std::int64_t Truncate(double value) {
  if (std::abs(value) < 0x1p63) return static_cast<std::int64_t>(value);
  return std::isnan(value) ? 0 : (value < 0 ? INT64_MIN : INT64_MAX);
}

/// Converts an integer to a double by round-to-odd: if bits are lost, the last bit that is kept is set. Rounding the
/// result to a narrower float then gives the same as rounding the integer once.
inline double RoundedToOdd(std::uint64_t magnitude) {
  const int spare = std::max(static_cast<int>(std::bit_width(magnitude)) - std::numeric_limits<double>::digits, 0);
  const std::uint64_t kept = magnitude >> spare;
  return std::ldexp(static_cast<double>(kept | (kept << spare != magnitude ? 1 : 0)), spare);
}

inline NDArray ToFloat(NDArray wide, DataType dtype, bool saturate) {
  const auto real = [exact = dtype == kFloat64](std::uint64_t magnitude) {
    return exact || magnitude >> 53 == 0 ? static_cast<double>(magnitude) : RoundedToOdd(magnitude);
  };
  if (wide->dtype() == kUInt64) wide = MapElements<std::uint64_t>(wide, kFloat64, real);
  if (wide->dtype() == kInt64) {
    wide = MapElements<std::uint64_t>(wide, kFloat64,
                                      [&](std::uint64_t bits) { return bits >> 63 != 0 ? -real(-bits) : real(bits); });
  }
  if (dtype == kFloat64) return wide;
  if (dtype == kFloat32)
    return MapElements<double>(wide, dtype, [](double value) { return static_cast<float>(value); });
  const auto encode = [format = FindNarrowFloat(dtype), saturate](double value) {
    return static_cast<std::uint16_t>(format->Encode(value, saturate));
  };
  if (dtype.bytes() == 2) return MapElements<double>(wide, dtype, encode);
  return MapElements<double>(wide, dtype, [&](double value) { return static_cast<std::uint8_t>(encode(value)); });
}

/// Converts a widened tensor to an integer dtype. A value that does not fit keeps its low bits.
inline NDArray ToInteger(NDArray wide, DataType dtype) {
  if (wide->dtype() == kFloat64) {
    wide = MapElements<double>(wide, kInt64, [is_unsigned = dtype == kUInt64](double value) {
      if (!is_unsigned || !(value >= 0x1p63)) return static_cast<std::uint64_t>(Truncate(value));
      return value < 0x1p64 ? static_cast<std::uint64_t>(value) : UINT64_MAX;
    });
  }
  const std::uint64_t mask = UINT64_MAX >> (64 - dtype.bits());
  const auto keep = [&]<class To>(To /*tag*/) {
    return MapElements<std::uint64_t>(wide, dtype, [mask](std::uint64_t bits) { return static_cast<To>(bits & mask); });
  };
  switch (dtype.bytes()) {
    case 1: return keep(std::uint8_t{});
    case 2: return keep(std::uint16_t{});
    case 4: return keep(std::uint32_t{});
    default: return keep(std::uint64_t{});
  }
}

struct ConvertOptions {
  /// A value too large for an 8-bit float becomes the largest one.
  bool saturate = true;
};

/// Converts between numbers and bools, as ONNX's Cast does. It returns `x` itself if that already has the dtype.
inline NDArray Convert(const NDArray& x, DataType dtype, ConvertOptions options = {}) {
  if (x->dtype() == dtype) return x;
  if (!IsConvertible(x->dtype()) || !IsConvertible(dtype)) {
    throw TypeError("there is no kernel that converts ", x->dtype().name(), " to ", dtype.name());
  }
  NDArray wide = Widen(x);
  if (wide->dtype() == dtype) return wide;
  if (dtype.is_float()) return ToFloat(std::move(wide), dtype, options.saturate);
  if (dtype.is_integer()) return ToInteger(std::move(wide), dtype);
  return MapElements<double>(ToFloat(wide, kFloat64, false), dtype, [](double value) { return value != 0; });
}

}  // namespace reflir::detail::kernels
