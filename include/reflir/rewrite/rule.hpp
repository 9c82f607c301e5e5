// A rule: a pattern, and what to put in the place of a node that matches it.
#pragma once

#include <exception>
#include <functional>
#include <new>
#include <reflir/impl/rules/program.hpp>
#include <reflir/impl/rules/right_side.hpp>
#include <reflir/rewrite/pattern.hpp>
#include <string>
#include <string_view>
#include <utility>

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

namespace detail {

/// Puts "the rule 'x': " or the like before whatever `body` throws. Another library's exception is nested in an Error.
template <class Body>
REFLIR_INLINE inline auto Blaming(std::string_view noun, std::string_view name, Body body) {
  try {
    return body();
  } catch (Error& error) {
    error.AddContext("the ", noun, ' ', Quoted(name));
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::throw_with_nested(Error("the ", noun, ' ', Quoted(name), ": ", error.what()));
  }
}

}  // namespace detail

/// A rule whose right side is a pattern too: `MakeRule("double", Of<Add>(x, x), Of<Mul>(x, Of<Int>(2)))`.
///
/// Throws a ValueError if the right side has a capture that the left may leave unbound, or anything but nodes, lists,
/// values and captures. Throws a TypeError if a part of it cannot fit its field, or the whole cannot stand where the
/// left side does. The rule declines where a capture holds a node that does not fit its new field.
[[nodiscard]] inline Rule MakeRule(const std::string& name, const pattern::Pattern<Any>& left,
                                   const pattern::Pattern<Any>& right) {
  return {name, left, detail::Blaming("rule", name, [&] {
            detail::CheckMembers(*left.search());
            detail::CheckMembers(*right.search());
            return detail::RightSide(*left.search(), right.search());
          })};
}

}  // namespace reflir
