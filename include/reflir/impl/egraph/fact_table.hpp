// Keeps one Fact up to date as the graph changes. A Fact is what egg calls an e-class analysis.
//
// Each new e-node gets a value from the fact's `make`. When classes are merged, their values are joined, and a worklist
// evaluates the users again until nothing changes. Take a fact for constants and the term `x + 1`. Once `x` is merged
// with `2`, the class of `x` has the value 2. Its user `x + 1` is evaluated again and gives 3, which is joined into
// that class and passed on to its users in turn.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/impl/egraph/fact_query.hpp>
#include <reflir/impl/egraph/view.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::egraph {

/// The values of one Fact, by class. A value only ever gains information, so it is sound to read at any time.
class FactTable {
 public:
  explicit FactTable(Box<FactValues> values) : values_(std::move(values)) {}

  [[nodiscard]] const FactValues& values() const { return *values_; }
  [[nodiscard]] bool Has(Id root) const { return root < size_; }

  /// Gives each new e-node a value. If the graph is rebuilt, it also propagates the effects of the unions.
  void Update(State& state, Terms& graph) {
    if (is_updating_) throw ValueError("a fact may depend on itself only at the operands of its node");
    const Owned done(&(is_updating_ = true), [](void* flag) { *static_cast<bool*>(flag) = false; });
    View view(state, graph);
    while (size_ < graph.size()) {
      Evaluate(graph, view, size_, size_);
      ++size_;
    }
    if (graph.is_rebuilt()) Settle(graph, view);
  }

 private:
  /// Limits the propagation around a cycle of classes, where an interval could shrink for ever.
  static constexpr std::size_t kMostStepsInCycles = 10'000;

  /// Calls the fact's `make` on an e-node and joins the result into `root`. Returns whether that value has changed.
  bool Evaluate(Terms& graph, View& view, Id id, Id root) {
    if (++evaluations_ % 1024 == 0) CheckInterrupt();
    view.Clear();
    const LeanVector<ObjectRef> operands = graph.OperandsOf(id);
    for (std::size_t i = 0; i < std::min<std::size_t>(operands.size(), graph.nodes[id].arity); ++i) {
      view.Show(operands[i], graph.GivenTo(id)[i]);
    }
    return values_->Make(view.Show(graph.Term(id), id), root);
  }

  /// Joins the values of merged classes, and propagates the changes to a fixed point. Older e-nodes go first, since
  /// they tend to be the operands of newer ones.
  ///
  /// Each pending e-node carries the length of the chain of changes that led to it. Without a cycle, a chain is no
  /// longer than the number of changed classes. One that exceeds that by kMostStepsInCycles is cut off.
  void Settle(Terms& graph, View& view) {
    const bool was_interrupted = Exchange(is_interrupted_, true);
    LeanVector<Id> roots;
    for (std::size_t at = joined_; at < graph.merged.size(); ++at) {
      const Id other = graph.merged[at];
      const Id root = graph.Find(other);
      // The two values are usually equal. The users need another look only if either class has learnt something.
      const bool is_news = values_->Join(root, other);
      if (is_news || values_->Join(other, root) || was_interrupted) roots.push_back(root);
    }
    SortUnique(roots);
    LeanVector<Id> pending;          // A heap.
    PointerMap<std::size_t> chains;  // The chain length of each pending e-node.
    AddressSet<> changed;
    std::size_t changed_count = 0;
    const auto wake = [&](Id root, std::size_t chain) {
      changed_count += changed.Add(KeyFor(root)) ? 1 : 0;
      graph.Touch(root);
      graph.ForEachUse(root, [&](Id user) {
        graph.Touch(user);
        if (chains.Find(KeyFor(user)) != nullptr) return;
        chains[KeyFor(user)] = chain;
        PushHeap(pending, user, Ascending());
      });
    };
    for (const Id root : roots) wake(root, 0);
    while (!pending.empty()) {
      const Id id = PopHeap(pending, Ascending());
      const std::size_t chain = chains.Take(chains.Find(KeyFor(id))) + 1;
      if (chain <= changed_count + kMostStepsInCycles && Evaluate(graph, view, id, graph.Find(id)))
        wake(graph.Find(id), chain);
    }
    joined_ = graph.merged.size();
    is_interrupted_ = false;
  }

  Box<FactValues> values_;
  Id size_ = 0;             ///< How many e-nodes have been given a value.
  std::size_t joined_ = 0;  ///< How many entries of Classes::merged have been read.
  std::size_t evaluations_ = 0;
  bool is_updating_ = false;
  bool is_interrupted_ = false;  ///< An exception ended Settle, so some joins may not have been propagated.
};

}  // namespace reflir::detail::egraph
