// Giving a node of an older opset its operator's current meaning.
//
// The IR has only the newest form of each operator. The commonest change is that an attribute became an input, as
// `axes` of Squeeze did in opset 13. Some nodes need several calls; see FlattenSoftmax. On export, export/downgrade.hpp
// and export/old_forms.hpp do the reverse.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <reflir/impl/tensor/onnx/schemas.hpp>
#include <reflir/impl/tensor/onnx/source_notes.hpp>
#include <reflir/impl/tensor/onnx/values.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_import {

using onnx::kNewestOpset;
using onnx::kOldestOpset;

/// Below opset 7, an operator is read only if it has not changed since.
inline void CheckOldOpset(std::string_view op, std::int64_t opset) {
  const onnx::Schema* schema = onnx::SchemaAt(op, kOldestOpset);
  if (schema == nullptr || schema->since <= opset) return;
  throw ValueError("opset ", opset, " is not supported for ", op, ", which changed in opset ", schema->since,
                   "; convert the model to opset ", kOldestOpset, " or later");
}

/// A call that is still being edited, before its attributes are checked and its type is inferred.
struct Draft {
  std::string_view op;
  Array<Expr> args{};
  std::vector<NamedValue> attrs{};
  std::size_t num_outputs = 1;
  /// True if the second output is a bool mask that the file expects in the first input's dtype.
  bool casts_mask = false;
  /// See SourceNotes::even_splits.
  bool splits_evenly = false;

  [[nodiscard]] Any Get(std::string_view name) const {
    const auto found =
        std::find_if(attrs.begin(), attrs.end(), [&](const NamedValue& attr) { return attr.name == name; });
    return found != attrs.end() ? found->value : Any();
  }
  Any Take(std::string_view name) {
    Any value = Get(name);
    std::erase_if(attrs, [&](const NamedValue& attr) { return attr.name == name; });
    return value;
  }
  void Set(std::string_view name, Any value) {
    Take(name);
    attrs.push_back({name, std::move(value)});
  }
  [[nodiscard]] Expr Input(std::size_t index) const {
    if (index >= args.size() || !args[index].defined()) throw TypeError("input ", index, " is absent");
    return args[index];
  }
  void SetInput(std::size_t index, Expr value) {
    while (args.size() <= index) args.push_back(nullptr);
    args.Set(index, std::move(value));
  }
};

/// Makes the further values that an upgrade needs, with names and types.
struct Emitter {
  std::function<Expr(Draft)> call;
  std::function<Expr(NDArray)> constant;
  TensorReader* tensors = nullptr;
  /// Whether a caller may give another value in the constant's place.
  std::function<bool(const ConstantNode&)> is_default;

  [[nodiscard]] Expr Integers(const std::vector<std::int64_t>& values) const {
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
    return constant(tensors->Copy({std::ssize(values)}, DataType::Int(64), bytes));
  }
};

class Upgrader {
 public:
  Upgrader(Draft& draft, std::int64_t opset, const Emitter& emitter) : draft_(draft), opset_(opset), emit_(emitter) {}

  /// Rewrites the draft. Returns false if no current operator has the node's meaning.
  bool Run() {
    if (opset_ < kOldestOpset) CheckOldOpset(draft_.op, opset_);
    if (Before(14, "BatchNormalization")) {
      const Any spatial = draft_.Take("spatial");
      return draft_.num_outputs <= 1 && (!spatial.defined() || spatial.cast<std::int64_t>() != 0);
    }
    if (Before(11, "Clip")) StateFloatBounds();
    if (!draft_.attrs.empty() && opset_ < 18) MoveAttributesToInputs();
    if (Before(13, "Softmax") || Before(13, "LogSoftmax") || Before(13, "Hardmax")) FlattenSoftmax();
    if (draft_.op == "Upsample" || Before(11, "Resize")) UpgradeResize();
    if (Before(13, "Resize")) DropEmptyInputs();
    if (Before(21, "GroupNormalization")) RepeatForChannels();
    if (draft_.op == "Scatter") draft_.op = "ScatterElements";
    if (Before(10, "Dropout")) draft_.casts_mask = draft_.num_outputs == 2;
    if (Before(16, "RoiAlign")) draft_.Set("coordinate_transformation_mode", "output_half_pixel");
    if (Before(20, "GridSample")) RenameMode();
    draft_.splits_evenly = Before(18, "Split") && (draft_.args.size() < 2 || !draft_.args[1].defined());
    if (draft_.splits_evenly) draft_.Set("num_outputs", draft_.num_outputs);
    if (Before(20, "DFT")) {
      const Any axis = draft_.Take("axis");
      draft_.SetInput(2, emit_.constant(NDArray::Scalar(axis.defined() ? axis.cast<std::int64_t>() : 1)));
    }
    return true;
  }

 private:
  [[nodiscard]] bool Before(std::int64_t opset, std::string_view op) const { return opset_ < opset && draft_.op == op; }

  [[nodiscard]] const TensorTypeNode* InputType(std::size_t index) const {
    return draft_.Input(index)->checked_type_.as<TensorTypeNode>();
  }

  /// Before opset 11, an omitted bound of Clip was the limit of float32, even for float64 data.
  void StateFloatBounds() {
    if (InputType(0) == nullptr || InputType(0)->dtype != DataType::Float(64)) return;
    if (!draft_.Get("min").defined()) draft_.Set("min", std::numeric_limits<float>::lowest());
    if (!draft_.Get("max").defined()) draft_.Set("max", std::numeric_limits<float>::max());
  }

  void MoveAttributesToInputs() {
    enum class As : std::uint8_t { kIntegers, kOneInteger, kFloats, kFloat, kElement };
    struct Move {
      std::string_view op;
      std::int64_t opset;
      std::string_view attribute;
      std::size_t input;
      As as = As::kIntegers;
    };
    static constexpr Move kMoves[] = {{"Squeeze", 13, "axes", 1},
                                      {"Unsqueeze", 13, "axes", 1},
                                      {"Split", 13, "split", 1},
                                      {"Reduce", 18, "axes", 1},
                                      {"Slice", 10, "starts", 1},
                                      {"Slice", 10, "ends", 2},
                                      {"Slice", 10, "axes", 3},
                                      {"Pad", 11, "pads", 1},
                                      {"Pad", 11, "value", 2, As::kElement},
                                      {"Clip", 11, "min", 1, As::kElement},
                                      {"Clip", 11, "max", 2, As::kElement},
                                      {"TopK", 10, "k", 1, As::kOneInteger},
                                      {"Dropout", 12, "ratio", 1, As::kFloat},
                                      {"Upsample", 9, "scales", 1, As::kFloats}};
    const std::string_view family = draft_.op.starts_with("Reduce") ? "Reduce" : draft_.op;
    for (const Move& move : kMoves) {
      if (opset_ >= move.opset || family != move.op) continue;
      const Any value = draft_.Take(move.attribute);
      if (!value.defined()) continue;
      Expr input;
      switch (move.as) {
        case As::kIntegers: input = emit_.Integers(value.cast<std::vector<std::int64_t>>()); break;
        case As::kOneInteger: input = emit_.Integers({value.cast<std::int64_t>()}); break;
        case As::kFloats: input = emit_.constant(ConstantValue({"value_floats", value})); break;
        case As::kFloat: input = emit_.constant(NDArray::Scalar(value.cast<float>())); break;
        case As::kElement: input = LikeFirstInput(emit_.constant(NDArray::Scalar(value.cast<float>()))); break;
      }
      draft_.SetInput(move.input, input);
    }
  }

  [[nodiscard]] Expr LikeFirstInput(const Expr& number) const {
    const DataType dtype = InputType(0) != nullptr ? InputType(0)->dtype : DataType::Void();
    if (dtype == DataType::Float(32)) return number;
    if (dtype.is_void()) return emit_.call({"CastLike", {number, draft_.Input(0)}});
    return emit_.call({"Cast", {number}, {{"to", DataTypeToOnnx(dtype)}}});
  }

  /// Before opset 13, Softmax, LogSoftmax and Hardmax treated all the axes from `axis` on as one. Unless the later axes
  /// all have dimension 1, the node becomes `Reshape(Softmax(Flatten(x)), Shape(x))`.
  void FlattenSoftmax() {
    const std::int64_t axis = draft_.Get("axis").defined() ? draft_.Get("axis").cast<std::int64_t>() : 1;
    draft_.Set("axis", axis);
    bool same = axis == -1;
    if (const TensorTypeNode* type = InputType(0); type != nullptr && type->ranked) {
      const auto rank = static_cast<std::int64_t>(type->shape.size());
      const auto is_one = [](const Dim& size) { return ProvablyEqual(size, 1); };
      // An axis out of range is left for the type rule to report.
      same = axis < -rank || axis >= rank ||
             std::all_of(type->shape.begin() + (axis + rank) % rank + 1, type->shape.end(), is_one);
    }
    if (same || draft_.args.size() != 1) return;
    const Expr rows = emit_.call({"Flatten", draft_.args, draft_.attrs});
    const Expr scaled = emit_.call({draft_.op, {rows}});
    const Expr shape = emit_.call({"Shape", draft_.args});
    draft_ = {"Reshape", {scaled, shape}, {{"allowzero", true}}, draft_.num_outputs};
  }

  void RenameMode() {
    const Any mode = draft_.Get("mode");
    if (mode == Any("bilinear")) draft_.Set("mode", "linear");
    if (mode == Any("bicubic")) draft_.Set("mode", "cubic");
  }

  void UpgradeResize() {
    // Upsample cannot shrink.
    const ConstantNode* scales = draft_.Input(1).as<ConstantNode>();
    const bool grows =
        draft_.op == "Upsample" ||
        (scales != nullptr && scales->data->dtype() == DataType::Float(32) && !emit_.is_default(*scales) &&
         std::ranges::all_of(scales->data->values<float>(), [](float scale) { return scale >= 1; }));
    draft_.op = "Resize";
    draft_.args = {draft_.Input(0), nullptr, draft_.Input(1)};
    draft_.Set("coordinate_transformation_mode", "asymmetric");
    draft_.Set("nearest_mode", grows ? "floor" : onnx::kRoundAsOpset10);
    RenameMode();
  }

  void DropEmptyInputs() {
    for (std::size_t i = 1; i < draft_.args.size(); ++i) {
      const ConstantNode* constant = draft_.args.items()[i].as<ConstantNode>();
      if (constant != nullptr && constant->data->size() == 0 && !emit_.is_default(*constant))
        draft_.args.Set(i, nullptr);
    }
  }

  /// Before opset 21, the scale and the bias of GroupNormalization had one value for each group, not for each channel.
  void RepeatForChannels() {
    const Expr channels = emit_.call({"Shape", {draft_.Input(0)}, {{"start", 1}, {"end", 2}}});
    const Expr groups = emit_.Integers({draft_.Get("num_groups").cast<std::int64_t>()});
    const Expr repeats = emit_.call({"Div", {channels, groups}});
    for (const std::size_t input : {1, 2}) {
      const Expr column = emit_.call({"Unsqueeze", {draft_.Input(input), emit_.Integers({1})}});
      const Expr repeated = emit_.call({"Expand", {column, repeats}});
      draft_.args.Set(input, emit_.call({"Reshape", {repeated, channels}}));
    }
  }

  Draft& draft_;
  std::int64_t opset_;
  const Emitter& emit_;
};

}  // namespace reflir::detail::onnx_import
