// Defines what <reflir/pass/check_rules.hpp> declares.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <new>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/signature.hpp>
#include <reflir/impl/pass/generator.hpp>
#include <reflir/pass/check_rules.hpp>
#include <reflir/pass/reduce.hpp>
#include <reflir/text/print.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {
namespace detail {

/// Tests one rule on one term at a time. CheckRules generates terms that contain the rule's left side, passes each to
/// this class, and shrinks the first counterexample with Reduce.
REFLIR_LAZY
class RuleTrial {
 public:
  RuleTrial(const Rule& rule, const TypeInfo& type, const ValueOracle& oracle)
      : name_(rule.name), once_({rule}, {.max_rewrites = 1}), type_(&type), oracle_(&oracle) {}

  /// Fires the rule once in the term, and returns what goes wrong, if anything does. A term on which the oracle throws
  /// has no value, and passes.
  std::optional<WrongRule> operator()(const ObjectRef& term) {
    Lazily<std::function<bool(const ObjectRef&)>, Late> has_its_value;
    ObjectRef after;
    const auto wrong = [&](std::string_view what, std::string_view why) {
      return WrongRule{name_, term, after,
                       StrCat("the rule ", Quoted(name_), ' ', what, ' ', ToText(term, *type_),
                              after.defined() ? ", which becomes " + ToText(after, *type_) : "", why)};
    };
    try {
      has_its_value = (*oracle_)(term);
      const ObjectRef result = once_(term).root;
      if (result.same_as(term)) return std::nullopt;
      if (!result->GetTypeInfo().IsSubtypeOf(*type_)) ThrowWrongNode(type_->key, result.get());
      after = result;
      has_fired = true;
      const LateVector<ObjectRef, Late> free = FreeVariables(term);
      for (const ObjectRef& variable : FreeVariables(after)) {
        if (!detail::Contains(free, variable)) return wrong("leaves a variable unbound in", "");
      }
      return has_its_value(after) ? std::nullopt : std::optional(wrong("changes the value of", ""));
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      CheckInterrupt();
      if (!has_its_value) return std::nullopt;
      return wrong(after.defined() ? "takes away the value of" : "fails on", StrCat(": ", error.what()));
    }
  }

  bool has_fired = false;

 private:
  std::string name_;
  Rewriter once_;
  const TypeInfo* type_;
  const ValueOracle* oracle_;
};

}  // namespace detail

REFLIR_ENGINE RuleCheck CheckRules(const std::vector<Rule>& rules, const TypeInfo& type, const ValueOracle& oracle,
                                   const CheckRulesOptions& options) {
  RuleCheck check;
  detail::Generator<Late> generator(type, options.terms.exclude, options.terms.variables, options.terms.small_numbers);
  bool has_term = false;
  for (const Rule& rule : rules) {
    detail::RuleTrial<Late> trial(rule, type, oracle);
    ObjectRef example;
    for (std::size_t i = 0; i < options.trials && !example.defined(); ++i) {
      const std::size_t size = 1 + i % detail::Max<std::size_t>(options.terms.size, 1);
      ObjectRef term;
      try {
        term = generator.Run(type, detail::HashMix(options.seed, i), size, rule.pattern.search().get());
      } catch (const ValueError&) {
        // A language may have no term as small as this.
        if (!has_term && (size >= options.terms.size || i + 1 == options.trials)) throw;
        continue;
      }
      has_term = true;
      if (trial(term)) example = term;
    }
    const auto still_fails = [&](const ObjectRef& term) { return trial(term).has_value(); };
    if (example.defined()) {
      check.wrong.push_back(trial(Reduce(example, type, still_fails, {options.terms.exclude})).value());
    } else if (!trial.has_fired) {
      check.untested.push_back(rule.name);
    }
  }
  return check;
}

}  // namespace reflir
