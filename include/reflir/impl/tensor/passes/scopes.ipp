// Defines what <reflir/transform/scopes.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/transform/scopes.hpp>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API FunctionScopes::FunctionScopes(const Function& function) {
  std::vector<std::pair<const FunctionNode*, std::size_t>> pending{{function.get(), 0}};
  while (!pending.empty()) {
    const auto [next, depth] = pending.back();
    pending.pop_back();
    for (; path_.size() > depth; path_.pop_back()) open_[path_.back()] = false;
    Fill(next);
    for (const ExprNode* value : scopes_.back().values) {
      if (value->IsInstance<FunctionNode>()) pending.emplace_back(static_cast<const FunctionNode*>(value), depth + 1);
    }
  }
}

REFLIR_TENSOR_API const FunctionNode* FunctionScopes::OwnerOf(const Object* value) const {
  if (outermost_.Contains(value)) return scopes_[0].function;
  const std::uint32_t* index = owners_.Find(value);
  return index != nullptr ? scopes_[*index - 1].function : nullptr;
}

REFLIR_TENSOR_API void FunctionScopes::Fill(const FunctionNode* function) {
  path_.push_back(scopes_.size());
  open_.push_back(true);
  Scope& scope = scopes_.emplace_back(Scope{function});
  const auto add = [&](const ExprNode* value) {
    if (value->IsInstance<OpNode>()) return;
    if (scopes_.size() == 1) {
      if (outermost_.Add(value)) scope.values.push_back(value);
      return;
    }
    if (outermost_.Contains(value)) return scopes_[0].captured.push_back(value);
    std::uint32_t& owner = owners_[value];
    if (owner == 0) {
      owner = static_cast<std::uint32_t>(scopes_.size());
      scope.values.push_back(value);
    } else if (owner != scopes_.size() && open_[owner - 1]) {
      scopes_[owner - 1].captured.push_back(value);
    }
  };
  ForEachOperand(*function, add);
  for (std::size_t i = 0; i < scope.values.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    const ExprNode* value = scope.values[i];
    scope.has_let = scope.has_let || value->IsInstance<LetNode>();
    if (!value->IsInstance<FunctionNode>()) ForEachOperand(*value, add);
  }
}

}  // namespace reflir
