// A rule: a pattern, and what to put in the place of a node that matches it.
#pragma once

#include <functional>
#include <reflir/reflect/attrs.hpp>
#include <reflir/rewrite/pattern.hpp>
#include <string>

namespace reflir {

/// A name, a pattern, and what replaces a match. MakeRule and ParseRules make one from a pattern or from text.
///
/// A rule need not mind effects or scopes. It declines a match in which it would drop, copy, merge or reorder an impure
/// term that its pattern does not name, or leave a variable unbound. A binder that would capture gets a new variable.
struct Rule {
  std::string name;
  pattern::Pattern<Any> pattern;
  /// Gives the replacement for the matched node. Null declines, and the next way to match is then tried.
  std::function<ObjectRef(const Matched&)> replace;
  /// Lets it drop, copy or reorder impure terms, as a rule that removes a dead branch has to. An e-graph ignores this.
  bool may_change_effects = false;
};

/// A rule whose right side is a pattern too: `MakeRule("double", Of<Add>(x, x), Of<Mul>(x, Of<Int>(2)))`.
///
/// Throws a ValueError if the right side has a capture that the left may leave unbound, or anything but nodes, lists,
/// values and captures. Throws a TypeError if a part of it cannot fit its field, or the whole cannot stand where the
/// left side does. The rule declines where a capture holds a node that does not fit its new field.
REFLIR_API [[nodiscard]] Rule MakeRule(const std::string& name, const pattern::Pattern<Any>& left,
                                       const pattern::Pattern<Any>& right);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/rule.ipp>
#endif
