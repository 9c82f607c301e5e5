// Defines what <reflir/transform/passes/duplicates.hpp> declares.
//
// This is global value numbering by hash-consing. The graph is rewritten bottom-up, and each pure call, tuple item and
// constant is looked up among those of its function that came before. Equal operands have been merged by then, so
// operands compare by identity.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/tensor/ir/declared_types.hpp>
#include <reflir/transform/passes/duplicates.hpp>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir {
namespace detail::passes {

/// The hash that agrees with IsSameValue.
inline std::uint64_t HashOfValue(const Expr& value) {
  if (const auto* item = Exactly<TupleGetItemNode>(*value)) return HashMix(HashAddress(item->tuple.get()), item->index);
  const auto* call = Exactly<CallNode>(*value);
  if (call == nullptr) return StructuralHash(value);
  std::uint64_t hash = HashMix(StructuralHash(AttrsOf(GetRef(call))), HashAddress(call->op.get()));
  for (const Any& operand : call->args.items()) hash = HashMix(hash, operand.hash());
  return hash;
}

/// Whether two values may be merged. `a` is a call, a tuple item or a constant.
inline bool IsSameValue(const Expr& a, const Expr& b) {
  if (const auto* item = Exactly<TupleGetItemNode>(*a)) {
    const auto* other = Exactly<TupleGetItemNode>(*b);
    return other != nullptr && item->tuple == other->tuple && item->index == other->index;
  }
  const auto* call = Exactly<CallNode>(*a);
  const auto* other = Exactly<CallNode>(*b);
  if (call == nullptr) return StructuralEqual(a, b);
  return other != nullptr && call->op == other->op && call->args == other->args &&
         call->num_outputs == other->num_outputs && StructuralEqual(AttrsOf(GetRef(call)), AttrsOf(GetRef(other)));
}

/// Finds the large constants that cannot have a duplicate. Most weights differ in their first, middle or last bytes,
/// and then need not be hashed whole.
class ConstantSamples {
 public:
  explicit ConstantSamples(const FunctionScopes& scopes) {
    for (const FunctionScopes::Scope& scope : scopes.all()) {
      for (const ExprNode* value : scope.values) {
        if (const std::optional<std::uint64_t> sample = SampleHash(*value)) ++counts_[*sample];
      }
    }
  }

  [[nodiscard]] bool IsUnique(const ExprNode& value) const {
    const std::optional<std::uint64_t> sample = SampleHash(value);
    return sample && counts_.contains(*sample) && counts_.at(*sample) == 1;
  }

 private:
  /// A hash of three short samples, or nothing unless the value is a large constant of numbers.
  static std::optional<std::uint64_t> SampleHash(const ExprNode& value) {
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

/// Values are merged only within one function, since a value that two subgraphs shared would belong to neither.
inline Function WithoutDuplicates(const Function& function) {
  const FunctionScopes scopes(function);
  const ConstantSamples samples(scopes);
  std::vector<std::pair<Expr, const FunctionNode*>> known;
  IdTable<> table;
  table.Reset(std::bit_ceil(2 * scopes.all()[0].values.size() + 16));
  const bool keeps_types = function->checked_type_.defined() && scopes.all().size() == 1 && !scopes.all()[0].has_let;
  known.reserve(scopes.all()[0].values.size());
  return RewriteExprs(function, [&](const Expr& original, const Expr& expr) {
    if (keeps_types && !expr.same_as(original) && expr->IsInstance<CallNode>()) {
      CarryType(original, expr);
      InferType(expr);
    }
    // An opaque call may give a sequence or a map. Two outputs that shared one would need an Identity, of a later
    // opset.
    if (OpaqueAttrsOf(expr.get()).defined()) return expr;
    const auto* call = Exactly<CallNode>(*expr);
    const bool may_merge = call != nullptr ? call->IsPure()
                                           : Exactly<TupleGetItemNode>(*expr) != nullptr ||
                                                 (expr->IsInstance<ConstantNode>() && !samples.IsUnique(*expr));
    if (!may_merge) return expr;
    const FunctionNode* scope = scopes.OwnerOf(original.get());
    const std::uint64_t hash = HashMix(HashOfValue(expr), HashAddress(scope));
    const auto is_same = [&](std::uint32_t id) {
      return known[id].second == scope && IsSameValue(expr, known[id].first);
    };
    if (const std::uint32_t* id = table.Find(hash, is_same)) return known[*id].first;
    table.MakeRoom();
    known.emplace_back(expr, scope);
    table.Add(hash, static_cast<std::uint32_t>(known.size() - 1));
    return expr;
  });
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass MergeDuplicates() {
  return detail::StandardPass("merge_duplicates", &detail::passes::WithoutDuplicates);
}

REFLIR_REGISTER_PASS("merge_duplicates", &MergeDuplicates);

}  // namespace reflir
