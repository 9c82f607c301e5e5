// Deciding which of the nested graphs each expression goes in: the innermost that holds all its uses.
//
// One pass visits users before their operands, and places each operand in the lowest common ancestor of its users'
// graphs. In `If(c, fn() { Neg(Relu(a)) }, fn() { a })`, the Neg and the Relu go in the first branch. Both branches
// read `a`, so it goes in the outer graph.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <reflir/impl/tensor/onnx/export/old_forms.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/results.hpp>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

/// One ONNX graph, in the tree of nested graphs.
struct Scope {
  Scope* outer = nullptr;
  std::size_t depth = 0;
  std::vector<NamedResult> results{};
  /// The expressions that are written in this graph, each after its operands.
  std::vector<const ExprNode*> members{};
};

/// What the Layout knows about one expression.
struct Placed {
  /// The operands as ONNX sees them: the operator is left out, an If's branches are functions, and a let variable has
  /// its value as an operand. An absent operand is null.
  std::vector<Expr> operands{};
  /// Set for a call that is written as the node of an old opset that it came from.
  std::optional<OldForm> old_form{};
  Scope* scope = nullptr;
  /// For a function: its graph, and the expression that takes it.
  Scope* inner = nullptr;
  const ExprNode* owner = nullptr;
  /// For a call with several outputs: those that something reads.
  std::unordered_set<std::size_t> outputs_read{};
  bool all_outputs_read = false;
  bool finished = false;
};

class Layout {
 public:
  Layout(const Function& main, Opsets opsets) : opsets_(opsets) {
    Order(main.get());
    placed_[main.get()].scope = &scopes_.emplace_back();
    for (std::size_t i = order_.size(); i-- > 0;) PlaceOperands(*order_[i]);
    for (const ExprNode* expr : order_) placed_[expr].scope->members.push_back(expr);
  }

  /// Operands come before their users.
  [[nodiscard]] const std::vector<const ExprNode*>& order() const { return order_; }
  [[nodiscard]] bool contains(const ExprNode* expr) const { return placed_.contains(expr); }
  [[nodiscard]] const Placed& operator[](const ExprNode* expr) const { return placed_.at(expr); }

 private:
  /// Protobuf's parsers stop at 100 nested messages, and each graph takes three.
  static constexpr std::size_t kDeepest = 30;

  void Order(const ExprNode* root) {
    const auto enter = [&](const ExprNode* expr, auto push) {
      const auto [entry, is_new] = placed_.try_emplace(expr);
      if (!is_new && !entry->second.finished) throw ValueError("the value of a let depends on its own variable");
      if (!is_new) return false;
      entry->second.operands = OperandsOf(GetRef(expr), entry->second);
      for (const Expr& operand : entry->second.operands) {
        if (operand.defined()) push(operand.get());
      }
      return true;
    };
    DepthFirst(root, enter, [&](const ExprNode* expr) { placed_[order_.emplace_back(expr)].finished = true; });
  }

  std::vector<Expr> OperandsOf(const Expr& expr, Placed& placed) {
    placed.old_form = OldFormFinder::Find(expr, opsets_);
    if (placed.old_form) return placed.old_form->operands;
    if (const CallNode* call = expr.as<CallNode>()) return {call->args.begin(), call->args.end()};
    if (const TupleNode* tuple = expr.as<TupleNode>()) return {tuple->fields.begin(), tuple->fields.end()};
    if (const TupleGetItemNode* item = expr.as<TupleGetItemNode>()) return {item->tuple};
    if (const IfNode* choice = expr.as<IfNode>()) {
      return {choice->cond, MakeFunction({}, choice->true_branch), MakeFunction({}, choice->false_branch)};
    }
    if (const LetNode* let = expr.as<LetNode>()) {
      if (placed_.contains(let->var.get()) || !lets_.try_emplace(let->var.get(), let->value).second) {
        throw ValueError("the variable ", Quoted(let->var->name), " is bound more than once");
      }
      return {let->body};
    }
    if (const auto let = lets_.find(expr.get()); let != lets_.end()) return {let->second};
    const FunctionNode* function = expr.as<FunctionNode>();
    if (function == nullptr) return {};
    placed.inner = &scopes_.emplace_back(Scope{.results = NamedResults(GetRef(function))});
    std::vector<Expr> operands;
    operands.reserve(placed.inner->results.size() + function->unused.size());
    for (const NamedResult& result : placed.inner->results) operands.push_back(result.value);
    operands.insert(operands.end(), function->unused.begin(), function->unused.end());
    return operands;
  }

  /// Moves each operand of `expr` out to a graph that encloses this use. All the users of `expr` must have been placed.
  void PlaceOperands(const ExprNode& expr) {
    const Placed& user = placed_[&expr];
    Scope* scope = user.scope;
    if (user.inner != nullptr) {
      if (scope->depth > kDeepest) throw ValueError("ONNX cannot nest graphs more than ", kDeepest, " deep");
      user.inner->outer = scope;
      user.inner->depth = scope->depth + 1;
      scope = user.inner;
    }
    const TupleGetItemNode* item = Exactly<TupleGetItemNode>(expr);
    for (std::size_t i = 0; i < user.operands.size(); ++i) {
      if (!user.operands[i].defined()) continue;
      Placed& operand = placed_[user.operands[i].get()];
      operand.scope = operand.scope != nullptr ? Common(operand.scope, scope) : scope;
      operand.owner = &expr;
      if (item != nullptr) {
        operand.outputs_read.insert(item->index);
      } else if (user.inner == nullptr || i < user.inner->results.size()) {
        operand.all_outputs_read = true;
      }
    }
  }

  static Scope* Common(Scope* a, Scope* b) {
    while (a != b) {
      Scope*& deeper = a->depth > b->depth ? a : b;
      deeper = deeper->outer;
    }
    return a;
  }

  Opsets opsets_;
  std::deque<Scope> scopes_;
  std::unordered_map<const ExprNode*, Placed> placed_;
  std::unordered_map<const ExprNode*, Expr> lets_;
  std::vector<const ExprNode*> order_;
};

}  // namespace reflir::detail::onnx_export
