// Computing a graph in float16 wherever its numbers can be expected to fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <reflir/impl/tensor/eval/convert.hpp>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/impl/tensor/model/edit.hpp>
#include <reflir/impl/tensor/model/step_copier.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/ir/warnings.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail {

/// See Reflector::ToFloat16.
class Halver {
 public:
  /// `keep` has names of values and of operators.
  Halver(const Module& module, const GraphIndex& index, const std::set<std::string_view>& keep)
      : index_(&index),
        keep_(&keep),
        defaults_(AttrOr<Map<String, Type>>(module->attrs, kInputDefaults)),
        copier_(index),
        other_(index.values().size()),
        states_(index.values().size(), State::kEither),
        exact_(index.values().size()),
        huge_(index.values().size()),
        read_wide_(index.values().size()) {}

  Function Run() {
    for (auto step = index_->steps().rbegin(); step != index_->steps().rend(); ++step) MarkExact(*step);
    for (const auto& result : index_->results()) read_wide_[result.second] = true;
    for (const GraphIndex::Step& step : index_->steps()) Decide(step);
    for (const GraphIndex::Step& step : index_->steps()) Add(step);
    return copier_.FinishWhole([&](ValueId id) { return Read(id, false); });
  }

 private:
  static constexpr DataType kHalf = DataType::Float(16);
  /// kProducts run in float16 whatever made their inputs. These do unless an input needs the range of float32. Any
  /// other operator stays as it is, and its results need that.
  static constexpr std::string_view kFollowers =
      "Abs Add AveragePool BatchNormalization Celu Clip Concat DepthToSpace Div Dropout Elu Erf Expand Flatten Gather "
      "GatherElements GatherND Gelu GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish Identity LeakyRelu Max "
      "MaxPool "
      "Mean Min Mish Mul Neg PRelu Pad Relu Reshape Resize Selu Sigmoid Slice Softsign SpaceToDepth Split Squeeze Sub "
      "Sum "
      "Swish Tanh Tile Transpose Trilu Unsqueeze Where";

  /// Their results are small whatever they read.
  static constexpr std::string_view kBounded = "Attention Cos Erf HardSigmoid Sigmoid Sign Sin Softmax Softsign Tanh";
  static constexpr float kLeastNormal = 0x1p-14F;

  enum class State : std::uint8_t { kEither, kHalf, kWide };

  static std::string_view OpOf(const GraphIndex::Step& step) {
    const auto* call = ExprAs<CallNode>(step.expr);
    return call != nullptr && call->op.as<OpNode>() != nullptr ? call->op.as<OpNode>()->name.view() : "?";
  }

  [[nodiscard]] bool IsFloat32(ValueId id) const {
    const Type type = index_->TypeOfValue(id);
    return type.as<TensorTypeNode>() != nullptr && type.as<TensorTypeNode>()->dtype == kernels::kFloat32;
  }

  /// The inputs that follow the dtype of the result. A Resize has scales of float32.
  [[nodiscard]] std::span<const ValueId> DataOf(const GraphIndex::Step& step) const {
    return OpOf(step) == "Resize" ? index_->InputsOf(step).first(1) : index_->InputsOf(step);
  }

  void MarkExact(const GraphIndex::Step& step) {
    const std::span<const ValueId> inputs = index_->InputsOf(step);
    const bool all = IsAmong(OpOf(step), kMagnifying) ||
                     (IsFloat32(step.values.first) && AnyOf(exact_, step) && !IsAmong(OpOf(step), kProducts));
    for (const ValueId id : all ? inputs : inputs.subspan(DataOf(step).size())) exact_[id] = true;
    // What is added before a softmax is likely a mask, with numbers that only float32 has.
    if (IsAmong(OpOf(step), "LogSoftmax Softmax") && IsAmong(OpOf(index_->StepOf(inputs[0])), "Add Sub Sum Where"))
      exact_[inputs[0]] = true;
  }

  /// The data of a weight that may be converted, or null.
  [[nodiscard]] NDArray WeightOf(ValueId id) const {
    const auto* constant = ExprAs<ConstantNode>(index_->StepOf(id).expr);
    return constant != nullptr && IsFloat32(id) && !defaults_.contains(constant->name) ? constant->data : nullptr;
  }

  /// The largest finite magnitude in a constant, and the least that is not 0.
  static std::pair<float, float> RangeOf(const ConstantNode& constant) {
    std::pair<float, float> range{0, 1};
    for (const float value : constant.data->values<float>()) {
      if (IsFinite(value) && value != 0)
        range = {std::max(range.first, std::abs(value)), std::min(range.second, std::abs(value))};
    }
    return range;
  }

  /// False for a constant that would overflow, or whose largest number would lose digits, as an epsilon does. In a
  /// divisor the least must keep its digits too.
  bool Fits(ValueId id, bool divides) {
    if (!index_->StepOf(id).expr->IsInstance<ConstantNode>()) return !huge_[id];
    const auto [largest, least] = ranges_.at(id);
    if (huge_[id] && warned_.insert(id).second)
      Warn("the weight ", Quoted(index_->values()[id].name), " holds ", FormatFloat(largest, true),
           ", which overflows float16, so it stays float32");
    return !huge_[id] && (largest == 0 || (divides ? least : largest) >= kLeastNormal);
  }

  bool RunsInHalf(const GraphIndex::Step& step) {
    const std::string_view op = OpOf(step);
    const bool is_product = IsAmong(op, kProducts);
    const bool follows = IsAmong(op, kFollowers) && !AnyOf(exact_, step);
    if (!IsFloat32(step.values.first) || (!is_product && !follows) || keep_->contains(op)) return false;
    const std::span<const ValueId> inputs = DataOf(step);
    bool halves = op != "Mul" || inputs[0] != inputs[1];  // A square needs range.
    for (ValueId id = step.values.first; id < step.values.first + step.values.count; ++id)
      halves = halves && !keep_->contains(index_->values()[id].name);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ValueId id = inputs[i];
      const bool is_constant = index_->StepOf(id).expr->IsInstance<ConstantNode>();
      if (index_->TypeOfValue(id).as<TensorTypeNode>() == nullptr) halves = false;
      if (!IsFloat32(id)) continue;
      const bool divides = (op == "Div" && i == 1) || (op == "BatchNormalization" && i == 4);
      const bool is_mask = op == "Attention" && ExprAs<CallNode>(step.expr)->args.size() > 3 && i == 3 &&
                           !is_constant && ExprAs<CallNode>(step.expr)->args[3].defined();
      const bool is_kept = is_constant && keep_->contains(index_->values()[id].name);
      if (!Fits(id, divides) || is_mask || is_kept || (!is_product && states_[id] == State::kWide)) halves = false;
    }
    return halves;
  }

  void Decide(const GraphIndex::Step& step) {
    const auto [first, count] = step.values;
    if (const auto* constant = ExprAs<ConstantNode>(step.expr); constant != nullptr && IsFloat32(first))
      huge_[first] = (ranges_[first] = RangeOf(*constant)).first > kernels::LargestFinite(kHalf);
    const bool is_call = step.expr->IsInstance<CallNode>();
    const bool halves = is_call && RunsInHalf(step);
    bool is_huge = false;
    for (const ValueId id : index_->InputsOf(step)) {
      is_huge = is_huge || (huge_[id] && !IsAmong(OpOf(step), kBounded) && !step.expr->IsInstance<ConstantNode>());
      if (!IsAmong(OpOf(step), "Shape Size") && !ReadsHalf(step, halves, id)) read_wide_[id] = true;
    }
    for (ValueId id = first; id < first + count; ++id) {
      if (is_call) states_[id] = halves && IsFloat32(id) ? State::kHalf : State::kWide;
      if (is_huge && IsFloat32(id)) huge_[id] = true;
    }
  }

  [[nodiscard]] bool ReadsHalf(const GraphIndex::Step& step, bool halves, ValueId id) const {
    return halves && (OpOf(step) != "Resize" || id == index_->InputsOf(step)[0]);
  }

  void Add(const GraphIndex::Step& step) {
    const bool halves = step.values.count != 0 && states_[step.values.first] == State::kHalf;
    const auto read = [&](ValueId id) {
      if (IsAmong(OpOf(step), "Shape Size")) return copier_[id];
      return Read(id, ReadsHalf(step, halves, id));
    };
    ObjectRef copy = copier_.Copy(step, read);
    // The name of an output of the graph goes on meaning float32.
    const auto name_of = [&](std::size_t output) {
      const ValueId id = step.values.first + static_cast<ValueId>(output);
      const String own = OwnName(step.expr, output);
      return index_->values()[id].is_result && IsFloat32(id) && !own.empty()
                 ? FreeName(*index_, StrCat(own, ".float16"))
                 : own;
    };
    copier_.Define(step, Downcast<Expr>(halves ? Renamed(copy, name_of) : copy));
  }

  Expr Read(ValueId id, bool as_half) {
    if (!IsFloat32(id) || as_half == (states_[id] == State::kHalf)) return copier_[id];
    if (other_[id].defined()) return other_[id];
    const String name = OwnName(index_->StepOf(id).expr, id - index_->StepOf(id).values.first);
    // A weight that is needed in both dtypes is stored once, unless it is smaller than a cast.
    if (const NDArray weight = WeightOf(id); weight.defined() && (!read_wide_[id] || weight->size() <= 16))
      return other_[id] = WithAttrs(copier_[id], {{"data", kernels::Convert(weight, kHalf)}});
    const DataType dtype = as_half ? kHalf : kernels::kFloat32;
    const Op cast = GetOp("Cast");
    const bool takes_name = name.empty() || (!as_half && index_->values()[id].is_result);
    return other_[id] = MakeCall(cast, {copier_[id]}, MakeNode(cast->attrs_type->key, {{"to", DataTypeToOnnx(dtype)}}),
                                 {.name = takes_name ? name : FreeName(*index_, StrCat(name, '.', dtype.name()))});
  }

  const GraphIndex* index_;
  const std::set<std::string_view>* keep_;
  Map<String, Type> defaults_;
  StepCopier copier_;
  /// Each value in the dtype that it is not computed in, once that has been asked for.
  std::vector<Expr> other_;
  std::vector<State> states_;
  std::vector<bool> exact_;
  /// It may hold a number that overflows float16, which comes from a constant.
  std::vector<bool> huge_;
  std::vector<bool> read_wide_;
  std::map<ValueId, std::pair<float, float>> ranges_;
  std::set<ValueId> warned_;
};

/// See Reflector::ToFloat16.
inline Module InFloat16(const Module& module, const std::vector<std::string>& keep) {
  const std::set<std::string_view> kept(keep.begin(), keep.end());
  std::set<std::string> names;
  Map<String, Function> functions;
  for (const auto& [name, function] : module->functions) {
    const GraphIndex index(function);
    for (std::size_t id = 0; !keep.empty() && id < index.values().size(); ++id)
      names.insert({index.values()[id].name.str(), OperatorOf(index.StepOf(static_cast<ValueId>(id)).expr).str()});
    functions.Set(name, Halver(module, index, kept).Run());
  }
  for (const std::string& name : keep) {
    if (!names.contains(name))
      throw KeyError("the graph has no value or operator ", Quoted(name), Suggestion(name, names));
  }
  return MakeModule(functions, module->attrs);
}

}  // namespace reflir::detail
