// All that an e-graph holds, and keeping its facts up to date.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <queue>
#include <reflir/impl/egraph/fact_query.hpp>
#include <reflir/impl/egraph/members.hpp>
#include <reflir/impl/egraph/view.hpp>
#include <reflir/impl/node/lean_vector.hpp>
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
  static constexpr std::uint8_t kMostChanges = 64;

  bool Evaluate(Terms& graph, View& view, Id id, Id root) {
    if (id % 1024 == 0) CheckInterrupt();
    view.Clear();
    view.scope = graph.nodes[id].scope;
    const LeanVector<ObjectRef> operands = graph.OperandsOf(id);
    for (std::size_t i = 0; i < std::min<std::size_t>(operands.size(), graph.nodes[id].arity); ++i) {
      view.Show(operands[i], graph.SlotsOf(id)[i].given);
    }
    return values_->Make(view.Show(graph.Term(id), id), root);
  }

  /// Older nodes go first, since they tend to be operands.
  void Settle(Terms& graph, View& view) {
    LeanVector<Id> roots;
    for (std::size_t at = joined_; at < graph.merged.size(); ++at) {
      roots.push_back(graph.Find(graph.merged[at]));
      values_->Join(roots.back(), graph.merged[at]);
    }
    if (roots.empty()) return;
    std::ranges::sort(roots);
    std::priority_queue<Id, std::vector<Id>, std::greater<>> pending;
    LeanVector<bool> is_pending(size_);
    LeanVector<std::uint8_t> changes(size_);
    const auto wake = [&](Id user) {
      if (!is_pending[user]) is_pending[user] = true, pending.push(user);
    };
    std::for_each(roots.begin(), std::unique(roots.begin(), roots.end()),
                  [&](Id root) { graph.ForEachUse(root, wake); });
    while (!pending.empty()) {
      const Id id = pending.top();
      const Id root = graph.Find(id);
      pending.pop();
      is_pending[id] = false;
      if (changes[root] == kMostChanges || !Evaluate(graph, view, id, root)) continue;
      ++changes[root];
      graph.ForEachUse(root, wake);
    }
    joined_ = graph.merged.size();
  }

  std::unique_ptr<FactValues> values_;
  Id size_ = 0;
  std::size_t joined_ = 0;
  bool is_updating_ = false;
};

struct State {
  explicit State(bool explains) : graph(explains) {}

  Terms graph;
  Members members;
  /// Each with what defines its Fact.
  LeanVector<std::pair<const void*, std::unique_ptr<FactTable>>> facts;
  std::atomic<bool> is_busy = false;

  void Answer(const FactQuery& query, Id id) {
    auto known = std::ranges::find(facts, query.key, [](const auto& entry) { return entry.first; });
    const bool is_new = known == facts.end();
    if (is_new) {
      known =
          &facts.push_back({query.key, std::make_unique<FactTable>(std::unique_ptr<FactValues>(query.new_values()))});
    }
    FactTable& table = *known->second;
    if (is_new || !table.Has(graph.Find(id))) table.Update(*this, graph);
    query.read(table.values(), graph.Find(id));
  }

  void UpdateFacts() {
    graph.Rebuild();
    for (std::size_t i = 0; i < facts.size(); ++i)
      facts[i].second->Update(*this, graph);  // NOLINT(modernize-loop-convert)
  }
};

}  // namespace reflir::detail::egraph
