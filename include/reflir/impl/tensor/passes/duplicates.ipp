// Defines what <reflir/transform/passes/duplicates.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ir/declared_types.hpp>
#include <reflir/transform/passes/duplicates.hpp>
#include <string_view>
#include <unordered_map>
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

/// Most weights differ in their first, middle or last bytes, and then need not be read whole.
class Lookalikes {
 public:
  explicit Lookalikes(const FunctionScopes& scopes) {
    for (const FunctionScopes::Scope& scope : scopes.all()) {
      for (const ExprNode* value : scope.values) {
        if (const std::optional<std::uint64_t> glance = Glance(*value)) ++counts_[*glance];
      }
    }
  }

  [[nodiscard]] bool IsUnique(const ExprNode& value) const {
    const std::optional<std::uint64_t> glance = Glance(value);
    return glance && counts_.contains(*glance) && counts_.at(*glance) == 1;
  }

 private:
  /// Nothing unless it is a large constant of numbers.
  static std::optional<std::uint64_t> Glance(const ExprNode& value) {
    constexpr std::size_t kWindow = 256;
    const ConstantNode* constant = Exactly<ConstantNode>(value);
    if (constant == nullptr || constant->data->dtype().is_string() || constant->data->nbytes() < 4 * kWindow)
      return std::nullopt;
    const std::string_view bytes = constant->data->bytes();
    std::uint64_t hash = bytes.size();
    for (const std::size_t start : {std::size_t{0}, bytes.size() / 2, bytes.size() - kWindow}) {
      hash = HashMix(hash, HashBytes(bytes.substr(start, kWindow)));
    }
    return hash;
  }

  std::unordered_map<std::uint64_t, std::size_t> counts_;
};

/// Each function is on its own, since a value that two subgraphs shared would belong to neither.
inline Function WithoutDuplicates(const Function& function) {
  const FunctionScopes scopes(function);
  const Lookalikes lookalikes(scopes);
  std::unordered_set<ValueKey, ValueKeyHash> known;
  const bool keeps_types = function->checked_type_.defined() && scopes.all().size() == 1 && !scopes.all()[0].has_let;
  known.reserve(scopes.all()[0].values.size());
  return RewriteExprs(function, [&](const Expr& original, const Expr& expr) {
    if (keeps_types && !expr.same_as(original) && expr->IsInstance<CallNode>()) {
      CarryType(original, expr);
      InferType(expr);
    }
    ValueKey key{.scope = scopes.OwnerOf(original.get()), .value = expr};
    // An opaque call may give a sequence or a map. Two outputs that shared one would need an Identity, of a later
    // opset.
    if (OpaqueAttrsOf(expr.get()).defined()) return expr;
    if (const auto* call = Exactly<CallNode>(*expr); call != nullptr && IsPure(GetRef(call))) {
      key = {key.scope, call->op, call->args, call->num_outputs, AttrsOf(GetRef(call)), expr};
    } else if (const auto* item = Exactly<TupleGetItemNode>(*expr)) {
      key = {key.scope, item->tuple, {}, item->index, nullptr, expr};
    } else if (expr->IsInstance<ConstantNode>() && !lookalikes.IsUnique(*expr)) {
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

REFLIR_TENSOR_API Pass MergeDuplicates() {
  return detail::StandardPass("merge_duplicates", &detail::passes::WithoutDuplicates);
}

REFLIR_REGISTER_PASS("merge_duplicates", &MergeDuplicates);

}  // namespace reflir
