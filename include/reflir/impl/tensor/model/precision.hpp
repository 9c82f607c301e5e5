// Deciding which calls of a module can compute in float16.
//
// Three facts are found for each float32 value, by dataflow analysis over the module's CallGraph:
//
//   - *exact*, backwards. A rounding error in the value could change a dimension, an index or a comparison.
//   - *huge*, forwards. It may hold a number from a constant that overflows float16, as an attention mask does.
//   - *wide*, forwards. An operator such as Exp or ReduceSum made it, so it needs the range of float32.
//
// A matrix multiplication (kProducts: MatMul, Conv and the like) computes in float16 unless an input is huge. A
// *follower* (Add, Relu and the like) does unless an input is huge or wide, or its result is exact. Every other call
// stays float32.
//
//     a = MatMul(x, w)    float16
//     b = Relu(a)         float16
//     c = Exp(b)          float32, so c is wide
//     d = Add(c, b)       float32, since c is wide
//     e = MatMul(d, w)    float16
//
// Facts only ever become true, so the sweeps over the routines reach a fixed point.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/convert.hpp>
#include <reflir/impl/tensor/model/call_graph.hpp>
#include <reflir/ir/warnings.hpp>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail {

inline constexpr DataType kFloat16 = DataType::Float(16);

/// The name of the operator that the step calls, or "?".
inline std::string_view OpOf(const GraphIndex::Step& step) {
  const auto* call = ExprAs<CallNode>(step.expr);
  return call != nullptr && call->op.as<OpNode>() != nullptr ? call->op.as<OpNode>()->name.view() : "?";
}

inline bool IsFloat32(const GraphIndex& index, ValueId id) {
  const Type type = index.TypeOfValue(id);
  return type.as<TensorTypeNode>() != nullptr && type.as<TensorTypeNode>()->dtype == kernels::kFloat32;
}

/// The inputs that have the dtype of the result. The scales of a Resize are always float32.
inline std::span<const ValueId> DataInputsOf(const GraphIndex& index, const GraphIndex::Step& step) {
  return OpOf(step) == "Resize" ? index.InputsOf(step).first(1) : index.InputsOf(step);
}

class Precisions {
 public:
  /// `keep` has the names of the values and the operators that stay float32.
  Precisions(const CallGraph& graph, const std::set<std::string_view>& keep) : graph_(&graph), keep_(&keep) {
    for (const Routine& routine : graph.routines())
      facts_.push_back({std::vector<ValueFacts>(routine.index->values().size())});
    MarkKeptBodies();
    for (const Direction direction : {Direction::kBackwards, Direction::kForwards}) {
      do {
        changed_ = false;
        ++round_;
        for (std::size_t routine = 0; routine < facts_.size(); ++routine) Sweep(routine, direction, 0);
      } while (changed_ && (facts_.size() > 1 || !graph.routines()[0].sites.empty()));
    }
  }

  /// Whether the value is computed in float16.
  [[nodiscard]] bool IsHalf(std::size_t routine, ValueId id) const {
    return facts_[routine].values[id].may_be_half && !facts_[routine].values[id].wide;
  }

  /// Whether some call, in any routine, reads this weight as float32.
  [[nodiscard]] bool IsReadWide(const NDArray& weight) const { return weights_.at(weight.get()).is_read_wide; }

 private:
  using Step = GraphIndex::Step;
  enum class Direction : bool { kBackwards, kForwards };

  static constexpr std::string_view kFollowers =
      "Abs Add AveragePool BatchNormalization Celu Clip Concat DepthToSpace Div Dropout Elu Erf Expand Flatten Gather "
      "GatherElements GatherND Gelu GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish Identity LeakyRelu Max "
      "MaxPool Mean Min Mish Mul Neg PRelu Pad Relu Reshape Resize Selu Sigmoid Slice Softsign SpaceToDepth Split "
      "Squeeze Sub Sum Swish Tanh Tile Transpose Trilu Unsqueeze Where";
  /// Operators whose results are small whatever they read.
  static constexpr std::string_view kBounded = "Attention Cos Erf HardSigmoid Sigmoid Sign Sin Softmax Softsign Tanh";
  static constexpr float kLeastNormal = 0x1p-14F;
  /// A callee is swept from its site, so that facts cross a chain of parts in one round. A deeper one waits for its
  /// place in the round, which keeps the stack small.
  static constexpr std::size_t kDeepestSweep = 64;

  struct ValueFacts {
    bool exact = false;
    bool huge = false;
    bool wide = false;
    /// The call that makes the value computes in float16, given the facts so far.
    bool may_be_half = false;
  };

  struct RoutineFacts {
    std::vector<ValueFacts> values;
    /// The routine is a body of a call that `keep` names.
    bool is_kept = false;
    std::size_t swept_in_round = 0;
  };

  struct Weight {
    /// The largest finite magnitude, and the least that is not 0.
    float largest = 0;
    float least = 1;
    bool is_read_wide = false;
    bool has_warned = false;
  };

  [[nodiscard]] const Routine& RoutineAt(std::size_t routine) const { return graph_->routines()[routine]; }

  /// Facts also pass through a tuple.
  static bool HoldsFloat32(const GraphIndex& index, ValueId id) {
    return IsFloat32(index, id) || index.TypeOfValue(id)->IsInstance<TupleTypeNode>();
  }

  void Raise(bool& fact, bool holds = true) {
    if (holds && !fact) fact = changed_ = true;
  }

  [[nodiscard]] bool IsKept(const GraphIndex& index, const Step& step) const {
    for (ValueId i = 0; i < step.values.count; ++i) {
      if (keep_->contains(index.values()[step.values.first + i].name)) return true;
    }
    return keep_->contains(OpOf(step));
  }

  /// One pass is enough, because a body comes after the routine that holds it.
  void MarkKeptBodies() {
    for (std::size_t routine = 0; routine < facts_.size(); ++routine) {
      const GraphIndex& index = *RoutineAt(routine).index;
      for (const Routine::Site& site : RoutineAt(routine).sites) {
        if (RoutineAt(site.callee).kind != Routine::Kind::kFunction)
          facts_[site.callee].is_kept = facts_[routine].is_kept || IsKept(index, index.steps()[site.step]);
      }
    }
  }

  void Sweep(std::size_t routine, Direction direction, std::size_t depth) {
    if (depth > kDeepestSweep || std::exchange(facts_[routine].swept_in_round, round_) == round_) return;
    const GraphIndex& index = *RoutineAt(routine).index;
    for (std::size_t i = 0; i < index.steps().size(); ++i) {
      const bool is_forwards = direction == Direction::kForwards;
      const Step& step = index.steps()[is_forwards ? i : index.steps().size() - 1 - i];
      const std::span<const Routine::Site> sites = RoutineAt(routine).SitesOf(step);
      if (sites.empty()) is_forwards ? Decide(routine, step) : MarkExact(routine, step);
      for (const Routine::Site& site : sites)
        is_forwards ? FlowForwards(routine, site, depth) : FlowBackwards(routine, site, depth);
    }
    for (const auto& result : index.results()) NoteReadWide(index, result.second);
  }

  /// Calls `link(result, output)` with the facts of each result of the callee, and of the caller's value that gets it.
  template <class Link>
  void ForEachResult(std::size_t routine, const Routine::Site& site, Link link) {
    const Step& step = RoutineAt(routine).index->steps()[site.step];
    const auto& results = RoutineAt(site.callee).index->results();
    const std::size_t skipped = OpOf(step) == "Loop" ? 1 : 0;  // The first result of its body is the condition.
    for (std::size_t i = skipped; i < results.size(); ++i) {
      const std::size_t output = std::min<std::size_t>(i - skipped, step.values.count - 1);
      link(facts_[site.callee].values[results[i].second], facts_[routine].values[step.values.first + output]);
    }
  }

  /// The parameters that get the results of the previous iteration. There are none unless the callee is a loop's body.
  std::span<ValueFacts> CarriedParams(std::size_t callee) {
    const bool is_loop = RoutineAt(callee).kind == Routine::Kind::kLoopBody;
    return std::span(facts_[callee].values).first(is_loop ? RoutineAt(callee).body.num_own_params() : 0);
  }

  void FlowBackwards(std::size_t routine, const Routine::Site& site, std::size_t depth) {
    const bool carries_exact = std::ranges::any_of(CarriedParams(site.callee), &ValueFacts::exact);
    ForEachResult(routine, site,
                  [&](ValueFacts& result, ValueFacts& output) { Raise(result.exact, output.exact || carries_exact); });
    Sweep(site.callee, Direction::kBackwards, depth + 1);
    for (std::size_t i = 0; i < site.args.size(); ++i) {
      if (site.args[i] != kNoValue)
        Raise(facts_[routine].values[site.args[i]].exact, facts_[site.callee].values[i].exact);
    }
  }

  void FlowForwards(std::size_t routine, const Routine::Site& site, std::size_t depth) {
    for (std::size_t i = 0; i < site.args.size(); ++i) {
      if (site.args[i] == kNoValue) continue;
      Raise(facts_[site.callee].values[i].huge, facts_[routine].values[site.args[i]].huge);
      Raise(facts_[site.callee].values[i].wide, facts_[routine].values[site.args[i]].wide);
      NoteReadWide(*RoutineAt(routine).index, site.args[i]);
    }
    // A loop may add up its carried values, as a reduction does.
    const std::span<ValueFacts> carried = CarriedParams(site.callee);
    for (ValueFacts& param : carried) Raise(param.wide);
    Sweep(site.callee, Direction::kForwards, depth + 1);
    bool carries_huge = std::ranges::any_of(carried, &ValueFacts::huge);
    ForEachResult(routine, site, [&](ValueFacts& result, ValueFacts& output) {
      Raise(output.huge, result.huge || carries_huge);
      Raise(output.wide, result.wide || !carried.empty());
      carries_huge = carries_huge || (result.huge && !carried.empty());
    });
    for (ValueFacts& param : carried) Raise(param.huge, carries_huge);
  }

  void MarkExact(std::size_t routine, const Step& step) {
    const GraphIndex& index = *RoutineAt(routine).index;
    std::vector<ValueFacts>& values = facts_[routine].values;
    const std::span<const ValueId> inputs = index.InputsOf(step);
    const bool passes_on =
        HoldsFloat32(index, step.values.first) && IsExact(routine, step) && !IsAmong(OpOf(step), kProducts);
    const bool all = passes_on || IsAmong(OpOf(step), kRoundingSensitive);
    for (const ValueId id : all ? inputs : inputs.subspan(DataInputsOf(index, step).size())) Raise(values[id].exact);
    // What is added before a softmax is likely a mask, with numbers that only float32 has. The addition may be in
    // another routine.
    if (IsAmong(OpOf(step), "LogSoftmax Softmax"))
      Raise(values[inputs[0]].exact, IsAmong(OpOf(index.StepOf(inputs[0])), "? Add If Sub Sum Where"));
  }

  [[nodiscard]] bool IsExact(std::size_t routine, const Step& step) const {
    return std::ranges::any_of(std::span(facts_[routine].values).subspan(step.values.first, step.values.count),
                               &ValueFacts::exact);
  }

  /// Null unless the value is a constant of float32.
  Weight* WeightOf(const GraphIndex& index, ValueId id) {
    const auto* constant = ExprAs<ConstantNode>(index.StepOf(id).expr);
    if (constant == nullptr || !IsFloat32(index, id)) return nullptr;
    const auto [entry, is_new] = weights_.try_emplace(constant->data.get());
    Weight& weight = entry->second;
    for (const float value : is_new ? constant->data->values<float>() : std::span<const float>()) {
      if (!IsFinite(value) || value == 0) continue;
      weight.largest = std::max(weight.largest, std::abs(value));
      weight.least = std::min(weight.least, std::abs(value));
    }
    return &weight;
  }

  void NoteReadWide(const GraphIndex& index, ValueId id) {
    if (Weight* weight = WeightOf(index, id)) weight->is_read_wide = true;
  }

  /// False for a huge value, and for a constant whose largest number would lose digits, as an epsilon does. In a
  /// divisor the least number must keep its digits too.
  bool Fits(std::size_t routine, ValueId id, bool divides) {
    const GraphIndex& index = *RoutineAt(routine).index;
    const bool is_huge = facts_[routine].values[id].huge;
    Weight* weight = WeightOf(index, id);
    if (weight == nullptr) return !is_huge;
    if (is_huge && !std::exchange(weight->has_warned, true))
      Warn("the weight ", Quoted(index.values()[id].name), " holds ", FormatFloat(weight->largest, true),
           ", which overflows float16, so it stays float32");
    return !is_huge && (weight->largest == 0 || (divides ? weight->least : weight->largest) >= kLeastNormal);
  }

  bool RunsInHalf(std::size_t routine, const Step& step) {
    const GraphIndex& index = *RoutineAt(routine).index;
    const std::string_view op = OpOf(step);
    const bool is_product = IsAmong(op, kProducts);
    const bool follows = IsAmong(op, kFollowers) && !IsExact(routine, step);
    if (!IsFloat32(index, step.values.first) || (!is_product && !follows)) return false;
    if (facts_[routine].is_kept || IsKept(index, step)) return false;
    const std::span<const ValueId> inputs = DataInputsOf(index, step);
    bool halves = op != "Mul" || inputs[0] != inputs[1];  // A square needs range.
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ValueId id = inputs[i];
      const bool is_constant = index.StepOf(id).expr->IsInstance<ConstantNode>();
      if (index.TypeOfValue(id).as<TensorTypeNode>() == nullptr) halves = false;
      if (!IsFloat32(index, id)) continue;
      const bool divides = (op == "Div" && i == 1) || (op == "BatchNormalization" && i == 4);
      const bool is_mask = op == "Attention" && ExprAs<CallNode>(step.expr)->args.size() > 3 && i == 3 &&
                           !is_constant && ExprAs<CallNode>(step.expr)->args[3].defined();
      const bool is_kept = is_constant && keep_->contains(index.values()[id].name);
      const bool needs_range = !is_product && facts_[routine].values[id].wide;
      if (!Fits(routine, id, divides) || is_mask || is_kept || needs_range) halves = false;
    }
    return halves;
  }

  void Decide(std::size_t routine, const Step& step) {
    const GraphIndex& index = *RoutineAt(routine).index;
    std::vector<ValueFacts>& values = facts_[routine].values;
    const auto [first, count] = step.values;
    if (const Weight* weight = WeightOf(index, first))
      Raise(values[first].huge, weight->largest > kernels::LargestFinite(kFloat16));
    const bool is_call = step.expr->IsInstance<CallNode>();
    const bool halves = is_call && RunsInHalf(routine, step);
    const std::span<const ValueId> inputs = index.InputsOf(step);
    const bool is_huge =
        !IsAmong(OpOf(step), kBounded) && std::ranges::any_of(inputs, [&](ValueId id) { return values[id].huge; });
    // A let variable, a tuple or an If expression only forwards a value.
    const bool forwards_wide = std::ranges::any_of(inputs, [&](ValueId id) { return values[id].wide; });
    if (!IsAmong(OpOf(step), "Shape Size")) {
      for (const ValueId id : inputs.subspan(halves ? DataInputsOf(index, step).size() : 0)) NoteReadWide(index, id);
    }
    for (ValueId id = first; id < first + count; ++id) {
      if (!HoldsFloat32(index, id)) continue;
      values[id].may_be_half = halves;
      Raise(values[id].wide, is_call ? !halves : forwards_wide);
      Raise(values[id].huge, is_huge);
    }
  }

  const CallGraph* graph_;
  const std::set<std::string_view>* keep_;
  std::vector<RoutineFacts> facts_;
  /// By tensor, since the constants of several functions may share one.
  std::unordered_map<const Object*, Weight> weights_;
  std::size_t round_ = 0;
  bool changed_ = false;
};

}  // namespace reflir::detail
