// Laying out a text anew, without changing anything but its white space.
#pragma once

#include <cstddef>
#include <reflir/text/parse.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// For FormatText.
struct FormatOptions {
  /// A longer line is broken at spaces, as far as it has any. 0 leaves every line whole.
  std::size_t width = 100;
  ParseOptions parse{};
};

/// The text with the spaces, line breaks and indentation that its formats ask for. Every token keeps its spelling.
/// Comments stay, as do one empty line where there were some, the kind of line ending and a byte-order mark. A second
/// run changes nothing. Throws a ParseError for a syntax error.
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
