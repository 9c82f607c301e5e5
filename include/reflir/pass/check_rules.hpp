// Testing rules against an evaluator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/impl/node/signature.hpp>
#include <reflir/pass/reduce.hpp>
#include <reflir/text/print.hpp>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace reflir {

/// Options for CheckRules.
struct CheckRulesOptions {
  /// How many terms are generated for each rule.
  std::size_t trials = 600;
  std::uint64_t seed = 0;
  /// How the terms are generated. Their sizes go from 1 up to `terms.size`.
  GenerateOptions terms{.size = 12};
};

/// A rule that failed, with a reduced term before and after it.
struct WrongRule {
  std::string name;
  /// The smallest example that was found, and what one firing made of it. `after` is null if the rule threw.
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

/// Takes a term, and returns a function that says whether another term has the same value. Both functions may throw.
using ValueOracle = std::function<std::function<bool(const ObjectRef&)>(const ObjectRef&)>;

namespace detail {

/// Compares two values with `==`, except that two NaNs are the same. It looks into tuples and vectors for floats. Any
/// other value that contains a NaN is recognised by not being equal to itself.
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

}  // namespace detail

/// Tests rules like the overload below, for a type that is known only at run time.
REFLIR_API [[nodiscard]] RuleCheck CheckRules(const std::vector<Rule>& rules, const TypeInfo& type,
                                              const ValueOracle& oracle, const CheckRulesOptions& options = {});

/// Tests that rules preserve the values of terms. It generates terms that contain each rule's left side, fires the rule
/// once, and compares the results of `evaluate(const Ref<T>&)` before and after with `==`.
///
///     const RuleCheck check = CheckRules<Expr>(rules, evaluate);
///     for (const WrongRule& rule : check.wrong) std::cerr << rule.message << '\n';
///
/// Two NaNs are the same, and 0.0 differs from -0.0 unless the terms have `small_numbers`. A term on which `evaluate`
/// throws has no value, so a rule may turn it into anything.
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

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/check_rules.ipp>
#endif
