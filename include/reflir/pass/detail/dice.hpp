// Random numbers and other plain values, the same on every platform.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/core/detail/hash.hpp>
#include <reflir/reflect/field.hpp>
#include <string>

namespace reflir::detail {

/// The standard's distributions differ between libraries, and a seed is to give the same term everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(HashMix(0, seed)) {}

  std::size_t Below(std::size_t count) { return count == 0 ? 0 : HashMix(HashMix(seed_, ++throws_), 0) % count; }

  /// Within the field's bounds. Nothing for a kind that has no obvious values.
  std::optional<Any> Scalar(const FieldType& type, const FieldOptions& options) {
    if (!type.enumerators.empty()) return type.enumerators[Below(type.enumerators.size())].value;
    switch (type.kind) {
      case FieldKind::kNull: return Any();
      case FieldKind::kBool: return Below(2) == 0;
      case FieldKind::kInt:
      case FieldKind::kUInt: {
        const double least = std::max(options.min.value_or(-kLargest), type.kind == FieldKind::kUInt ? 0 : -kLargest);
        const double most = std::min(options.max.value_or(kLargest), kLargest);
        return static_cast<std::int64_t>(Within(Small(), std::ceil(least), std::floor(most)));
      }
      case FieldKind::kFloat: {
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

  /// Half are those that rules care about most. All are small, so that an evaluator seldom overflows.
  double Small() { return Below(2) == 0 ? static_cast<double>(Below(4)) - 1 : static_cast<double>(Below(25)) - 8; }

  static double Within(double number, double least, double most) {
    if (number < least) return std::min(least + std::abs(number), most);
    return number > most ? std::max(most - std::abs(number), least) : number;
  }

  std::uint64_t seed_;
  std::uint64_t throws_ = 0;
};

}  // namespace reflir::detail
