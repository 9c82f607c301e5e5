// Defines what <reflir/core/any.hpp> declares.
#pragma once

#include <bit>
#include <cstdint>
#include <new>
#include <reflir/core/any.hpp>
#include <reflir/core/cache.hpp>
#include <reflir/core/data_type.hpp>
#include <reflir/core/enum.hpp>
#include <reflir/core/string.hpp>
#include <reflir/impl/node/floats.hpp>
#include <reflir/impl/node/unbuilt.hpp>
#include <span>
#include <string>
#include <string_view>

namespace reflir::detail {

REFLIR_ENGINE std::string Brief(const Any& value) {
  switch (value.kind()) {
    case Any::Kind::kBool: return StrCat(value.bits() != 0 ? "true" : "false");
    case Any::Kind::kInt: return StrCat(static_cast<std::int64_t>(value.bits()));
    case Any::Kind::kUInt: return StrCat(value.bits());
    case Any::Kind::kFloat: return FormatFloat(std::bit_cast<double>(value.bits()));
    case Any::Kind::kDataType: return std::bit_cast<DataType>(static_cast<std::uint32_t>(value.bits())).name();
    default: break;
  }
  const StringNode* text = value.as<StringNode>();
  return text != nullptr ? Quoted(text->view()) : StrCat(value.type_name());
}

REFLIR_ENGINE void ThrowWrongValue(std::string_view expected, const Any& found) {
  const std::string brief = Brief(found);
  const std::string_view type = found.type_name();
  const bool says_more = brief != type;
  throw TypeError("expected ", expected, " but found ", type, says_more ? " " : "", says_more ? brief.c_str() : "");
}

REFLIR_ENGINE void ThrowWrongNumber(DataType expected, const Any& found) {
  const bool number = found.kind() == Any::Kind::kInt || found.kind() == Any::Kind::kUInt ||
                      (found.kind() == Any::Kind::kFloat && expected.is_float());
  if (number) throw ValueError(Brief(found), " does not fit in ", expected.name());
  ThrowWrongValue(expected.name(), found);
}

REFLIR_ENGINE void ThrowWrongInteger(DataType expected, Any::Kind kind, std::uint64_t bits) {
  Unbuilt<Any> room;  // It never destroys the Any, whose node the caller owns.
  ThrowWrongNumber(expected, *::new (&room.reflir_value) Any(Adopt{}, kind, bits));
}

REFLIR_ENGINE std::int64_t ValueOfName(const Any& value, std::string_view type,
                                       std::span<const Enumerator> enumerators) {
  std::int64_t flags = 0;
  for (std::string_view rest = value.as<StringNode>() != nullptr ? value.as<StringNode>()->view() : "";;) {
    const std::string_view name = rest.substr(0, rest.find('|'));
    const Enumerator* found = nullptr;
    for (const Enumerator& enumerator : enumerators) found = enumerator.name == name ? &enumerator : found;
    if (found == nullptr) break;
    flags |= found->value;
    if (name.size() == rest.size()) return flags;
    rest.remove_prefix(name.size() + 1);
  }
  ThrowWrongValue(StrCat(type, " (", StrJoin(enumerators, [](const Enumerator& one) { return one.name; }), ')'), value);
}

}  // namespace reflir::detail
