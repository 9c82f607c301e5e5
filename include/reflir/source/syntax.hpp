// How a node type asks to be written as text.
#pragma once

#include <cstdint>
#include <limits>
#include <reflir/impl/node/format_reader.hpp>
#include <reflir/reflect/declare.hpp>
#include <string_view>

namespace reflir {

/// How `a - b - c` groups: as `(a - b) - c` with kLeft, and as `a - (b - c)` with kRight. With kNone it needs
/// parentheses.
enum class Associativity : std::uint8_t { kLeft, kRight, kNone };

/// The precedence of a form, and its other options.
struct SyntaxOptions {
  /// A form with a higher precedence binds tighter. By default a form binds tightest.
  int precedence = std::numeric_limits<int>::max();
  Associativity associativity = Associativity::kLeft;
  /// The name of a string field. Each node is then written on a line of its own, as `$name = ...;`, with that field as
  /// its label.
  std::string_view label{};
  /// How the form writes enumerators, as in "kAdd=+ kSub=-". The form then applies only to the listed enumerators.
  std::string_view spellings{};
  /// The name of a kind of token in the Lexicon. The form's unquoted strings are tokens of that kind.
  std::string_view token{};
};

/// Declares how a node type is printed and parsed. In the format, `$a` stands for the field `a`, and most other text
/// for itself. docs/guides/text.md has the details.
///
///     struct Add {
///       Ref<Expr> a, b;
///       static constexpr Syntax kSyntax{"$a + $b", {.precedence = 10}};
///       REFLIR_DECLARE_NODE(Add, "loops.Add", Expr);
///     };
struct Syntax {
  std::string_view format;
  SyntaxOptions options{};

  /// Checks T's format at compile time, as part of T's declaration. The fields of a class with VisitAttrs are known
  /// only at run time, so their names are checked then.
  template <class T>
  static consteval bool ReflirCheck() {
    using enum detail::FormatProblem;
    constexpr auto kHasField = [](std::string_view name) {
      if constexpr (detail::kIsClassNode<T>) {
        return true;
      } else {
        return detail::MayHaveField<T>(name, detail::MemberIndices<T>{});
      }
    };
    constexpr detail::FormatProblem kFound =
        detail::CheckFormat(T::kSyntax.format, T::kSyntax.options.label, kHasField).problem;
    static_assert(kFound != kUnknownField, "reflir: kSyntax names something that is not a field; check its spelling");
    static_assert(kFound != kRepeatedField, "reflir: kSyntax names a field twice; each has one place");
    static_assert(kFound != kEmpty, "reflir: kSyntax has an empty format; leave it out for the generic form");
    static_assert(kFound != kBadGroup,
                  "reflir: kSyntax has a bad optional group; write $( ... )? around a field, and do not nest them");
    static_assert(kFound != kReserved,
                  "reflir: kSyntax has a literal that text reserves: //, or a $ or a quote that belongs to no "
                  "field; put it in backquotes, and declare a Lexicon");
    return kFound == kNone;
  }
};

}  // namespace reflir
