// Defines what <reflir/graph/subgraph.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/graph/subgraph.hpp>
#include <reflir/impl/tensor/model/parts.hpp>
#include <reflir/impl/tensor/model/step_copier.hpp>
#include <span>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API Function Subgraph::ToFunction() const {
  Array<Var> params;
  std::vector<Var> param_of(index_->values().size());
  for (const ReflectorNode& input : inputs_) {
    params.push_back(detail::ParamFor(*index_, input.position()));
    param_of[input.position()] = params.back();
  }
  Array<Expr> results;
  Array<String> names;
  for (const ReflectorNode& output : outputs_) {
    results.push_back(output.expr());
    names.push_back(output.name());
  }
  const auto cut = [&](const ObjectRef& node) -> ObjectRef {
    const auto [first, count] = index_->Find(node.get());
    return count == 1 ? param_of[first] : nullptr;
  };
  const Expr whole = results.size() == 1 ? results[0] : MakeTuple(results);
  const auto part = Downcast<Function>(detail::RewriteGraph(MakeFunction({}, whole, {.unused = captured_}), cut, {}));
  return MakeFunction(params, part->body, {.unused = part->unused, .attrs = {{"output_names", names}}});
}

REFLIR_TENSOR_API Module Subgraph::ToModule() const { return InferType(detail::WithCallees(ToFunction(), module_)); }

REFLIR_TENSOR_API Subgraph::Subgraph(Module module, std::shared_ptr<const detail::GraphIndex> index,
                                     const std::vector<bool>& chosen)
    : module_(std::move(module)), index_(std::move(index)) {
  std::vector<bool> inside = detail::WithAncestors(*index_, chosen);
  const std::vector<bool> after = detail::WithDescendants(*index_, chosen);
  for (std::size_t id = 0; id < inside.size(); ++id) inside[id] = inside[id] && after[id];
  captured_ = detail::OnlyCaptured(*index_, inside);
  std::vector<bool> read(inside.size());
  for (detail::ValueId id = 0; id < inside.size(); ++id) {
    if (!inside[id]) continue;
    nodes_.push_back({index_, id});
    const std::span<const detail::ValueId> operands = index_->InputsOf(index_->StepOf(id));
    std::vector<detail::ValueId> distinct(operands.begin(), operands.end());
    std::sort(distinct.begin(), distinct.end());
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    for (const detail::ValueId input : distinct) {
      read[input] = true;
      if (inside[input]) edges_.push_back({{index_, input}, nodes_.back()});
    }
  }
  for (detail::ValueId id = 0; id < inside.size(); ++id) {
    const bool is_input =
        inside[id] ? id < index_->num_params() : read[id] && !index_->StepOf(id).expr->IsInstance<ConstantNode>();
    if (is_input) inputs_.push_back({index_, id});
    if (!inside[id]) continue;
    const auto is_outside = [&](std::uint32_t user) { return !detail::AnyOf(inside, index_->steps()[user]); };
    const bool leaves =
        index_->values()[id].is_result || (!is_input && std::ranges::any_of(index_->UsersOf(id), is_outside));
    if (leaves || !read[id]) outputs_.push_back({index_, id});
  }
}

}  // namespace reflir
