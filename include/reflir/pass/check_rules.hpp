// Testing rules against an evaluator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <new>
#include <optional>
#include <reflir/impl/node/signature.hpp>
#include <reflir/pass/reduce.hpp>
#include <reflir/text/print.hpp>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace reflir {

/// For CheckRules.
struct CheckRulesOptions {
  /// How many terms are generated for each rule.
  std::size_t trials = 600;
  std::uint64_t seed = 0;
  /// Its size is the most that a term has.
  GenerateOptions terms{.size = 12};
};

/// A rule that failed, with a reduced term before and after it.
struct WrongRule {
  std::string name;
  /// The smallest example that was found, and what one firing made of it. That is null if the rule threw.
  ObjectRef before;
  ObjectRef after;
  /// Such as "the rule 'swap' changes the value of 0 - 1, which becomes 1 - 0".
  std::string message;
};

/// What CheckRules finds.
struct RuleCheck {
  std::vector<WrongRule> wrong{};
  /// The rules that never fired on a term that has a value. Nothing is known about them.
  std::vector<std::string> untested{};

  /// Whether every rule was tested, and none is wrong.
  [[nodiscard]] bool ok() const { return wrong.empty() && untested.empty(); }
};

/// Gives a function that says whether another term has the same value as this one. Either may throw.
using ValueOracle = std::function<std::function<bool(const ObjectRef&)>(const ObjectRef&)>;

namespace detail {

/// It looks into tuples and vectors for floats. Any other value that holds a NaN shows that by not equalling itself.
template <class T>
bool IsSameValue(const T& a, const T& b, bool signed_zeros = true) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto x = static_cast<double>(a);
    const auto y = static_cast<double>(b);
    return IsNan(x) || IsNan(y) ? IsNan(x) == IsNan(y) : a == b && (!signed_zeros || BitsOf(x) == BitsOf(y));
  } else if constexpr (kInstanceOf<T, std::pair> || kInstanceOf<T, std::tuple>) {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...> /*items*/) {
      return (IsSameValue(std::get<kIndex>(a), std::get<kIndex>(b), signed_zeros) && ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (SequenceField<T>) {
    using Item = typename T::value_type;
    return std::ranges::equal(a, b, [&](const Item& x, const Item& y) { return IsSameValue(x, y, signed_zeros); });
  } else {
    const auto equal = [](const T& x, const T& y) -> bool { return x == y; };
    return equal(a, b) || (!equal(a, a) && !equal(b, b));
  }
}

template <class = void>
class RuleTrial {
 public:
  RuleTrial(const Rule& rule, const TypeInfo& type, const ValueOracle& oracle)
      : name_(rule.name), once_({rule}, {.max_rewrites = 1}), type_(&type), oracle_(&oracle) {}

  /// What goes wrong when the rule fires once in this term, if anything does.
  std::optional<WrongRule> operator()(const ObjectRef& term) {
    std::function<bool(const ObjectRef&)> has_its_value;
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
      const std::vector<ObjectRef> free = FreeVariables(term);
      for (const ObjectRef& variable : FreeVariables(after)) {
        if (std::ranges::count(free, variable) == 0) return wrong("leaves a variable unbound in", "");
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

/// The same as below, for a type that is known only at run time.
template <class = void>
[[nodiscard]] RuleCheck CheckRules(const std::vector<Rule>& rules, const TypeInfo& type, const ValueOracle& oracle,
                                   const CheckRulesOptions& options = {}) {
  RuleCheck check;
  detail::Generator<> generator(type, options.terms.exclude, options.terms.variables, options.terms.small_numbers);
  bool has_term = false;
  for (const Rule& rule : rules) {
    detail::RuleTrial<> trial(rule, type, oracle);
    ObjectRef example;
    for (std::size_t i = 0; i < options.trials && !example.defined(); ++i) {
      const std::size_t size = 1 + i % std::max<std::size_t>(options.terms.size, 1);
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

/// Fires each rule once in generated terms that hold its left side, and compares `evaluate(const Ref<T>&)` before and
/// after with `==`. Two NaNs are the same, and 0.0 differs from -0.0 unless the terms have `small_numbers`. A term on
/// which `evaluate` throws has no value, and any result will do.
template <class T = void, class Evaluate>
[[nodiscard]] RuleCheck CheckRules(const std::vector<Rule>& rules, Evaluate evaluate,
                                   const CheckRulesOptions& options = {}) {
  if constexpr (std::is_void_v<T>) {
    static_assert(detail::HasSignature<Evaluate>, "reflir: name the type of the terms, as in CheckRules<Expr>(...)");
    return CheckRules<typename std::remove_cvref_t<detail::FirstParameter<Evaluate>>::NodeType>(rules, evaluate,
                                                                                                options);
  } else {
    const ValueOracle oracle = [&](const ObjectRef& term) {
      return [&, before = evaluate(Downcast<T>(term))](const ObjectRef& other) -> bool {
        return detail::IsSameValue(before, evaluate(Downcast<T>(other)), !options.terms.small_numbers);
      };
    };
    return CheckRules(rules, TypeInfoOf<T>(), oracle, options);
  }
}

}  // namespace reflir
