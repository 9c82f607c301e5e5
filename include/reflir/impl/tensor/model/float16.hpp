// Computing a graph in float16 wherever its numbers can be expected to fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/convert.hpp>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/impl/tensor/model/edit.hpp>
#include <reflir/impl/tensor/model/step_copier.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/ir/warnings.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// See Reflector::ToFloat16.
class Halver {
 public:
  Halver(const Module& module, const GraphIndex& index)
      : index_(&index),
        defaults_(AttrOr<Map<String, Type>>(module->attrs, kInputDefaults)),
        copier_(index),
        other_(index.values().size()),
        states_(index.values().size(), State::kEither),
        exact_(index.values().size()) {}

  Function Run() {
    for (auto step = index_->steps().rbegin(); step != index_->steps().rend(); ++step) MarkExact(*step);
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
  }

  /// The data of a weight that may be converted, or null.
  [[nodiscard]] NDArray WeightOf(ValueId id) const {
    const auto* constant = ExprAs<ConstantNode>(index_->StepOf(id).expr);
    return constant != nullptr && IsFloat32(id) && !defaults_.contains(constant->name) ? constant->data : nullptr;
  }

  /// False for a constant that would overflow, or whose largest number would lose digits, as an epsilon does.
  bool Fits(ValueId id) {
    const auto* constant = ExprAs<ConstantNode>(index_->StepOf(id).expr);
    if (constant == nullptr || other_[id].defined()) return true;
    if (states_[id] == State::kWide) return false;
    float largest = 0;
    for (const float value : constant->data->values<float>()) {
      if (IsFinite(value)) largest = std::max(largest, std::abs(value));
    }
    const bool overflows = largest > kernels::LargestFinite(kHalf);
    if (overflows)
      Warn("the weight ", Quoted(index_->values()[id].name), " holds ", FormatFloat(largest, true),
           ", which overflows float16, so it stays float32");
    if (overflows || (largest != 0 && largest < 0x1p-14F)) states_[id] = State::kWide;
    return states_[id] != State::kWide;
  }

  bool RunsInHalf(const GraphIndex::Step& step) {
    const std::string_view op = OpOf(step);
    const bool is_product = IsAmong(op, kProducts);
    const bool follows = IsAmong(op, kFollowers) && !AnyOf(exact_, step);
    if (!IsFloat32(step.values.first) || (!is_product && !follows)) return false;
    const std::span<const ValueId> inputs = DataOf(step);
    bool halves = op != "Mul" || inputs[0] != inputs[1];  // A square needs range.
    for (const ValueId id : inputs) {
      const bool is_unknown = index_->TypeOfValue(id).as<TensorTypeNode>() == nullptr;
      if (is_unknown || (IsFloat32(id) && (!Fits(id) || (!is_product && states_[id] == State::kWide)))) halves = false;
    }
    return halves;
  }

  void Add(const GraphIndex::Step& step) {
    const auto* call = ExprAs<CallNode>(step.expr);
    const bool halves = call != nullptr && RunsInHalf(step);
    const std::span<const ValueId> data = DataOf(step);
    const auto read = [&](ValueId id) {
      if (IsAmong(OpOf(step), "Shape Size")) return copier_[id];
      return Read(id, halves && (OpOf(step) != "Resize" || id == data[0]));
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
    for (ValueId id = step.values.first; call != nullptr && id < step.values.first + step.values.count; ++id) {
      states_[id] = halves && IsFloat32(id) ? State::kHalf : State::kWide;
    }
  }

  Expr Read(ValueId id, bool as_half) {
    if (!IsFloat32(id) || as_half == (states_[id] == State::kHalf)) return copier_[id];
    if (other_[id].defined()) return other_[id];
    const String name = OwnName(index_->StepOf(id).expr, id - index_->StepOf(id).values.first);
    if (const NDArray weight = WeightOf(id))
      return other_[id] = WithAttrs(copier_[id], {{"data", kernels::Convert(weight, kHalf)}});
    const DataType dtype = as_half ? kHalf : kernels::kFloat32;
    const Op cast = GetOp("Cast");
    const bool takes_name = name.empty() || (!as_half && index_->values()[id].is_result);
    return other_[id] = MakeCall(cast, {copier_[id]}, MakeNode(cast->attrs_type->key, {{"to", DataTypeToOnnx(dtype)}}),
                                 {.name = takes_name ? name : FreeName(*index_, StrCat(name, '.', dtype.name()))});
  }

  const GraphIndex* index_;
  Map<String, Type> defaults_;
  StepCopier copier_;
  /// Each value in the dtype that it is not computed in, once that has been asked for.
  std::vector<Expr> other_;
  std::vector<State> states_;
  std::vector<bool> exact_;
};

}  // namespace reflir::detail
