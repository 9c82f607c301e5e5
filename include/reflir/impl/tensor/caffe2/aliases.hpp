// Blobs that Alias has given one storage, so that an operator which works in place on one changes them all.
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

class Aliases {
 public:
  /// An operator of our own. It gives its second input the elements of its first.
  static constexpr const char* kUpdate = "reflir.UpdateAlias";

  /// Follows each operator that changes a shared storage with an update of the other blobs.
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

  std::unordered_map<std::string, Group> groups_;
  Allowance allowance_ = ExpandedNodes();
};

}  // namespace reflir::detail::caffe2
