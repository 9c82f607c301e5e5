// How a node type asks to be written as text.
#pragma once

#include <cstdint>
#include <limits>
#include <reflir/impl/node/format_reader.hpp>
#include <reflir/reflect/declare.hpp>
#include <string_view>

namespace reflir {

/// How `a ? b ? c` groups. With kNone it needs parentheses.
enum class Associativity : std::uint8_t { kLeft, kRight, kNone };

/// How a form stands among others.
struct SyntaxOptions {
  /// A higher one binds tighter.
  int precedence = std::numeric_limits<int>::max();
  Associativity associativity = Associativity::kLeft;
  /// The name of a string field. Each node then stands on a line of its own, as `$name = ...;`.
  std::string_view label{};
  /// How the form writes enumerators, as in "kAdd=+ kSub=-". It is then only for those that are listed.
  std::string_view spellings{};
  /// The kind of token, from the Lexicon, that the form's strings are unless they are in quotes.
  std::string_view token{};
};

/// A type may have a `static constexpr Syntax kSyntax{"$a + $b", {.precedence = 10}};`. See docs/guides/text.md.
struct Syntax {
  std::string_view format;
  SyntaxOptions options{};

  /// Part of the check of T's declaration. A class's fields are known only at run time, and are looked up then.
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
