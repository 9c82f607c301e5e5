// Defines what <reflir/core/data_type.hpp> declares.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <reflir/core/data_type.hpp>
#include <reflir/core/error.hpp>
#include <reflir/fwd.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string>
#include <string_view>

namespace reflir {

REFLIR_ENGINE DataType DataType::Parse(std::string_view name) {
  std::string_view element = name;
  int lanes = 1;
  if (const std::size_t x = name.rfind('x');
      x != std::string_view::npos && !name.substr(0, x + 1).ends_with("complex")) {
    lanes = Number(name.substr(x + 1));
    element = name.substr(0, x);
  }
  if (lanes >= 1 && lanes <= UINT16_MAX) {
    for (const Named& named : kNamed) {
      if (named.name == element) return {named.code, named.bits, lanes};
    }
    const bool is_unsigned = element.starts_with("uint");
    const int bits = is_unsigned || element.starts_with("int") ? Number(element.substr(is_unsigned ? 4 : 3)) : 0;
    if (bits >= 1 && bits <= 64) return {is_unsigned ? Code::kUInt : Code::kInt, bits, lanes};
  }
  detail::LeanVector<std::string_view> names;
  for (const char* integer : {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"}) {
    names.push_back(integer);
  }
  for (const Named& named : kNamed) names.push_back(named.name);
  const std::string_view c_name = name == "float" ? "float32" : (name == "double" ? "float64" : name);
  throw ValueError("unknown dtype ", detail::Quoted(name), detail::Suggestion(c_name, names));
}

REFLIR_ENGINE std::string DataType::name() const {
  std::string text = is_integer() ? StrCat(is_int() ? "int" : "uint", bits()) : StrCat(FixedName());
  if (lanes_ != 1) detail::AppendPieces(text, {'x', lanes_});
  return text;
}

}  // namespace reflir
