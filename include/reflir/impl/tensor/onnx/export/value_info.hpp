// What the file says of each value: its inferred type, under the names and labels that its source gave.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/onnx/declared_type.hpp>
#include <reflir/impl/tensor/onnx/export/downgrade.hpp>
#include <string>
#include <string_view>
#include <unordered_set>

namespace reflir::detail::onnx_export {

/// Whether ONNX's own inference may give the node's results other dimensions than ONNX Runtime does. reflir follows
/// ONNX Runtime, and ONNX's checker would refuse a file that states those dimensions.
inline bool HasAmbiguousShape(const OnnxNode& node, std::int64_t opset) {
  if (node.op_type.view().ends_with("Pool") && node.attrs.contains("ceil_mode")) {
    const Array<Dim>* shape = node.outputs.empty() ? nullptr : node.outputs[0].shape();
    const auto is_zero = [](const Dim& size) { return ProvablyEqual(size, 0); };
    if (shape != nullptr && std::ranges::any_of(*shape, is_zero)) return true;
    return node.attrs.contains("auto_pad") || (opset < 22 && SkipsLastWindow(node));
  }
  if (node.op_type != "Resize" || node.outputs.empty()) return false;
  if (node.attrs.contains("keep_aspect_ratio_policy")) return true;
  const std::optional<Array<Any>> scales = node.has_input(2) ? NumbersOf(node.inputs[2]) : std::nullopt;
  // Multiplying a dimension by such a scale is exact in both float32 and float64.
  const auto is_exact = [](const Any& scale) { return std::fmod(scale.cast<double>() * 256, 1) == 0; };
  return scales && !std::ranges::all_of(*scales, is_exact);
}

class ValueDescriber {
 public:
  enum class Role : bool { kOther, kOutput };

  ValueDescriber(const Module& module, const onnx::SourceNotes& notes, const FunctionNode& main)
      : notes_(&notes), inputs_changed_(AttrOr<bool>(module->attrs, kInputsChanged)) {
    for (const Var& param : main.params) {
      Walk(param->checked_type(), [&](const ObjectRef& node) {
        if (const DimVarNode* var = node.as<DimVarNode>()) input_sizes_.insert(var->name);
      });
    }
  }

  [[nodiscard]] bool has_notes(const String& name) const {
    return notes_->value_notes.contains(name) || notes_->declared_types.contains(name);
  }

  /// A ValueInfoProto.
  Message Describe(const Value& value, Role role = Role::kOther) {
    constexpr std::size_t kUsualType = 1024;
    const Message type = TypeOf(value, role);
    bytes_.Grant(kUsualType);
    bytes_.Spend(type.size());  // Values share a type in memory, but not in the file.
    Message info;
    info.Text(1, value.name);
    if (type.size() != 0) info.Child(2, type);
    return std::move(info.Encoded(notes_->value_notes.Get(value.name).value_or("")));
  }

 private:
  using DeclaredType = onnx_import::DeclaredType;

  [[nodiscard]] Message TypeOf(const Value& value, Role role) const {
    std::string encoded = notes_->declared_types.Get(value.name).value_or("").str();
    if (encoded.empty() && role == Role::kOutput) {
      encoded = TypeMessage(notes_->output_types.Get(value.name).value_or(nullptr)).chunks()[0];
    }
    if (encoded.empty() && !value.has_ambiguous_shape) return TypeMessage(value.type);
    const DeclaredType declared(encoded);
    if (!declared.is_tensor && !encoded.empty()) return std::move(Message().Encoded(encoded));
    const Array<Dim>* shape = value.shape();
    const std::int64_t dtype = value.dtype().is_void() ? declared.dtype : DataTypeToOnnx(value.dtype());
    if (dtype == 0) return TypeMessage(value.type);

    const std::size_t rank = shape != nullptr ? shape->size() : declared.axes.size();
    const DeclaredType::Axis blank("");
    Message axes;
    for (std::size_t i = 0; i < rank; ++i) {
      const DeclaredType::Axis& axis = declared.axes.size() == rank ? declared.axes[i] : blank;
      Message dim;
      if (!KeepsDeclared(value, role, i, axis)) {
        if (shape != nullptr && !value.has_ambiguous_shape) dim = DimMessage((*shape)[i]);
      } else if (axis.size) {
        dim.Int(1, *axis.size);
      } else if (!axis.name.empty()) {
        dim.Text(2, axis.name);
      }
      axes.Child(1, axis.denotation.empty() ? dim : dim.Text(3, axis.denotation));
    }
    Message tensor;
    tensor.Int(1, dtype);
    Message type;
    type.Child(1, shape != nullptr || declared.ranked ? tensor.Child(2, axes) : tensor);
    return std::move(declared.denotation.empty() ? type : type.Text(6, declared.denotation));
  }

  /// Whether to write an axis as the source file declared it, and not as inference found it.
  [[nodiscard]] bool KeepsDeclared(const Value& value, Role role, std::size_t index,
                                   const DeclaredType::Axis& axis) const {
    const Dim ours = value.shape() != nullptr ? (*value.shape())[index] : Dim();
    const bool is_unknown = !ours.defined() || HasFreshDim(ours);
    if (axis.name.empty() && !axis.is_placeholder()) {
      return axis.size && (is_unknown ? role == Role::kOutput && !inputs_changed_ : ProvablyEqual(ours, *axis.size));
    }
    // Using the name of an input's dimension claims that the two are equal. Any other name claims nothing.
    const bool claims = input_sizes_.contains(axis.name);
    if (is_unknown) return !claims || !inputs_changed_;
    if (ProvablyEqual(ours, String(axis.name))) return true;
    if (role != Role::kOutput) return false;
    const Value at_import{"", notes_->inferred_types.Get(value.name).value_or(nullptr)};
    const bool is_unchanged = at_import.rank() == value.rank() && ProvablyEqual((*at_import.shape())[index], ours);
    return is_unchanged || (!claims && ours.as<DimExprNode>() != nullptr);
  }

  const onnx::SourceNotes* notes_;
  bool inputs_changed_;
  std::unordered_set<String> input_sizes_;
  Allowance bytes_{&Limits::max_expanded_bytes, "the types of the model's values are too large to write"};
};

}  // namespace reflir::detail::onnx_export
