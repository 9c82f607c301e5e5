// Remembers which class each term stands for, while an e-graph shows terms to the user's code.
//
// A guard gets plain terms. When it calls `fact(m[x])` or KnownEqual, those find the graph and the class of `m[x]`
// through the current View; see fact.ipp.
#pragma once

#include <cstdint>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/config.hpp>
#include <utility>

namespace reflir::detail::egraph {

struct State;

/// Views nest on each thread. A Fact looks in the innermost one, so a rule needs no handle to the graph.
class REFLIR_SHARED_TYPE View {
 public:
  View(State& state, Terms& graph) : state(&state), graph_(&graph), outer_(Exchange(Current(), this)) {}
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View() { Current() = outer_; }

  static View*& Current() {
    static thread_local constinit View* current = nullptr;
    return current;
  }

  State* state;
  /// Whether KnownEqual may add a term that the graph lacks. That is allowed during saturation.
  bool may_add = false;

  /// Records that `term` stands for the class of `id`, and keeps it alive until Clear. Returns `term`.
  const ObjectRef& Show(const ObjectRef& term, Id id) {
    if (shown_.Find(term.get()) == nullptr) held_.push_back(term);
    shown_[term.get()] = id;
    return term;
  }

  [[nodiscard]] bool Shows(const Object* term) { return shown_.Find(term) != nullptr; }

  /// Returns an e-node of the term's class, or kNone if the graph has neither shown the term nor been given it.
  [[nodiscard]] Id IdOf(const Object* term) {
    const Id* shown = shown_.Find(term);
    return shown != nullptr ? *shown : graph_->Known(term);
  }

  REFLIR_INLINE void Clear() {
    for (; !held_.empty(); held_.Drop(1)) shown_.Take(shown_.Find(held_.back().get()));
  }

 private:
  Terms* graph_;
  View* outer_;
  PointerMap<Id> shown_;
  Stack<ObjectRef> held_;
};

}  // namespace reflir::detail::egraph
