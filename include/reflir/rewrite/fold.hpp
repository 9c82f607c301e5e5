// A recursive function from nodes to values of any type, such as a type checker or an evaluator.
#pragma once

#include <concepts>
#include <optional>
#include <reflir/impl/rules/cases.hpp>
#include <reflir/reflect/register.hpp>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir {

/// The second argument of a case of Fold, which the case calls to recurse. It is valid only during that Fold, and on
/// its thread.
template <class Result>
class Folder : public detail::CaseVisitor {
 public:
  Folder(detail::Adopt tag, VisitOptions options) : CaseVisitor(tag), remembers_(options.memo) {
    if (remembers_ && !kCanCopy) throw TypeError("a Fold with `memo` needs results that can be copied");
  }

  /// Runs the case for this node, and returns its result. Throws a TypeError if there is no case, and a ValueError for
  /// a null.
  Result operator()(const ObjectRef& node) {
    const ObjectRef held = node;  // NOLINT(performance-unnecessary-copy-initialization): a case may reset it.
    if constexpr (kCanCopy) {
      if (remembers_) return Remembered(held);
    }
    return Run(held);
  }

  /// Returns the result for each node of a list, in order.
  template <class List>
    requires detail::Handle<typename List::value_type>
  std::vector<Result> operator()(const List& nodes) {
    std::vector<Result> results;
    results.reserve(nodes.size());
    for (const auto& node : nodes) results.push_back((*this)(node));
    return results;
  }

 private:
  friend struct detail::Dispatch;
  static constexpr bool kCanCopy = std::is_copy_constructible_v<Result>;

  Result Run(const ObjectRef& node) {
    if (node->GetTypeInfo().builtin != detail::Builtin::kNone && node.as<NDArrayNode>() == nullptr) WithoutCase(*node);
    std::optional<Result> result;
    wanted_ = &result;
    recursion->Visit(node.get(), false);
    return *std::move(result);  // NOLINT(bugprone-unchecked-optional-access): Take has filled it.
  }

  REFLIR_NOINLINE Result Remembered(const ObjectRef& node) {
    const auto found = known_.find(node);
    return found != known_.end() ? found->second : known_.emplace(node, Run(node)).first->second;
  }

  template <class Subject, class Call>
  detail::Outcome Take(const Object* /*node*/, const Call& call) {
    constexpr bool kFits = std::convertible_to<decltype(call()), Result>;
    static_assert(kFits, "reflir: a case of Fold<Result> returns something that converts to Result");
    std::optional<Result>* const result = wanted_;
    if constexpr (kFits) result->emplace(call());
    return {};
  }

  [[noreturn]] static detail::Outcome WithoutCase(const Object& node) {
    throw TypeError("Fold has no case for ", node.GetTypeKey());
  }

  std::optional<Result>* wanted_ = nullptr;  ///< Where the case that is about to run puts its result.
  bool remembers_;
  std::unordered_map<ObjectRef, Result> known_;
};

template <class Result, class... Cases>
Result Fold(const ObjectRef& root, VisitOptions options, Cases&&... cases) {
  constexpr bool kFit = (detail::CaseFor<std::remove_reference_t<Cases>, Folder<Result>> && ...);
  static_assert(kFit, "reflir: write a case of Fold as [&](const T& node, auto& fold) {...}");
  Folder<Result> folder(detail::Adopt{}, options);
  std::optional<Result> result;
  if constexpr (kFit) {
    detail::Recursion::Run([&](detail::Recursion& recursion,
                               const Object* node) { return detail::Dispatch::Run(recursion, folder, node, cases...); },
                           [&](detail::Recursion& recursion) {
                             folder.recursion = &recursion;
                             result.emplace(folder(root));
                           });
  }
  return *std::move(result);  // NOLINT(bugprone-unchecked-optional-access)
}

/// Computes a value from a graph by recursion, with a case for each type of node. It runs the case for the root, which
/// is chosen as by Match, and returns its result.
///
///     const int value = Fold<int>(
///         root, [](const Num& num, auto&) { return num.value; },
///         [](const Add& add, auto& fold) { return fold(add.a) + fold(add.b); });
///
/// The recursion may go to any depth. The cases inside a shared node run once for each path to it, unless the options
/// say `memo`.
template <class Result, class... Cases>
  requires(!(std::same_as<std::remove_cvref_t<Cases>, VisitOptions> || ...))
Result Fold(const ObjectRef& root, Cases&&... cases) {
  return Fold<Result>(root, VisitOptions{}, cases...);
}

}  // namespace reflir
