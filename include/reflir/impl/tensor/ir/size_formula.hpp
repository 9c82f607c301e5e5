// Evaluating the name of a dimension as a formula, as exporters write it: "past + seq", "floor(h/2)" or "max(a, b)".
#pragma once

#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/core/map.hpp>
#include <string_view>

namespace reflir::detail {

/// A recursive-descent parser that evaluates as it reads. It computes in doubles, since `/` is true division here: with
/// h = 7, "floor(h/2)" is 3, while "h/2" is 3.5 and so is no dimension. The grammar is:
///
///     Sum      ["-"] Product {("+" | "-") Product}
///     Product  Operand {("*" | "//" | "/" | "%") Operand}
///     Operand  integer | name | [function] "(" Sum {"," Sum} ")"
///
/// An error clears `ok_`. After that no token is accepted, so the parse unwinds without an exception.
class SizeFormula {
 public:
  /// The value of `text`. Returns nothing unless all of the text is a formula over the names in `sizes`, and its value
  /// is a whole number in [0, 2^53).
  static std::optional<std::int64_t> Evaluate(std::string_view text, const Map<String, std::int64_t>& sizes) {
    SizeFormula formula(text, sizes);
    const double value = formula.Sum();
    formula.Accept("");
    const bool is_size = formula.ok_ && formula.unread_.empty() && value >= 0 && value < 0x1p53;
    return is_size && value == std::floor(value) ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
  }

 private:
  static constexpr int kDeepest = 32;  ///< The limit on nested parentheses.

  SizeFormula(std::string_view text, const Map<String, std::int64_t>& sizes) : unread_(text), sizes_(&sizes) {}

  /// Skips spaces, and consumes `token` if it comes next. An empty token only skips the spaces.
  bool Accept(std::string_view token) {
    while (unread_.starts_with(' ')) unread_.remove_prefix(1);
    if (!ok_ || !unread_.starts_with(token)) return false;
    unread_.remove_prefix(token.size());
    return true;
  }

  double Sum() {
    double value = Accept("-") ? -Product() : Product();
    for (bool plus = false; (plus = Accept("+")) || Accept("-");) value += plus ? Product() : -Product();
    return value;
  }

  double Product() {
    for (double value = Operand();;) {
      if (Accept("*")) {
        value *= Operand();
      } else if (Accept("//")) {
        value = std::floor(value / Divisor());
      } else if (Accept("/")) {
        value /= Divisor();
      } else if (Accept("%")) {
        const double divisor = Divisor();
        value -= divisor * std::floor(value / divisor);
      } else {
        return value;
      }
    }
  }

  double Divisor() {
    const double value = Operand();
    ok_ = ok_ && value != 0;
    return ok_ ? value : 1;
  }

  double Operand() {
    Accept("");
    const std::string_view word = unread_.substr(0, unread_.find_first_of("+-*/%(), "));
    unread_.remove_prefix(word.size());
    if (Accept("(")) return Call(word);
    std::int64_t number = 0;
    const char* const end = word.data() + word.size();
    const std::from_chars_result read = std::from_chars(word.data(), end, number);
    if (read.ec == std::errc() && read.ptr == end) return static_cast<double>(number);
    ok_ = ok_ && sizes_->contains(word);
    return ok_ ? static_cast<double>(sizes_->at(word)) : 0;
  }

  /// Reads the arguments of the function `name`, whose "(" has been consumed. An empty name means plain parentheses.
  double Call(std::string_view name) {
    ok_ = ++depth_ <= kDeepest;
    double value = ok_ ? Sum() : 0;
    const bool least = name == "min" || name == "Min";
    if (least || name == "max" || name == "Max") {
      while (Accept(",")) value = least ? std::fmin(value, Sum()) : std::fmax(value, Sum());
    } else if (name == "floor" || name == "ceil" || name == "ceiling") {
      value = name == "floor" ? std::floor(value) : std::ceil(value);
    } else {
      ok_ = ok_ && name.empty();
    }
    ok_ = Accept(")");
    --depth_;
    return value;
  }

  std::string_view unread_;
  const Map<String, std::int64_t>* sizes_;
  int depth_ = 0;
  bool ok_ = true;
};

}  // namespace reflir::detail
