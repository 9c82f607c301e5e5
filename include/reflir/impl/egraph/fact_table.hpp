// Keeping one fact of an e-graph up to date.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <queue>
#include <reflir/impl/egraph/fact_query.hpp>
#include <reflir/impl/egraph/view.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::egraph {

/// The values of one Fact, by class. They only ever say more, so it is sound to read them at any time.
class FactTable {
 public:
  explicit FactTable(std::unique_ptr<FactValues> values) : values_(std::move(values)) {}

  [[nodiscard]] const FactValues& values() const { return *values_; }
  [[nodiscard]] bool Has(Id root) const { return root < size_; }

  /// Until the graph is rebuilt, it only gives each new node a value.
  void Update(State& state, Terms& graph) {
    if (is_updating_) throw ValueError("a fact may depend on itself only at the operands of its node");
    const std::unique_ptr<bool, void (*)(bool*)> done(&(is_updating_ = true), [](bool* flag) { *flag = false; });
    View view(state, graph);
    while (size_ < graph.size()) {
      Evaluate(graph, view, size_, size_);
      ++size_;
    }
    if (graph.is_rebuilt()) Settle(graph, view);
  }

 private:
  /// Around a cycle an interval could shrink for ever.
  static constexpr std::size_t kMostStepsInCycles = 10'000;

  bool Evaluate(Terms& graph, View& view, Id id, Id root) {
    if (++evaluations_ % 1024 == 0) CheckInterrupt();
    view.Clear();
    const LeanVector<ObjectRef> operands = graph.OperandsOf(id);
    for (std::size_t i = 0; i < std::min<std::size_t>(operands.size(), graph.nodes[id].arity); ++i) {
      view.Show(operands[i], graph.GivenTo(id)[i]);
    }
    return values_->Make(view.Show(graph.Term(id), id), root);
  }

  /// Older nodes go first, since they tend to be operands. Each change is caused by a chain of others. Without a cycle,
  /// a chain has no more steps than there are classes that change.
  void Settle(Terms& graph, View& view) {
    const bool was_interrupted = Exchange(is_interrupted_, true);
    LeanVector<Id> roots;
    for (std::size_t at = joined_; at < graph.merged.size(); ++at) {
      const Id other = graph.merged[at];
      const Id root = graph.Find(other);
      // Mostly the two say the same.
      const bool is_news = values_->Join(root, other);
      if (is_news || values_->Join(other, root) || was_interrupted) roots.push_back(root);
    }
    std::ranges::sort(roots);
    roots.erase(std::unique(roots.begin(), roots.end()), roots.end());
    std::priority_queue<Id, std::vector<Id>, std::greater<>> pending;
    std::unordered_map<Id, std::size_t> chains;  // Of the pending nodes.
    std::unordered_set<Id> changed;
    const auto wake = [&](Id root, std::size_t chain) {
      changed.insert(root);
      graph.Touch(root);
      graph.ForEachUse(root, [&](Id user) {
        graph.Touch(user);
        if (chains.try_emplace(user, chain).second) pending.push(user);
      });
    };
    for (const Id root : roots) wake(root, 0);
    while (!pending.empty()) {
      const Id id = pending.top();
      pending.pop();
      const std::size_t chain = chains.extract(id).mapped() + 1;
      if (chain <= changed.size() + kMostStepsInCycles && Evaluate(graph, view, id, graph.Find(id)))
        wake(graph.Find(id), chain);
    }
    joined_ = graph.merged.size();
    is_interrupted_ = false;
  }

  std::unique_ptr<FactValues> values_;
  Id size_ = 0;
  std::size_t joined_ = 0;
  std::size_t evaluations_ = 0;
  bool is_updating_ = false;
  bool is_interrupted_ = false;
};

}  // namespace reflir::detail::egraph
