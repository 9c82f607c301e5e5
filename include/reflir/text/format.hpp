// Formatting a text, which changes only its white space.
#pragma once

#include <cstddef>
#include <reflir/text/parse.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// The options of FormatText.
struct FormatOptions {
  /// A line that is longer than this is broken at spaces, as far as it has any. 0 leaves every line whole.
  std::size_t width = 100;
  ParseOptions parse{};
};

/// Returns the text with the spaces, line breaks and indentation that its formats ask for.
///
///     FormatText<loops::Func>("func f(a){a[0]=01;}");  // "func f(a) {\n  a[0] = 01;\n}\n"
///
/// Every token keeps its spelling. Comments, the kind of line ending and a byte-order mark stay, and a run of empty
/// lines becomes one. A second run changes nothing. Throws a ParseError for a syntax error.
REFLIR_API [[nodiscard]] std::string FormatText(std::string_view text, const TypeInfo& type,
                                                const FormatOptions& options = {});

template <class T = Object>
[[nodiscard]] std::string FormatText(std::string_view text, const FormatOptions& options = {}) {
  return FormatText(text, TypeInfoOf<T>(), options);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/format.ipp>
#endif
