// Text inside a label of Graphviz.
#pragma once

#include <cstddef>
#include <reflir/core/text.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

/// Escapes `text` for one line of a quoted DOT label, so that nothing in it is read as markup. It is cut to about
/// `longest` bytes, at the end of a character.
REFLIR_LAZY
[[nodiscard]] std::string DotEscape(std::string_view text, std::size_t longest = 100) {
  std::size_t length = Min(text.size(), longest);
  while (length < text.size() && length < longest + 3 && (text[length] & 0xC0) == 0x80) ++length;
  std::string escaped;
  for (const char c : Printable(text.substr(0, length))) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? "&amp;" : std::string(1, c);  // Graphviz reads entities even in plain labels.
  }
  return length < text.size() ? escaped + "..." : escaped;
}

}  // namespace reflir::detail
