// When each tensor of a graph is written and last read, and which may be written over an input.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/impl/tensor/model/call_graph.hpp>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/impl/tensor/model/parts.hpp>
#include <vector>

namespace reflir::detail {

/// The live range of a tensor, from `first` to `last` inclusive. Time is measured in ValueIds: a step runs at the id of
/// its first value. The results of the graph live until the time after its last value.
struct Lifespan {
  ValueId value;
  ValueId first;
  ValueId last;
  /// The index of the Lifespan whose tensor this one overwrites in place, or kNoValue.
  std::uint32_t reuses = kNoValue;
  /// If this is not empty, the Lifespan is not a tensor but the *frame* of a step: the memory for the values inside the
  /// routines that the step runs. The branches of an If share one frame.
  std::span<const Routine::Site> sites{};
};

/// Returns the number of elements, or null unless the type is a tensor of known rank whose elements have a fixed width.
inline Dim CountOf(const Type& type) {
  const TensorTypeNode* tensor = type.as<TensorTypeNode>();
  if (tensor == nullptr || !tensor->ranked || tensor->dtype.is_void() || tensor->dtype.is_string()) return nullptr;
  Dim count = 1;
  for (const Dim& size : tensor->shape) count = count * size;
  return count;
}

inline Dim ByteCountOf(const Type& type) {
  const Dim count = CountOf(type);
  return count.defined() ? count * type.as<TensorTypeNode>()->dtype.bytes() : count;
}

/// Whether the step's only result may overwrite this input element by element, provided that nothing reads the input
/// later.
inline bool MayOverwrite(const GraphIndex& index, const GraphIndex::Step& step, ValueId input) {
  const auto* call = ExprAs<CallNode>(step.expr);
  const OpNode* op = call != nullptr && step.values.count == 1 ? call->op.as<OpNode>() : nullptr;
  const Type type = index.TypeOfValue(input);
  const auto* from = type.as<TensorTypeNode>();
  const auto* to = step.expr->checked_type_.as<TensorTypeNode>();
  if (op == nullptr || from == nullptr || to == nullptr || from->dtype.bytes() != to->dtype.bytes()) return false;
  const bool is_first = input == index.InputsOf(step)[0];
  if (IsAmong(op->name, kReshaping)) return is_first;
  // A kernel may sum many inputs in its result before it has read the later ones.
  const bool is_elementwise = (IsAmong(op->name, kElementwise) && (call->args.size() <= 2 || op->max_inputs <= 3)) ||
                              op->attrs.Get("elementwise") == Any(true) ||
                              (is_first && IsAmong(op->name, "BatchNormalization PRelu"));
  return is_elementwise && from->ranked && to->ranked && std::ranges::equal(from->shape, to->shape, &ProvablyEqual);
}

/// For each value, whether it needs no memory of the routine's own. That holds for the weights among the inputs of
/// "main". A callee reads its arguments and captured values where its caller keeps them, and writes its results there.
/// A loop's body has its own parameters and results, which the loop copies between iterations.
inline std::vector<bool> HeldElsewhere(const Routine& routine) {
  const GraphIndex& index = *routine.index;
  const bool is_main = routine.parent == nullptr;
  std::vector<bool> held = is_main ? FindWeights(index) : std::vector<bool>(index.values().size());
  std::fill(held.begin() + index.num_params(), held.end(), false);
  if (is_main) return held;
  const bool is_loop = routine.kind == Routine::Kind::kLoopBody;
  for (std::size_t id = is_loop ? routine.body.num_own_params() : 0; id < index.num_params(); ++id) held[id] = true;
  for (const auto& result : index.results()) held[result.second] = held[result.second] || !is_loop;
  return held;
}

/// A function that names a target runs in that target's memory, and gets no frame.
inline bool RunsOnTarget(const Routine& callee) {
  return !TextAttrOf(callee.index->function()->attrs, kTargetAttr).empty();
}

/// Returns the live ranges of the frames, and of the tensors that the results need, in the order of the steps.
/// Constants and values that are HeldElsewhere have none.
inline std::vector<Lifespan> Lifespans(const CallGraph& graph, const Routine& routine, bool in_place) {
  const GraphIndex& index = *routine.index;
  std::vector<ValueId> last(index.values().size());
  for (const auto& result : index.results()) last[result.second] = static_cast<ValueId>(last.size());
  const std::vector<bool> needed = NeededByResults(index);
  const auto is_tuple = [&](ValueId id) {
    return index.TypeOfValue(id)->IsInstance<TupleTypeNode>() && !index.StepOf(id).expr->IsInstance<CallNode>();
  };
  for (auto step = index.steps().rbegin(); step != index.steps().rend(); ++step) {
    if (!AnyOf(needed, *step)) continue;
    // A tuple has no memory of its own, so its fields live as long as it does.
    const ValueId until = is_tuple(step->values.first) ? last[step->values.first] : step->values.first;
    for (const ValueId input : index.InputsOf(*step)) last[input] = std::max(last[input], until);
  }
  const std::vector<bool> held = HeldElsewhere(routine);
  std::vector<Lifespan> spans;
  std::vector<std::uint32_t> span_of(last.size(), kNoValue);
  for (const GraphIndex::Step& step : index.steps()) {
    const auto [first, count] = step.values;
    const bool is_param = first < index.num_params();
    if (!AnyOf(needed, step) || step.expr->IsInstance<ConstantNode>() || is_tuple(first)) continue;
    const std::span<const Routine::Site> sites = routine.SitesOf(step);
    if (!sites.empty() && !RunsOnTarget(graph.routines()[sites[0].callee]))
      spans.push_back({first, first, first, kNoValue, sites});
    for (ValueId id = first; id < first + count; ++id) {
      if (held[id]) continue;
      span_of[id] = static_cast<std::uint32_t>(spans.size());
      spans.push_back({id, is_param ? 0 : first, std::max(last[id], first)});
    }
    for (const ValueId input : in_place && !held[first] ? index.InputsOf(step) : std::span<const ValueId>()) {
      if (last[input] != first || span_of[input] == kNoValue || !MayOverwrite(index, step, input)) continue;
      spans.back().reuses = span_of[input];
      break;
    }
  }
  return spans;
}

}  // namespace reflir::detail
