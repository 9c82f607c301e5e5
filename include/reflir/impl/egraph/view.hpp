// Which class a term stands for, while an e-graph shows terms to the user's code.
#pragma once

#include <cstdint>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/config.hpp>
#include <utility>

namespace reflir::detail::egraph {

struct State;

/// The innermost one on this thread is where a Fact looks, so a rule needs no handle to the graph.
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
  /// A term that the user's code compares may be added.
  bool may_add = false;

  const ObjectRef& Show(const ObjectRef& term, Id id) {
    if (shown_.Find(term.get()) == nullptr) held_.push_back(term);
    shown_[term.get()] = id;
    return term;
  }

  [[nodiscard]] bool Shows(const Object* term) { return shown_.Find(term) != nullptr; }

  /// kNone for a term that the graph has not shown or been given.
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
