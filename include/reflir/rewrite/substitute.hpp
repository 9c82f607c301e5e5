// Replacing variables, with their scopes in mind.
#pragma once

#include <algorithm>
#include <cstdint>
#include <reflir/algo/detail/rebuild.hpp>
#include <reflir/analysis/free_variables.hpp>
#include <span>
#include <utility>

namespace reflir {
namespace detail {

/// A policy for ScopedWalk, which replaces free variables and gives some binders new ones.
template <class = void>
class Renamer {
 public:
  using Place = std::uint64_t;  ///< When a vertex was entered.
  struct Value {
    ObjectRef node{};  ///< Null if it is unchanged.
    /// When the oldest of the new variables in it was made, or 0 if it has a change that was asked for.
    Place cause = UINT64_MAX;
    bool operator==(const Value&) const = default;
  };
  static constexpr bool kCompared = false;

  /// Renews every binder.
  Renamer() = default;

  /// Renews only the binders that would capture a variable of a replacement.
  explicit Renamer(const Map<ObjectRef, ObjectRef>& replacements) : renews_all_(false) {
    Array<ObjectRef> values;
    for (const auto& [key, value] : replacements) {
      if (!key.defined() || !value.defined()) throw ValueError("SubstituteFree was given a null key or replacement");
      if (key->GetTypeInfo().kind != NodeKind::kVariable) {
        throw TypeError("SubstituteFree replaces variables, and a ", key->GetTypeKey(), " is none; use Substitute");
      }
      if (!key.same_as(value)) values.push_back(replacements_[key.get()] = value);
    }
    for (const ObjectRef& variable : FreeVariables(values)) endangered_[variable.get()] = true;
  }

  ObjectRef Run(const ObjectRef& root) {
    if (!root.defined()) return nullptr;
    Registry::Get().Sync();
    const Value result = ScopedWalk(*this).Run(root.get());
    return result.node.defined() ? result.node : root;
  }

  Place Enter(const Object* /*node*/, const Place* /*parent*/) { return ++clock_; }
  static void Repeat(const Object* /*variable*/, const Place* /*parent*/) {}

  Value Free(const Object* variable, const Place* /*parent*/) {
    const ObjectRef* replacement = replacements_.Find(variable);
    return replacement != nullptr ? Value{*replacement, 0} : Value{};
  }

  Value Define(const Object* variable, Place place, std::span<Value> edges, const Place* owner, const Value* hidden) {
    const Place cause = CauseOf(edges);
    if (owner == nullptr) return {};  // It is known outside the root.
    if (renews_all_) return {Rebuild(variable, edges), 0};
    if (cause != UINT64_MAX) return {Rebuild(variable, edges), cause};
    if (endangered_.Find(variable) == nullptr) return {};
    // A binder that shadows another may as well go on doing so, which spares visits of what they share.
    const bool reusable = hidden != nullptr && hidden->node.defined() && edges.empty();
    return reusable ? *hidden : Value{Rebuild(variable, edges), place};
  }

  Value Leave(const Object* node, Place place, std::span<Value> edges, ScopeOp role) {
    const Place cause = CauseOf(edges);
    // Binders that were renamed in case something came under them keep their variables if nothing did.
    if (cause == UINT64_MAX || (role == ScopeOp::kUse && cause > place)) return {};
    return {Rebuild(node, edges), cause};
  }

 private:
  static Place CauseOf(std::span<const Value> edges) {
    Place cause = UINT64_MAX;
    for (const Value& edge : edges) cause = std::min(cause, edge.cause);
    return cause;
  }

  ObjectRef Rebuild(const Object* node, std::span<Value> edges) {
    outcomes_.PopTo(0);
    for (Value& edge : edges) outcomes_.Push({edge.node, edge.node.defined()});
    return Rebuilder<>({outcomes_.begin(), outcomes_.size()}).Copy(node);
  }

  bool renews_all_ = true;
  PointerMap<ObjectRef> replacements_;
  PointerMap<bool> endangered_;
  Stack<Outcome> outcomes_;
  Place clock_ = 0;
};

}  // namespace detail

/// Replaces the free occurrences of each key by its value, all at once. A binder that would capture a variable of a
/// replacement gets a new one, as does a binder whose variable's own fields change. Untouched nodes are reused. Throws
/// a TypeError if a key is no variable, or if a replacement does not fit its field.
template <class T>
[[nodiscard]] Ref<T> SubstituteFree(const Ref<T>& root, const Map<ObjectRef, ObjectRef>& replacements) {
  return Downcast<T>(detail::Renamer<>(replacements).Run(root));
}

/// An equal graph in which each binder has a new variable, so that it can stand beside the original. A binder that is
/// shared stays so. What the root hands up to an enclosing node keeps its variable.
template <class T>
[[nodiscard]] Ref<T> RenewBinders(const Ref<T>& root) {
  return Downcast<T>(detail::Renamer<>().Run(root));
}

}  // namespace reflir
