// Random numbers and other plain values, the same on every platform.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/reflect/field.hpp>
#include <string>

namespace reflir::detail {

/// A counter-based generator: each draw is a hash of the seed and the number of the draw. The standard distributions
/// are not used, since they differ between libraries and a seed has to give the same term everywhere.
REFLIR_LAZY
class RandomValues {
 public:
  explicit RandomValues(std::uint64_t seed) : seed_(HashMix(0, seed)) {}

  /// Which numbers are drawn besides small ones. A rule often goes wrong only if several numbers are of the same sort,
  /// so one term keeps to one sort.
  enum class Numbers : std::uint8_t {
    kSmall,
    kSpecial,   ///< Extremes, infinities, NaN and -0.0.
    kRounding,  ///< Floats with all their digits, whose sums and products round.
  };
  Numbers numbers = Numbers::kSmall;

  /// Returns a number from 0 to `count - 1`, or 0 if `count` is 0.
  std::size_t Below(std::size_t count) { return count == 0 ? 0 : HashMix(HashMix(seed_, ++draws_), 0) % count; }

  /// Returns a value within the field's bounds, or nothing for a kind of field that has no obvious values.
  std::optional<Any> Scalar(const FieldType& type, const FieldOptions& options) {
    if (!type.enumerators.empty()) return ValueOf(type, type.enumerators[Below(type.enumerators.size())]);
    switch (type.kind) {
      case FieldKind::kNull: return Any();
      case FieldKind::kBool: return Below(2) == 0;
      case FieldKind::kInt:
      case FieldKind::kUInt: {
        if (numbers == Numbers::kSpecial && Below(2) == 0) {
          if (const Any number = AwkwardInteger(type, options); Fits(number, type, options)) return number;
        }
        const double least = Max(options.min.value_or(-kLargest), type.kind == FieldKind::kUInt ? 0 : -kLargest);
        const double most = Min(options.max.value_or(kLargest), kLargest);
        return static_cast<std::int64_t>(Within(Small(), std::ceil(least), std::floor(most)));
      }
      case FieldKind::kFloat: {
        if (numbers != Numbers::kSmall && Below(5) != 0) {
          if (const Any number = AwkwardFloat(type); Fits(number, type, options)) return number;
        }
        const double number = Small();
        return Within(Below(3) == 0 ? number / 4 : number, options.min.value_or(-kLargest),
                      options.max.value_or(kLargest));
      }
      case FieldKind::kDataType: return Below(2) == 0 ? DataType::Int(32) : DataType::Float(32);
      case FieldKind::kStdString:
      case FieldKind::kString: return std::string(1, static_cast<char>('a' + Below(6)));
      default: return std::nullopt;
    }
  }

 private:
  static constexpr double kLargest = 0x1p62;

  /// Returns an integer from -8 to 16. Half of the draws come from -1, 0, 1 and 2, which rules care about most.
  double Small() { return Below(2) == 0 ? static_cast<double>(Below(4)) - 1 : static_cast<double>(Below(25)) - 8; }

  /// Returns a bound of the field, or a number at or next to the limit of the field's type or of a narrower one.
  Any AwkwardInteger(const FieldType& type, const FieldOptions& options) {
    const std::optional<double> bound = Below(2) == 0 ? options.min : options.max;
    if (bound && std::abs(*bound) <= kLargest) return static_cast<std::int64_t>(*bound);
    const std::uint32_t bits = Below(2) == 0 ? 8 * type.size : Min(8 * type.size, 8U << Below(3));
    const std::uint64_t most = (UINT64_MAX >> (64 - bits) >> (type.kind == FieldKind::kInt ? 1 : 0)) - Below(3) / 2;
    if (type.kind == FieldKind::kUInt || Below(2) == 0) return most;
    return -static_cast<std::int64_t>(most) - 1;
  }

  /// Returns a special value, or a float with random digits. It works on bits, which -ffast-math leaves alone.
  Any AwkwardFloat(const FieldType& type) {
    const bool is_single = type.size == sizeof(float);
    const std::uint64_t sign = Below(2) == 0 ? kSignBit : 0;
    const std::array<std::uint64_t, 7> special{
        0,
        kSignBit,
        kInfinityBits,
        kNanBits,
        BitsOf(is_single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max()),
        is_single ? BitsOf(0x1p-149) : 1,
        BitsOf(is_single ? 0x1p24 : 0x1p53),  // Adding 1 no longer changes it.
    };
    const std::uint64_t digits = HashMix(seed_, ++draws_) >> 12 >> (is_single ? 29 : 0) << (is_single ? 29 : 0);
    const std::uint64_t bits =
        numbers == Numbers::kSpecial ? special[Below(special.size())] : std::uint64_t{1019 + Below(9)} << 52 | digits;
    return {Adopt{}, Any::Kind::kFloat, sign | bits};
  }

  static bool Fits(const Any& number, const FieldType& type, const FieldOptions& options) {
    const auto value = number.cast<double>();
    if (!type.holds(number) || (IsNan(value) && (options.min || options.max))) return false;
    return (!options.min || value >= *options.min) && (!options.max || value <= *options.max);
  }

  /// Moves a number that is out of bounds to a point inside them, near the bound that it broke.
  static double Within(double number, double least, double most) {
    if (number < least) return Min(least + std::abs(number), most);
    return number > most ? Max(most - std::abs(number), least) : number;
  }

  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
};

}  // namespace reflir::detail
