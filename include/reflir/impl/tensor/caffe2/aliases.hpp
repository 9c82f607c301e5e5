// Making explicit the writes through Caffe2's Alias, which gives two blobs one storage. See convert.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <reflir/impl/tensor/caffe2/net.hpp>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail::caffe2 {

/// An operator that works in place on a blob also changes the blob's aliases, which renaming alone would miss. This
/// class tracks the groups of blobs that share a storage, and inserts an update for each other member of the group:
///
///     Alias(a) -> b    `a` and `b` form a group.
///     Relu(a) -> a     This works in place, so UpdateAlias(a, b) -> b is inserted after it.
///     Relu(c) -> b     This does not read `b`, so `b` gets a storage of its own and leaves the group.
class Aliases {
 public:
  /// The type of the inserted operator, which Caffe2 does not have. It gives its second input the elements of its
  /// first.
  static constexpr const char* kUpdate = "reflir.UpdateAlias";

  /// Inserts the updates into `ops`. The groups carry over from one call to the next, as from the init net to the
  /// predict net.
  void AddUpdates(std::vector<Operator>& ops) {
    if (groups_.empty() && std::ranges::none_of(ops, [](const Operator& op) { return op.type == "Alias"; })) return;
    std::vector<Operator> all;
    for (Operator& op : ops) {
      std::vector<Operator> updates = Follow(op);
      all.push_back(std::move(op));
      for (Operator& update : updates) all.push_back(std::move(update));
    }
    ops = std::move(all);
  }

 private:
  using Group = std::shared_ptr<std::set<std::string>>;

  /// Applies the effect of `op` to the groups, and returns the updates that must follow it.
  std::vector<Operator> Follow(const Operator& op) {
    std::vector<Operator> updates;
    const bool joins = op.type == "Alias" && op.inputs.size() == 1 && op.outputs.size() == 1;
    const std::set<std::string> read(op.inputs.begin(), op.inputs.end());
    for (const std::string& name : op.outputs) {
      const auto group = groups_.find(name);
      if (group == groups_.end()) continue;
      if (!read.contains(name)) {
        group->second->erase(name);
        groups_.erase(group);
        continue;
      }
      for (const std::string& other : *group->second) {
        if (other == name || joins) continue;
        allowance_.Spend(1);
        Operator& update = updates.emplace_back();
        update.type = kUpdate;
        update.inputs = {name, other};
        update.outputs = {other};
        update.line = op.line;
      }
    }
    if (joins) {
      Group& group = groups_[op.inputs[0]];
      if (!group) group = std::make_shared<std::set<std::string>>();
      group->insert({op.inputs[0], op.outputs[0]});
      groups_[op.outputs[0]] = group;
    }
    return updates;
  }

  std::unordered_map<std::string, Group> groups_;  ///< The group of each blob that has one.
  Allowance allowance_ = ExpandedNodes();          ///< Bounds the number of updates, which can be quadratic.
};

}  // namespace reflir::detail::caffe2
