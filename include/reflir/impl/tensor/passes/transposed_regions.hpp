// Removing the transposes around a region of elementwise operators.
//
//     t = Transpose(x);  y = Transpose(t * Sigmoid(t))     becomes     y = x * Sigmoid(x)
//
// if the two permutations are inverses. Here the region is the Sigmoid and the Mul. A rewrite rule cannot do this,
// because it cannot tell that all the users of a value lie in the region.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/analysis/users.hpp>
#include <reflir/impl/tensor/passes/simplify_rewrites.hpp>
#include <reflir/transform/passes/reshapes.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail::passes {

inline bool IsOneNumber(const Expr& value) {
  return !value.defined() || (ShapeOf(value) != nullptr && std::ranges::all_of(*ShapeOf(value), &IsOne));
}

inline Ints Inverse(const Ints& order) {
  Ints back(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) back[order[i]] = static_cast<std::int64_t>(i);
  return back;
}

/// A region ends in a Transpose, and nothing else reads its values. Its inputs must be Transposes by the inverse
/// permutation, single numbers, or constant vectors that only it reads, which transpose without moving their data.
class TransposedRegions {
 public:
  explicit TransposedRegions(Function function) : function_(std::move(function)) {}

  Function Run() {
    std::optional<Users> users;
    PostOrderVisit(function_, [&](const ObjectRef& node) {
      const CallNode* call = node.as<CallNode>();
      if (call == nullptr || !AsCallOf(GetRef(call), "Transpose") || !IsElementwise(call->args[0])) return;
      Choose(GetRef(call), users ? *users : users.emplace(function_));
    });
    if (orders_.empty()) return function_;
    return RewriteExprs(function_, [&](const Expr& original, const Expr& expr) -> Expr {
      const auto found = orders_.find(original.get());
      if (found == orders_.end()) return expr;
      if (original->IsInstance<ConstantNode>()) return Transposed(Downcast<Constant>(expr), found->second);
      Array<Expr> args = Downcast<Call>(expr)->args;
      if (!IsElementwise(original)) return args[0];
      for (std::size_t i = 0; i < args.size(); ++i) {
        const Expr before = Downcast<Call>(original)->args[i];
        if (!IsOneNumber(before) && !orders_.contains(before.get())) args.Set(i, Downcast<Call>(args[i])->args[0]);
      }
      return CallLike(Downcast<Call>(expr), args);
    });
  }

 private:
  static bool IsElementwise(const Expr& value) {
    const CallNode* call = value.as<CallNode>();
    return call != nullptr && call->op.as<OpNode>() != nullptr && IsAmong(call->op.as<OpNode>()->name, kElementwise);
  }

  static Constant Transposed(const Constant& vector, const Ints& order) {
    Ints shape = vector->data->shape();
    shape.insert(shape.begin(), order.size() - shape.size(), 1);
    Ints moved;
    for (const std::int64_t axis : order) moved.push_back(shape[axis]);
    return MakeConstant(vector->data.Reshaped(moved), {.kvs = vector->kvs});
  }

  /// Grows a region backwards from `end`, and records it if it is valid. A value joins only when all its users have, so
  /// no two regions share a value. `awaited` counts the uses of each value that have not been reached yet.
  void Choose(const Call& end, const Users& users) {
    const Ints order = OrderOf(end);
    if (order.empty() || IsOneNumber(end)) return;
    const Ints back = Inverse(order);
    std::unordered_map<const ExprNode*, std::size_t> awaited;
    std::vector<Expr> members{end};
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (!members[i]->IsInstance<CallNode>()) continue;
      for (const Expr& arg : Downcast<Call>(members[i])->args) {
        if (IsOneNumber(arg)) continue;
        if (AsCallOf(arg, "Transpose") && !orders_.contains(arg.get()) && OrderOf(Downcast<Call>(arg)) == back)
          continue;
        const bool is_vector = arg->IsInstance<ConstantNode>() && ShapeOf(arg) != nullptr &&
                               std::ranges::count_if(*ShapeOf(arg), &IsOne) + 1 == RankOf(arg);
        if (!is_vector && (!IsElementwise(arg) || RankOf(arg) != std::ssize(order))) return;
        const auto entry = awaited.try_emplace(arg.get(), UseCount(arg, users)).first;
        if (--entry->second != 0) continue;
        awaited.erase(entry);
        members.push_back(arg);
      }
    }
    if (!awaited.empty()) return;
    for (const Expr& member : members) orders_.emplace(member.get(), order);
  }

  std::size_t UseCount(const Expr& value, const Users& users) {
    std::size_t& count = counts_[value.get()];
    return count != 0 ? count : count = users.UseCount(value);
  }

  Function function_;
  std::unordered_map<const ExprNode*, std::size_t> counts_;
  /// For each member of a region, and for the Transpose that ends it, the permutation of that Transpose.
  std::unordered_map<const ExprNode*, Ints> orders_;
};

}  // namespace reflir::detail::passes
