// Common subexpression elimination.
#pragma once

#include <cstdint>
#include <reflir/algo/hash.hpp>
#include <reflir/transform/pass.hpp>
#include <unordered_set>
#include <utility>

namespace reflir {
namespace detail::passes {

/// What decides a value. Equal operands have been merged already, so they compare by identity.
struct ValueKey {
  const FunctionNode* scope;
  Expr source{};
  Array<Expr> operands{};
  std::int32_t number = 0;
  ObjectRef content{};
  /// The first value that had this key.
  Expr value{};
  std::uint64_t hash = 0;

  bool operator==(const ValueKey& other) const {
    return hash == other.hash && scope == other.scope && source == other.source && operands == other.operands &&
           number == other.number && StructuralEqual(content, other.content);
  }
};

struct ValueKeyHash {
  std::size_t operator()(const ValueKey& key) const noexcept { return key.hash; }
};

/// Each function is on its own, since a value that two subgraphs shared would belong to neither.
inline Function WithoutDuplicates(const Function& function) {
  const FunctionScopes scopes(function);
  std::unordered_set<ValueKey, ValueKeyHash> known;
  const bool keeps_types = function->checked_type_.defined() && scopes.all().size() == 1 && !scopes.all()[0].has_let;
  known.reserve(scopes.all()[0].values.size());
  return RewriteExprs(function, [&](const Expr& original, const Expr& expr) {
    if (keeps_types && !expr.same_as(original) && expr->IsInstance<CallNode>()) {
      CarryType(original, expr);
      InferType(expr);
    }
    ValueKey key{.scope = scopes.OwnerOf(original.get()), .value = expr};
    if (const auto* call = Exactly<CallNode>(*expr); call != nullptr && IsPure(GetRef(call))) {
      key = {key.scope, call->op, call->args, call->num_outputs, AttrsOf(GetRef(call)), expr};
    } else if (const auto* item = Exactly<TupleGetItemNode>(*expr)) {
      key = {key.scope, item->tuple, {}, item->index, nullptr, expr};
    } else if (expr->IsInstance<ConstantNode>()) {
      key.content = expr;
    } else {
      return expr;
    }
    key.hash = HashMix(HashMix(StructuralHash(key.content), HashAddress(key.scope)), HashAddress(key.source.get()));
    key.hash = HashMix(key.hash, key.number);
    for (const Any& operand : key.operands.items()) key.hash = HashMix(key.hash, operand.hash());
    return known.insert(std::move(key)).first->value;
  });
}

}  // namespace detail::passes

/// Merges equal constants, and calls that are IsPure and have the same operator, attributes and arguments. The first
/// one stays, with its name.
[[nodiscard]] inline Pass MergeDuplicates() {
  return detail::StandardPass("merge_duplicates", &detail::passes::WithoutDuplicates);
}

REFLIR_REGISTER_PASS("merge_duplicates", &MergeDuplicates);

}  // namespace reflir
