// Rules in a language's own syntax. docs/guides/rules.md describes them.
#pragma once

#include <reflir/rewrite/rule.hpp>
#include <reflir/source/format.hpp>
#include <reflir/text/custom.hpp>
#include <reflir/text/options.hpp>
#include <string_view>
#include <vector>

namespace reflir {

/// Parses rewrite rules whose two sides are terms of this type. `?x` captures any term.
///
///     const std::vector<Rule> rules = ParseRules<Expr>("plus_zero: ?x + 0 => ?x\ncancel: ?x - ?x => 0");
///
/// A capture that appears twice on a left side matches only equal terms. Throws a ParseError for a syntax error, and
/// for whatever MakeRule refuses.
REFLIR_API [[nodiscard]] std::vector<Rule> ParseRules(std::string_view text, const TypeInfo& type,
                                                      const ParseOptions& options = {});

template <class T>
[[nodiscard]] std::vector<Rule> ParseRules(std::string_view text, const ParseOptions& options = {}) {
  return ParseRules(text, TypeInfoOf<T>(), options);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/rules.ipp>
#endif
