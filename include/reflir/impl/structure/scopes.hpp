// The environment of a traversal: what each variable is bound to, and which memoised results are still valid.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/scope_plan.hpp>
#include <utility>

namespace reflir::detail {

/// Says for how long a memoised result about a shared vertex can be reused: while its variables mean what they did.
struct Validity {
  std::uint64_t time = 0;   ///< The clock when the visit began.
  std::uint32_t level = 0;  ///< The innermost scope outside the vertex whose variables the visit used.
};

/// A stack of scopes, which carries out the steps of scope_plan.hpp. Scopes are numbered by level, from 1 for the
/// outermost, and free variables count as level 0. A clock ticks at each Open, and whenever results become invalid.
///
/// A traversal may memoise its result for a shared vertex, together with a Validity. The result is valid while the
/// innermost scope whose variables it used is open, and none of those variables has been shadowed. Knowing that scope
/// exactly is what keeps a traversal linear. Here `t` is one shared node, `a * 2`:
///
///     fn a => (fn b => t + b) + (fn c => t) + (fn a => t)
///
///     Step                  Depth  What happens
///     Open, Bind a          1
///     Open, Bind b          2
///     BeginTracking for t   2      The clock is at 2, one tick for each Open.
///     Use a, EndTracking    2      `a` was bound at level 1, so the validity is {time 2, level 1}.
///     Close, Open, Bind c   2
///     Reuse                 2      True: the scope at level 1 has been open since time 1.
///     Close, Open, Bind a   2      A new meaning shadows one of level 1, so `shadowing_` is {time 5, level 1}.
///     Reuse                 2      False: the result is older than that, and may have used level 1. Visit `t` again.
///     Close                 1      `shadowing_` is restored, and the results of level 2 end with their scope.
///
/// A walk has one side. A comparison has two, and each of its bindings holds one variable of each graph.
template <std::size_t kSides, template <class...> class Table = PointerMap>
class Scopes {
 public:
  using Variables = LeanArray<const Object*, kSides>;

  struct Definition {
    Variables variables;
    /// A number that the caller chooses. Shadowing a variable with the same meaning invalidates no result.
    std::uint32_t meaning = 0;
    bool early = false;      ///< Whether it was bound in the role ScopeOp::kDefineEarly.
    bool handed_up = false;  ///< Whether it moves to the enclosing scope at a ScopeOp::kClose.
  };

  /// A state that ReturnTo can go back to.
  struct Mark {
    std::uint32_t depth;
    std::uint32_t innermost;
    std::size_t saved_groups;
  };

  [[nodiscard]] std::uint32_t depth() const { return static_cast<std::uint32_t>(scopes_.size()); }

  /// Carries out a step of a plan that is not a role.
  void Apply(ScopeOp op, std::size_t index = 0) {
    if (op == ScopeOp::kOpen) {
      scopes_.push_back({++clock_, shadowing_, bindings_.size(), Exchange(innermost_, 0), {}});
    } else if (op == ScopeOp::kDrop) {
      Drop(index);
    } else if (op == ScopeOp::kRestore || op == ScopeOp::kHandUp) {
      Restore(index, op == ScopeOp::kHandUp);
    } else if (op == ScopeOp::kCloseList || (op == ScopeOp::kClose && !Save(true))) {
      Close();
    } else if (op == ScopeOp::kClose) {
      // The test above has saved the bindings that were handed up. Bind them again in the enclosing scope.
      Close();
      Restore(0, true);
      Drop(1);
    } else {
      Save(false);
      Close();
    }
  }

  /// Closes the innermost scope, and returns its bindings.
  LeanVector<Definition> Take() {
    LeanVector<Definition> taken(bindings_.begin() + scopes_.back().first_binding, bindings_.end());
    Close();
    return taken;
  }

  /// Whether the innermost scope already binds one of the variables. A further definition then counts as a use.
  [[nodiscard]] bool BindsHere(const Variables& variables) {
    for (std::size_t side = 0; side < kSides; ++side) {
      if (states_[side][variables[side]].binding > scopes_.back().first_binding) return true;
    }
    return false;
  }

  void Bind(const Definition& definition) {
    if (bindings_.size() >= UINT32_MAX) throw ValueError("a graph cannot have 2^32 variables in scope");
    Binding& binding = bindings_.Emplace();
    binding.variables = definition.variables;
    binding.meaning = definition.meaning;
    binding.early = definition.early;
    binding.handed_up = definition.handed_up;
    binding.level = depth();
    std::uint32_t shadowed_level = UINT32_MAX;
    for (std::size_t side = 0; side < kSides; ++side) {
      State& state = states_[side][definition.variables[side]];
      if (state.binding != 0 || state.met_free) {
        shadowed_level = Min(shadowed_level, state.binding != 0 ? bindings_[state.binding - 1].level : 0);
      }
      binding.hidden[side] = Exchange(state.binding, static_cast<std::uint32_t>(bindings_.size()));
    }
    // Shadowing with the same meaning changes nothing, so the new binding takes the old one's level. Otherwise the
    // results that may have used the old binding, or the variable as a free one, are invalid in this scope.
    const std::size_t hidden = binding.hidden[0];
    if (hidden != 0 && hidden == binding.hidden[kSides - 1] && bindings_[hidden - 1].meaning == definition.meaning) {
      binding.level = shadowed_level;
    } else if (shadowed_level != UINT32_MAX) {
      shadowing_ = {++clock_, Min(shadowing_.level, shadowed_level)};
    }
  }

  /// Returns the variable's binding, or null if it is free. The pointer is valid until the next change.
  [[nodiscard]] const Definition* Peek(const Object* variable) {
    const State* state = states_[0].Find(variable);
    return state != nullptr && state->binding != 0 ? &bindings_[state->binding - 1] : nullptr;
  }

  /// Like Peek, but for an occurrence: the visits that are being tracked now depend on the binding. With `early`, it
  /// finds the innermost binding that was hoisted.
  const Definition* Use(const Object* variable, std::size_t side = 0, bool early = false) {
    State& state = states_[side][variable];
    std::size_t position = state.binding;
    while (early && position != 0 && !bindings_[position - 1].early) position = bindings_[position - 1].hidden[side];
    if (position == 0) {
      state.met_free = true;
      return nullptr;
    }
    DependOn(bindings_[position - 1].level);
    return &bindings_[position - 1];
  }

  /// Finds the innermost binding of `variable` for which `stays(meaning)` is true, and ends the bindings that shadow
  /// it. Returns that binding, or null. Only a walk that memoises no results may call this.
  template <class Stays>
  const Definition* Uncover(const Object* variable, Stays stays) {
    std::uint32_t& top = states_[0][variable].binding;
    std::uint32_t kept = top;
    while (kept != 0 && !stays(bindings_[kept - 1].meaning)) kept = bindings_[kept - 1].hidden[0];
    while (top != kept) top = Exchange(bindings_[top - 1].hidden[0], kept);
    return kept != 0 ? &bindings_[kept - 1] : nullptr;
  }

  /// Starts to track which scopes one visit depends on. Pass the result to EndTracking.
  Validity BeginTracking() { return {clock_, Exchange(innermost_, 0)}; }

  /// Returns the validity of the visit's result. A visit in any role but kUse changes the current scope, so its result
  /// is valid only in that scope.
  Validity EndTracking(const Validity& begun, ScopeOp role) {
    if (role != ScopeOp::kUse) DependOn(depth());
    const Validity validity{begun.time, innermost_};
    innermost_ = Max(innermost_, begun.level);
    return validity;
  }

  /// Whether the scope that the result depends on is still open, and is not a later scope at the same level.
  [[nodiscard]] bool IsOpenSince(const Validity& validity) const {
    return validity.level == 0 || (validity.level <= depth() && scopes_[validity.level - 1].opened <= validity.time);
  }

  /// Whether a memoised result is still valid. If so, the visits that are being tracked take on its dependencies.
  bool Reuse(const Validity& validity, ScopeOp role) {
    if (!IsOpenSince(validity) || (role != ScopeOp::kUse && validity.level != depth())) return false;
    if (validity.time < invalidated_at_ || (validity.time < shadowing_.time && validity.level >= shadowing_.level))
      return false;
    DependOn(validity.level);
    return true;
  }

  /// Invalidates all results so far, permanently.
  void InvalidateAll() { invalidated_at_ = ++clock_; }

  [[nodiscard]] Mark mark() const { return {depth(), innermost_, saved_starts_.size()}; }

  /// Backtracks: closes the scopes and drops the saved groups that are newer than the mark.
  void ReturnTo(const Mark& mark) {
    while (depth() > mark.depth) Close();
    Drop(saved_starts_.size() - mark.saved_groups);
    innermost_ = mark.innermost;
  }

 private:
  struct State {
    std::uint32_t binding = 0;  ///< The variable's innermost binding: an index into `bindings_` plus one, or 0.
    bool met_free = false;      ///< Whether it has been used as a free variable.
  };
  struct Binding : Definition {
    std::uint32_t level;
    LeanArray<std::uint32_t, kSides> hidden;  ///< The bindings that this one shadows, as in State::binding.
  };
  struct Scope {
    std::uint64_t opened;      ///< The clock when the scope was opened.
    Validity outer_shadowing;  ///< `shadowing_` at that time.
    std::size_t first_binding;
    std::uint32_t outer_innermost;  ///< `innermost_` at that time.
    /// A max-heap of the outer levels whose variables were used inside this scope. When the scope closes, the top is
    /// the innermost level that the enclosing visit still depends on.
    LeanVector<std::uint32_t> outer_levels_used;
  };

  /// Copies the innermost scope's bindings into a new saved group. With `only_handed_up` it copies only those that were
  /// handed up, and returns false without making a group if there are none.
  bool Save(bool only_handed_up) {
    const std::size_t first = saved_.size();
    for (std::size_t i = scopes_.back().first_binding; i < bindings_.size(); ++i) {
      if (!only_handed_up || bindings_[i].handed_up) saved_.push_back(bindings_[i]);
    }
    if (only_handed_up && saved_.size() == first) return false;
    saved_starts_.push_back(first);
    return true;
  }

  void Restore(std::size_t down, bool hand_up) {
    const std::size_t at = saved_starts_.size() - 1 - down;
    for (std::size_t i = saved_starts_[at]; i < (down == 0 ? saved_.size() : saved_starts_[at + 1]); ++i) {
      Bind({saved_[i].variables, saved_[i].meaning, false, hand_up});
    }
  }

  void Drop(std::size_t count) {
    for (; count > 0; --count, saved_starts_.pop_back())
      saved_.erase(saved_.begin() + saved_starts_.back(), saved_.end());
  }

  void Close() {
    Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (; bindings_.size() > scope.first_binding; bindings_.Drop(1)) {
      for (std::size_t side = 0; side < kSides; ++side) {
        states_[side][bindings_.back().variables[side]].binding = bindings_.back().hidden[side];
      }
    }
    shadowing_ = scope.outer_shadowing;
    LeanVector<std::uint32_t>& used = scope.outer_levels_used;
    innermost_ = Max(scope.outer_innermost, used.empty() ? 0 : used.front());
    if (scopes_.empty()) return;
    while (!used.empty() && used.front() == depth()) PopHeap(used, std::greater<>());
    // Merging the smaller heap into the larger bounds the total work.
    if (used.size() > scopes_.back().outer_levels_used.size()) used.swap(scopes_.back().outer_levels_used);
    for (const std::uint32_t level : used) NoteOuterUse(level);
  }

  /// Records that the visits being tracked have used a variable of this level.
  void DependOn(std::uint32_t level) {
    innermost_ = Max(innermost_, level);
    if (level != 0 && level < depth()) NoteOuterUse(level);
  }

  void NoteOuterUse(std::uint32_t level) {
    LeanVector<std::uint32_t>& used = scopes_.back().outer_levels_used;
    if (used.empty() || used.front() != level) PushHeap(used, level, std::greater<>());
  }

  LeanArray<Table<State>, kSides> states_;
  Stack<Binding> bindings_;
  LeanVector<Scope> scopes_;
  LeanVector<Definition> saved_;          ///< The bindings of all saved groups.
  LeanVector<std::size_t> saved_starts_;  ///< Where each group begins in `saved_`.
  std::uint32_t innermost_ = 0;           ///< The highest level that the current visit depends on.
  std::uint64_t clock_ = 0;
  /// The time of the latest shadowing in the open scopes, and the lowest level that was shadowed. A result is invalid
  /// if it is older than this time and has at least this level. Closing a scope restores the earlier value.
  Validity shadowing_{0, UINT32_MAX};
  std::uint64_t invalidated_at_ = 0;  ///< The time of the latest InvalidateAll.
};

}  // namespace reflir::detail
