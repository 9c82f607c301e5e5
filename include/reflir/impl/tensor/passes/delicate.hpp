// Finding where a change in the last digit could change a result by much more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/ir/module.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/ir/operands.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::passes {

/// A value is *delicate* (sensitive to rounding) if it flows into an operator of kRoundingSensitive, such as Equal or
/// Floor, without passing through a matrix multiplication, whose result is inexact anyway. So is a value that flows
/// where this analysis does not follow it: into an opaque call, a loop, a variable or another function. In `Floor(x *
/// 0.1 * 10)` both multiplications are delicate, so a pass must not merge them. The analysis is one backward pass,
/// which runs on the first query.
class DelicateValues {
 public:
  /// `root` is a module, or the function "main" of one.
  explicit DelicateValues(ObjectRef root) : root_(std::move(root)) {}

  /// Whether a rewrite may change how this call rounds. The call is not a matrix multiplication. It may have been
  /// rebuilt since the analysis, so its operands are asked too: those of a delicate call are all delicate.
  bool AllowsRounding(const Call& call) {
    if (!is_searched_) Search();
    return !has_any_ || ToleratesRounding(call.get()) ||
           std::ranges::any_of(call->args, [&](const Expr& arg) { return ToleratesRounding(arg.get()); });
  }

 private:
  /// Whether the analysis saw the value, and found that it is not delicate.
  [[nodiscard]] bool ToleratesRounding(const ExprNode* value) {
    return value != nullptr && met_.Contains(value) && !delicate_.Contains(value);
  }

  void Search() {
    std::vector<const ExprNode*> order;
    const auto add = [&](const Function& function) {
      OperandsFirst(
          function.get(), [&](const ExprNode* expr) { return met_.Add(expr); },
          [&](const ExprNode* expr) { order.push_back(expr); });
    };
    if (const ModuleNode* module = root_.as<ModuleNode>()) {
      for (const auto& [name, function] : module->functions) {
        add(function);
        if (name != "main") Mark(function.get());
      }
    } else {
      add(Downcast<Function>(root_));
    }
    for (; !order.empty(); order.pop_back()) MarkOperands(GetRef(order.back()));
    is_searched_ = true;
  }

  void Mark(const ExprNode* value) {
    if (value != nullptr) delicate_.Add(value);
    has_any_ = true;
  }

  void MarkOperands(const Expr& value) {
    bool marks = has_any_ && delicate_.Contains(value.get());
    if (const LetNode* let = value.as<LetNode>()) Mark(let->value.get());
    if (const CallNode* call = value.as<CallNode>()) {
      const OpNode* op = call->op.as<OpNode>();
      if (op != nullptr && (IsAmong(op->name, kProducts) || IsAmong(op->name, "Shape Size"))) return;
      if (op != nullptr && !marks && IsAmong(op->name, "GridSample Resize")) {  // Only the coordinates are delicate.
        for (std::size_t i = 1; i < call->args.size(); ++i) Mark(call->args[i].get());
        return;
      }
      marks = marks || op == nullptr || IsAmong(op->name, kRoundingSensitive) || IsAmong(op->name, "Loop Opaque Scan");
    }
    if (marks) ForEachOperand(*value, [&](const ExprNode* operand) { Mark(operand); });
  }

  ObjectRef root_;
  AddressSet<> met_;
  AddressSet<> delicate_;
  bool is_searched_ = false;
  bool has_any_ = false;
};

}  // namespace reflir::detail::passes
