// Finding where a change in the last digit could change a result by much more.
#pragma once

#include <optional>
#include <reflir/algo/walk.hpp>
#include <reflir/ir/detail/op_kinds.hpp>
#include <reflir/ir/expr.hpp>
#include <reflir/ir/op.hpp>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::passes {

/// The values that reach one of kMagnifying with no product on the way. They are looked for at the first question.
class DelicateValues {
 public:
  explicit DelicateValues(ObjectRef root) : root_(std::move(root)) {}

  bool Contains(const Expr& value) {
    if (!found_) Find(found_.emplace());
    return found_ && found_->contains(value.get());
  }

 private:
  void Find(std::unordered_set<const Object*>& found) const {
    std::vector<const Object*> order;
    PostOrderVisit(root_, [&](const ObjectRef& node) { order.push_back(node.get()); });
    for (; !order.empty(); order.pop_back()) {
      const Object* node = order.back();
      if (node->IsInstance<TupleGetItemNode>() && found.contains(node)) {
        found.insert(static_cast<const TupleGetItemNode*>(node)->tuple.get());
      }
      const auto* call = node->IsInstance<CallNode>() ? static_cast<const CallNode*>(node) : nullptr;
      const OpNode* op = call != nullptr ? call->op.as<OpNode>() : nullptr;
      if (op == nullptr || IsAmong(op->name, kProducts) || IsAmong(op->name, "Shape Size")) continue;
      if (!found.contains(node) && !IsAmong(op->name, kMagnifying)) continue;
      for (const Expr& arg : call->args) found.insert(arg.get());
    }
  }

  ObjectRef root_;
  std::optional<std::unordered_set<const Object*>> found_;
};

}  // namespace reflir::detail::passes
