// Defines what <reflir/text/rules.hpp> declares.
#pragma once

#include <reflir/impl/text/rule_reader.hpp>
#include <reflir/text/rules.hpp>
#include <string_view>
#include <vector>

namespace reflir {

REFLIR_ENGINE std::vector<Rule> ParseRules(std::string_view text, const TypeInfo& type, const ParseOptions& options) {
  return detail::text::Grammar::Guarded([&] { return detail::text::ReadRules(text, type, options); });
}

}  // namespace reflir
