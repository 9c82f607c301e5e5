// Looking at the characters of UTF-8 text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace reflir::detail {

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
inline std::size_t Utf8Length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xF0 ? 4 : (lead >= 0xE0 ? 3 : 2);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
  const bool no_character = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
  return overlong || no_character ? 0 : length;
}

/// Returns the code point of a well-formed character if it should be escaped, and otherwise 0. Those are the control
/// characters beyond ASCII, and characters that are invisible, break the line, reorder what follows, or are not allowed
/// in XML. All of them fit in 16 bits.
inline std::uint32_t HiddenCode(std::string_view character) {
  if (character.size() != 2 && character.size() != 3) return 0;
  std::uint32_t code = character[0] & (character.size() == 2 ? 0x1F : 0x0F);
  for (std::size_t i = 1; i < character.size(); ++i) code = code << 6 | (character[i] & 0x3F);
  const bool hidden = code < 0xA0 || code == 0x61C || (code >= 0x200B && code <= 0x200F) ||
                      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2060 && code <= 0x206F) || code == 0xFEFF ||
                      (code >= 0xFFF9 && code != 0xFFFC && code != 0xFFFD);
  return hidden ? code : 0;
}

}  // namespace reflir::detail
