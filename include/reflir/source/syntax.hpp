// How a node type asks to be written as text.
#pragma once

#include <limits>
#include <string_view>

namespace reflir {

struct SyntaxOptions {
  /// A higher one binds tighter.
  int precedence = std::numeric_limits<int>::max();
};

/// A type may have a `static constexpr Syntax kSyntax{"$a + $b", {.precedence = 10}};`. Nothing in reflir reads it.
struct Syntax {
  std::string_view format;
  SyntaxOptions options{};
};

}  // namespace reflir
