// Defines what <reflir/text/parse.hpp> declares.
#pragma once

#include <reflir/impl/text/parser.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/text/parse.hpp>
#include <string_view>

namespace reflir {

REFLIR_ENGINE ObjectRef ParseText(std::string_view text, const TypeInfo& type, const ParseOptions& options) {
  return detail::text::Grammar::Guarded([&] { return detail::text::Parse(text, type, options); });
}

}  // namespace reflir
