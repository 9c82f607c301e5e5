// Selecting a subset of a graph's values, as one flag for each value, and following dependencies from it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/impl/tensor/model/index.hpp>
#include <reflir/ir/parts.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Whether any value of the step is marked.
inline bool AnyOf(const std::vector<bool>& marks, const GraphIndex::Step& step) {
  const auto first = marks.begin() + step.values.first;
  return std::find(first, first + step.values.count, true) != first + step.values.count;
}

/// Marks the step's direct operands. Values that only its nested functions capture are not marked.
inline void MarkOperands(const GraphIndex& index, const GraphIndex::Step& step, std::vector<bool>& marks) {
  ForEachOperand(*step.expr, [&](const ExprNode* operand) {
    const auto [first, count] = index.Find(operand);
    if (count != 0) std::fill_n(marks.begin() + first, count, true);
  });
}

/// Returns the values among `inside` that are read there only by nested functions. A function that is built from
/// `inside` must list these in its `unused`, or they would belong to the nested functions (see FunctionScopes).
inline Array<Expr> OnlyCaptured(const GraphIndex& index, const std::vector<bool>& inside) {
  std::vector<bool> read(inside.size());
  std::vector<bool> operands(inside.size());
  for (ValueId id = 0, last_step = kNoValue; id < inside.size(); ++id) {
    if (!inside[id] || std::exchange(last_step, index.values()[id].step) == index.values()[id].step) continue;
    for (const ValueId input : index.InputsOf(index.StepOf(id))) read[input] = true;
    MarkOperands(index, index.StepOf(id), operands);
  }
  Array<Expr> captured;
  for (ValueId id = 0; id < inside.size(); ++id) {
    const ExprNode* expr = index.StepOf(id).expr;
    if (inside[id] && read[id] && !operands[id] && !expr->IsInstance<VarNode>()) captured.push_back(GetRef(expr));
  }
  return captured;
}

/// Adds to `marks` all that the marked values depend on.
inline std::vector<bool> WithAncestors(const GraphIndex& index, std::vector<bool> marks) {
  for (auto step = index.steps().rbegin(); step != index.steps().rend(); ++step) {
    if (!AnyOf(marks, *step)) continue;
    for (const ValueId input : index.InputsOf(*step)) marks[input] = true;
  }
  return marks;
}

inline std::vector<bool> NeededByResults(const GraphIndex& index) {
  std::vector<bool> results(index.values().size());
  for (const auto& result : index.results()) results[result.second] = true;
  return WithAncestors(index, std::move(results));
}

/// Adds to `marks` all that depends on the marked values.
inline std::vector<bool> WithDescendants(const GraphIndex& index, std::vector<bool> marks) {
  for (const GraphIndex::Step& step : index.steps()) {
    if (std::ranges::any_of(index.InputsOf(step), [&](ValueId input) -> bool { return marks[input]; })) {
      std::fill_n(marks.begin() + step.values.first, step.values.count, true);
    }
  }
  return marks;
}

}  // namespace reflir::detail
