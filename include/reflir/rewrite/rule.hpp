// A rule: a pattern, and what to put in the place of a node that matches it.
#pragma once

#include <functional>
#include <reflir/reflect/attrs.hpp>
#include <reflir/rewrite/pattern.hpp>
#include <string>

namespace reflir {

/// A name, a pattern, and a function that gives the replacement for a match. MakeRule makes a rule from two patterns,
/// and ParseRules makes rules from text.
///
///     const Capture<std::int64_t> i, j;
///     const Rule fold{"fold", Of<Add>(Of<Int>(i), Of<Int>(j)),
///                     [=](const Matched& m) { return Make<Int>(m[i] + m[j]); }};
///
/// A rule need not consider effects or scopes. A match is declined if the rule would drop, copy, merge or reorder an
/// impure term that its pattern does not spell out, or would leave a variable unbound. A binder that would capture a
/// variable gets a fresh one.
struct Rule {
  std::string name;
  pattern::Pattern<Any> pattern;
  /// Returns the replacement for the matched node. Null declines the match, and the next way to match is then tried.
  std::function<ObjectRef(const Matched&)> replace;
  /// Lets the rule drop, copy or reorder impure terms, as one that removes a dead branch must. An e-graph ignores this.
  bool may_change_effects = false;
};

/// Makes a rule whose right side is a pattern too.
///
///     const Rule rule = MakeRule("double", Of<Add>(x, x), Of<Mul>(x, Of<Int>(2)));
///
/// Throws a ValueError if the right side has a capture that the left may leave unbound, or has anything but nodes,
/// lists, values and captures. Throws a TypeError if a part of the right side cannot fit its field, or if the whole
/// cannot be stored anywhere that the matched node can. The rule declines a match in which a capture holds a node that
/// does not fit its new field.
REFLIR_API [[nodiscard]] Rule MakeRule(const std::string& name, const pattern::Pattern<Any>& left,
                                       const pattern::Pattern<Any>& right);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/rule.ipp>
#endif
