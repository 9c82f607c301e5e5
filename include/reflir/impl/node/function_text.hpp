// Reading names from the text in which a compiler spells a function's template arguments.
//
// That text is REFLIR_FUNCTION_TEXT. It is parsed with plain loops, which are much quicker to evaluate at compile time
// than string_view's searches. For `Spell<A, B>()` each compiler writes:
//
//     GCC    consteval auto Spell() [with auto ...kValues = {A, B}]
//     Clang  auto Spell() [kValues = <A, B>]
//     nvcc   auto Spell() [with T kValues = A; T kValues = B]
//     MSVC   auto __cdecl Spell<A,B>(void)
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/config.hpp>
#include <string_view>

#define REFLIR_SPELT_ARGUMENTS ::std::string_view(REFLIR_FUNCTION_TEXT, sizeof REFLIR_FUNCTION_TEXT - 1)

namespace reflir::detail {

constexpr const char* EndOfArguments(std::string_view text) {
  const char* last = text.data() + text.size();
  last -= last[-1] == ']' ? 1 : sizeof ">(void)" - 1;
  return last[-1] == ' ' ? last - 1 : last;
}

/// The identifier of the type that is the last argument, without its scope and template arguments.
constexpr std::string_view LastTypeName(std::string_view text) {
  const char* last = EndOfArguments(text);
  for (int open = 0; open != 0 || last[-1] == '>'; --last) open += (last[-1] == '>') - (last[-1] == '<');
  const char* first = last;
  while (first[-1] != ':' && first[-1] != ' ' && first[-1] != '<') --first;
  return {first, static_cast<std::size_t>(last - first)};
}

/// The name of the member whose address ends the last argument.
constexpr std::string_view LastMemberName(std::string_view text) {
  const char* last = EndOfArguments(text);
  while (last[-1] == ')' || last[-1] == '}') --last;
  const char* first = last;
  while (first[-1] != '.' && first[-1] != ':' && first[-1] != '>') --first;
  return {first, static_cast<std::size_t>(last - first)};
}

/// Returns the end of the list item that starts at `c`, skipping over nested brackets.
constexpr const char* EndOfItem(const char* c) {
  for (int open = 0; open != 0 || (*c != ',' && *c != '}' && *c != '>'); ++c) {
    open += *c == '<' || *c == '(' || *c == '{' ? 1 : (*c == '>' || *c == ')' || *c == '}' ? -1 : 0);
  }
  return c;
}

/// Does the work of ScanEnumerators for the text of nvcc's front end. `c` points at the first `=`.
template <class Found>
constexpr void ScanAssignments(const char* c, Found found) {
  for (std::int64_t position = 0; *c != ']'; ++position) {
    while (*c != '=') ++c;
    const char* name = c += 2;
    for (; *c != ';' && *c != ']'; ++c) name = *c == ':' || *c == ')' ? c + 1 : name;
    if (name[-1] != ')') found(position, std::string_view(name, static_cast<std::size_t>(c - name)));
  }
}

/// Calls `found(position, name)` for each enumerator among arguments such as "Op::kAdd, (Op)1, Op::kMul". Nearly all
/// items are casts with the same prefix, here "(Op)". That prefix is skipped with one comparison, since each step of a
/// loop is slow at compile time.
template <class Found>
constexpr void ScanEnumerators(std::string_view text, Found found) {
  const char* c = text.data();
  const char* const last = c + text.size();
  const bool is_msvc = last[-1] != ']';
  while (*c != (is_msvc ? '<' : '=')) ++c;
  if (!is_msvc && c[2] != '{' && c[2] != '<') return ScanAssignments(c, found);
  const char* cast = nullptr;
  std::ptrdiff_t cast_size = 0;
  if (!is_msvc) ++c;
  for (std::int64_t position = 0; position == 0 || *c == ','; ++position) {
    c += is_msvc ? 1 : 2;
    if (cast != nullptr && last - c > cast_size && REFLIR_COMPARE_BYTES(c, cast, cast_size) == 0) {
      for (c += cast_size + 1; *c != ',' && *c != '}' && *c != '>';) ++c;
      continue;
    }
    const char* const item = c;
    const char* name = c = EndOfItem(item);
    while (name != item && name[-1] != ':' && name[-1] != ')') --name;
    if (name[-1] == ')') {
      cast = item;
      cast_size = name - item;
    } else {
      found(position, std::string_view(name, static_cast<std::size_t>(c - name)));
    }
  }
}

}  // namespace reflir::detail
