// Writing a node that has ONNX's newest meaning in the form that the chosen opset has.
//
// This reverses ../upgrade.hpp. A node is first adjusted for its operator, then its constant inputs become attributes
// where the opset had those, and last it is checked against the opset's schema. At opset 11:
//
//     Squeeze(x, c), where c is the constant [0]     is written as     Squeeze(x) with axes = [0]
//
// Helper nodes go through the same steps. If the opset cannot express a node, OpsetTooOld is thrown.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/eval/convert.hpp>
#include <reflir/impl/tensor/onnx/export/sink.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::onnx_export {

/// An input that used to be an attribute.
struct FormerAttribute {
  std::string_view operators;
  std::int64_t input_since;
  std::size_t input;
  const char* name;
  bool is_list;
};

inline constexpr FormerAttribute kFormerAttributes[] = {
    {"Upsample", 9, 1, "scales", true},
    {"Slice", 10, 1, "starts", true},
    {"Slice", 10, 2, "ends", true},
    {"Slice", 10, 3, "axes", true},
    {"TopK", 10, 1, "k", false},
    {"Clip", 11, 1, "min", false},
    {"Clip", 11, 2, "max", false},
    {"Pad", 11, 1, "pads", true},
    {"Pad", 11, 2, "value", false},
    {"Dropout", 12, 1, "ratio", false},
    {"ReduceSum Squeeze Unsqueeze", 13, 1, "axes", true},
    {"Split", 13, 1, "split", true},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare", 18, 1,
     "axes", true},
    {"DFT", 20, 2, "axis", false},
};

/// The elements of a constant, or nothing if it is not one or if no attribute can hold them.
inline std::optional<Array<Any>> NumbersOf(const Value& value) {
  const auto as = [&]<class T>(T /*tag*/) {
    return Array<Any>(value.constant->values<T>().begin(), value.constant->values<T>().end());
  };
  if (!value.constant.defined()) return std::nullopt;
  if (value.dtype() == DataType::Int(64)) return as(std::int64_t{});
  if (value.dtype() == DataType::Int(32)) return as(std::int32_t{});
  if (value.dtype() == DataType::Float(32)) return as(float{});
  if (value.dtype().is_bool()) return as(bool{});
  if (!value.dtype().is_float() || !kernels::IsConvertible(value.dtype()) || value.constant->size() != 1)
    return std::nullopt;
  const double number = kernels::Widen(value.constant)->values<double>()[0];
  return static_cast<float>(number) == number || std::isnan(number) ? std::optional(Array<Any>{number}) : std::nullopt;
}

inline bool AllAre(const Value& value, const Any& number) {
  const std::optional<Array<Any>> numbers = NumbersOf(value);
  return numbers && std::all_of(numbers->begin(), numbers->end(), [&](const Any& item) { return item == number; });
}

/// Whether a pool relies on the rule of opset 22 that `ceil_mode` adds no window that would start in the end padding.
inline bool SkipsLastWindow(const OnnxNode& node) {
  const Array<Dim>* in = node.inputs.at(0).shape();
  const Array<Dim>* out = node.outputs.at(0).shape();
  if (!node.attrs.contains("ceil_mode") || node.attrs.contains("auto_pad") || in == nullptr || out == nullptr) {
    return false;
  }
  const std::size_t axes = in->size() - 2;
  const auto attr = [&](const char* name, std::size_t i, std::int64_t usual) {
    return Dim(node.Attr(name, Ints(2 * axes, usual)).at(i));
  };
  for (std::size_t i = 0; i < axes; ++i) {
    const Dim covered =
        ((*out)[i + 2] - 1) * attr("strides", i, 1) + (attr("kernel_shape", i, 1) - 1) * attr("dilations", i, 1) + 1;
    if (ProvablyAtMost(covered + 1, (*in)[i + 2] + attr("pads", i, 0) + attr("pads", i + axes, 0))) return true;
  }
  return false;
}

class Downgrader {
 public:
  explicit Downgrader(Sink& sink) : sink_(&sink), opset_(sink.opset()) {}

  [[nodiscard]] Sink& sink() const { return *sink_; }

  void Write(OnnxNode node) {
    if (node.op_type == "Shape" && opset_ < 15 && !node.attrs.empty()) return WriteShapePart(std::move(node));
    if (opset_ < 13 && IsAmong(node.op_type, "Hardmax LogSoftmax Softmax")) return WriteSoftmax(std::move(node));
    if (node.op_type == "Resize" && opset_ != 10 && node.Attr<String>("nearest_mode", "") == onnx::kRoundAsOpset10) {
      return WriteOpset10Resize(std::move(node));
    }
    Adjust(node);
    if (opset_ < 20) MoveInputsToAttributes(node);
    WriteOldForm(std::move(node));
  }

  /// Checks and writes a node whose attributes and inputs are already those of this opset.
  void WriteOldForm(OnnxNode node) {
    if (opset_ < 11) CountAxesFromFront(node);
    while (!node.inputs.empty() && node.inputs.back().name.empty() && node.subgraphs.empty()) node.inputs.pop_back();
    CheckAvailable(opset_, node);
    const onnx::Schema* schema = onnx::SchemaAt(node.op_type, opset_);
    for (const auto& [name, value] : node.annotated_attrs) {
      const bool has_it = schema != nullptr && IsAmong(name, schema->optional_attributes) && !node.attrs.contains(name);
      // Before opset 20, the default mode of GridSample had another name.
      if (has_it && (node.op_type != "GridSample" || opset_ >= 20)) node.attrs.Set(name, value);
    }
    sink_->Write(node);
  }

  /// Writes a helper node, and returns its only output.
  Value Apply(const char* op_type, std::vector<Value> inputs, Map<String, Any> attrs = {}, Type type = nullptr) {
    Value output = sink_->Temporary(inputs.at(0), std::move(type));
    Write({op_type, std::move(inputs), {output}, std::move(attrs)});
    return output;
  }

  /// Writes another operator under the names of `node`.
  void WriteAs(OnnxNode node, const char* op_type, std::vector<Value> inputs, Map<String, Any> attrs = {}) {
    node.op_type = op_type;
    node.inputs = std::move(inputs);
    node.attrs = std::move(attrs);
    Write(std::move(node));
  }

 private:
  /// Like Need, for a node that may or may not fit the older form. If the source file had that form, it is known to
  /// fit.
  void MayNeed(std::int64_t needed, std::string_view what) const {
    if (!sink_->opsets().BothBefore(needed)) Need(opset_, needed, what);
  }

  void Adjust(OnnxNode& node) {
    const String op = node.op_type;
    if (op == "Split") AdjustSplit(node);
    if (op == "Resize" && opset_ < 13) AdjustResize(node);
    if (op == "Reshape" && opset_ < 14 && node.attrs.contains("allowzero")) AdjustReshape(node);
    if (op == "ScatterElements" && opset_ < 11 && !node.attrs.contains("reduction")) node.op_type = "Scatter";
    if (op == "Slice" && opset_ < 10 && node.has_input(4) && AllAre(node.inputs[4], 1)) Drop(node, 4);
    if (op == "DFT" && opset_ < 20 && !node.has_input(2)) node.attrs.Set("axis", -2);
    if (op.view().starts_with("Reduce") && opset_ < (op == "ReduceSum" ? 13 : 18)) AdjustReduce(node);
    if (op == "Dropout" && opset_ < 12) AdjustDropout(node);
    if (op.view().ends_with("Pool") && opset_ < 22 && SkipsLastWindow(node)) MayNeed(22, "this ceil_mode");
    if (op == "OptionalHasElement" && (!node.has_input(0) || !Repr(node.inputs[0].type).starts_with("optional"))) {
      MayNeed(18, "an input that is not an optional");
    }
    // ONNX's shape inference fails on this operator's default.
    if (op == "MeanVarianceNormalization") node.attrs.Set("axes", node.Attr<Ints>("axes", {0, 2, 3}));
    if (op == "GridSample" && opset_ < 20) {
      if (node.inputs.at(0).rank() != 4) MayNeed(20, "a rank other than 4");
      if (node.Attr<String>("mode", "") == "cubic") node.attrs.Set("mode", "bicubic");
    }
    if (op == "RoiAlign" && opset_ < 16) {
      if (node.Attr<String>("coordinate_transformation_mode", "") != "output_half_pixel")
        Need(opset_, 16, "half_pixel");
      node.attrs.erase("coordinate_transformation_mode");
    }
    if (op == "CastLike" && opset_ < 15 && !node.inputs.at(1).dtype().is_void()) {
      node.op_type = "Cast";
      node.attrs.Set("to", node.inputs[1].dtype());
      Drop(node, 1);
    }
    if (op == "Gemm" && opset_ < 11 && !node.has_input(2) && !node.inputs.at(0).dtype().is_void()) {
      node.inputs.resize(2);
      node.inputs.push_back(sink_->Constant(NDArray::Zeros({1}, node.inputs[0].dtype())));
    }
    if (opset_ < 13 && IsAmong(op, "DequantizeLinear QuantizeLinear")) {
      if (node.inputs.at(1).rank() != 0) MayNeed(13, "a scale that is not a scalar");
      node.attrs.erase("axis");
    }
    if (opset_ < 8 && IsAmong(op, "Max Mean Min Sum")) {
      for (const Value& input : node.inputs) {
        if (!StructuralEqual(input.type, node.inputs[0].type)) MayNeed(8, "broadcasting");
      }
    }
  }

  void Drop(OnnxNode& node, std::size_t input) { sink_->NoteAbsorbed(std::exchange(node.inputs[input], {})); }

  /// Whether `allowzero` makes no difference.
  static bool AsksForNoZero(const OnnxNode& node) {
    const Array<Dim>* shape = node.outputs.at(0).shape();
    if (const std::optional<Array<Any>> sizes = NumbersOf(node.inputs.at(1))) {
      return std::find(sizes->begin(), sizes->end(), Any(0)) == sizes->end();
    }
    return shape != nullptr && std::all_of(shape->begin(), shape->end(), [](const Dim& dim) {
             return as_const_int(dim) != nullptr && *as_const_int(dim) != 0;
           });
  }

  /// Before opset 14, a 0 in the target always copied the input's dimension. So the input is first given a dimension of
  /// 0 wherever the target has a 0.
  void AdjustReshape(OnnxNode& node) {
    node.attrs.erase("allowzero");
    if (AsksForNoZero(node)) return;
    const Array<Dim>* length = node.inputs.at(1).shape();
    const bool has_rank = length != nullptr && length->size() == 1 && as_const_int((*length)[0]) != nullptr;
    if (!has_rank) Need(opset_, 8, "a target that may hold 0");
    // Opset 7 lacks Expand. Tile does the same for an input that has the target's rank.
    if (opset_ < 8) CheckRank(*as_const_int((*length)[0]));
    Ints row(opset_ < 8 ? std::max<std::int64_t>(*as_const_int((*length)[0]), 1) : 1, 1);
    row.back() = -1;
    const Value flat = Apply("Reshape", {node.inputs.at(0), sink_->Constant(row)});
    const Value present = CastTo(CastTo(node.inputs[1], DataType::Bool()), DataType::Int(64));
    node.inputs[0] = Apply(opset_ < 8 ? "Tile" : "Expand", {flat, present});
  }

  Value CastTo(const Value& value, DataType dtype) {
    return Apply("Cast", {value}, {{"to", dtype}}, MakeUnrankedType(dtype));
  }

  /// Before opset 18, a Split without explicit lengths had to be even. From that opset on, ONNX Runtime refuses such a
  /// Split of an empty axis.
  void AdjustSplit(OnnxNode& node) {
    const bool maybe_uneven = node.attrs.contains("num_outputs") && !node.splits_evenly;
    node.attrs.erase("num_outputs");
    if (node.has_input(1)) return;
    const auto axis = node.Attr<std::int64_t>("axis", 0);
    const Value x = node.inputs.at(0);
    const Dim whole = x.shape() != nullptr ? (*x.shape())[axis < 0 ? axis + x.rank() : axis] : Dim();
    if (opset_ >= 18 && node.splits_evenly && !(whole.defined() && ProvablyAtMost(1, whole))) {
      const Value count = sink_->Constant(Ints{std::ssize(node.outputs)});
      const Value size = Apply("Gather", {Apply("Shape", {x}), sink_->Constant(Ints{axis})});
      node.inputs = {x, Apply("Expand", {Apply("Div", {size, count}), count})};
      return;
    }
    if (opset_ >= 18) return node.attrs.Set("num_outputs", node.outputs.size());
    if (!maybe_uneven) return;
    Ints sizes;
    for (const Value& output : node.outputs) {
      const Dim size = output.shape() != nullptr ? (*output.shape())[axis < 0 ? axis + output.rank() : axis] : Dim();
      if (as_const_int(size) == nullptr) throw OpsetTooOld("a split that may be uneven", 18, opset_);
      sizes.push_back(*as_const_int(size));
    }
    node.inputs = {node.inputs.at(0), sink_->Constant(sizes)};
  }

  void AdjustResize(OnnxNode& node) {
    node.inputs.resize(4);
    if (opset_ >= 11) {
      for (const std::size_t i : {1, 2}) {
        if (!node.has_input(i)) node.inputs[i] = sink_->Constant(NDArray::Zeros({0}, DataType::Float(32)));
      }
      return;
    }
    const auto mode = node.Attr<String>("mode", "nearest");
    const std::optional<Array<Any>> scales = NumbersOf(node.inputs[2]);
    // The old operator rounds down when it enlarges and up when it shrinks, and Upsample only enlarges.
    const bool shrinks =
        scales && std::ranges::any_of(*scales, [](const Any& scale) { return scale.cast<double>() < 1; });
    const auto rounding = node.Attr<String>("nearest_mode", "");
    const bool only_grows = scales ? !shrinks : sink_->opsets().source != 0 && sink_->opsets().source < 10;
    const bool as_of_old =
        node.Attr<String>("coordinate_transformation_mode", "") == "asymmetric" &&
        (mode == "linear" ||
         (mode == "nearest" && (rounding == "floor" ? only_grows : rounding == onnx::kRoundAsOpset10)));
    if (!as_of_old || node.has_input(3) || node.attrs.contains("axes")) Need(opset_, 11, "this kind of Resize");
    if (!only_grows) Need(opset_, 10, "a scale that may be below 1");
    if (node.attrs.contains("antialias")) Need(opset_, 18, "the attribute antialias");
    Drop(node, 1);
    node.op_type = opset_ == 10 ? "Resize" : "Upsample";
    node.inputs = {node.inputs[0], node.inputs[2]};
    node.attrs = {{"mode", mode}};
  }

  /// Expresses the rounding of opset 10 in a later opset: one Resize shrinks axes and rounds up, and a second enlarges
  /// axes and rounds down.
  void WriteOpset10Resize(OnnxNode node) {
    const std::optional<Array<Any>> scales = NumbersOf(node.inputs.at(2));
    const bool grows =
        !scales || std::ranges::any_of(*scales, [](const Any& scale) { return scale.cast<double>() > 1; });
    const bool is_nearest = node.Attr<String>("mode", "nearest") == "nearest";
    if (is_nearest) Need(opset_, 10, "a scale that may be below 1");
    node.attrs.Set("nearest_mode", "ceil");
    if (is_nearest && grows) {
      const Value one = sink_->Constant(NDArray::Scalar(1.0F));
      node.inputs[0] = Apply("Resize", {node.inputs[0], {}, Apply("Min", {node.inputs[2], one})}, node.attrs);
      node.inputs[2] = Apply("Max", {node.inputs[2], one});
      node.attrs.Set("nearest_mode", "floor");
    }
    Write(std::move(node));
  }

  void AdjustReduce(OnnxNode& node) const {
    const bool has_axes =
        node.has_input(1) && node.inputs[1].constant.defined() && node.inputs[1].constant->size() != 0;
    if (node.attrs.contains("noop_with_empty_axes") && !has_axes) {
      Need(opset_, node.op_type == "ReduceSum" ? 13 : 18, "the attribute noop_with_empty_axes");
    }
    node.attrs.erase("noop_with_empty_axes");
  }

  void AdjustDropout(OnnxNode& node) {
    if (node.has_input(2) && AllAre(node.inputs[2], false)) Drop(node, 2);
    if (node.has_input(1) && !node.has_input(2) && !NumbersOf(node.inputs[1])) Drop(node, 1);
    node.attrs.erase("seed");
    if (node.outputs.size() < 2 || node.has_input(2) || sink_->opsets().BothBefore(12)) return;
    // The old operator leaves its mask undefined outside training.
    if (!node.outputs[1].name.empty()) {
      Write(
          {"Expand", {sink_->Constant(NDArray::Scalar(true)), Apply("Shape", {node.inputs.at(0)})}, {node.outputs[1]}});
    }
    node.outputs.resize(1);
  }

  void MoveInputsToAttributes(OnnxNode& node) {
    for (const FormerAttribute& former : kFormerAttributes) {
      if (opset_ >= former.input_since || !node.has_input(former.input) || !IsAmong(node.op_type, former.operators))
        continue;
      const std::optional<Array<Any>> numbers = NumbersOf(node.inputs[former.input]);
      if (!numbers) {
        throw OpsetTooOld(StrCat(Quoted(former.name), " other than as a constant of integers or float32"),
                          former.input_since, opset_);
      }
      if (!numbers->empty()) node.attrs.Set(former.name, former.is_list ? Any(*numbers) : numbers->front());
      Drop(node, former.input);
    }
  }

  void CountAxesFromFront(OnnxNode& node) const {
    if (node.inputs.empty() || node.outputs.empty()) return;
    const std::int64_t rank =
        (IsAmong(node.op_type, "OneHot Unsqueeze") ? node.outputs.at(0) : node.inputs.at(0)).rank();
    const auto from_front = [&](std::int64_t axis) {
      if (axis < 0 && rank < 0) MayNeed(11, "a negative axis on a tensor of unknown rank");
      return axis < 0 && rank >= 0 ? axis + rank : axis;
    };
    if (node.attrs.contains("axis")) node.attrs.Set("axis", from_front(node.Attr<std::int64_t>("axis", 0)));
    Ints axes = node.Attr<Ints>("axes", {});
    std::transform(axes.begin(), axes.end(), axes.begin(), from_front);
    if (!axes.empty()) node.attrs.Set("axes", axes);
  }

  void WriteShapePart(OnnxNode node) {
    std::vector<Value> inputs{Apply("Shape", node.inputs), sink_->Constant(Ints{node.Attr<std::int64_t>("start", 0)}),
                              sink_->Constant(Ints{node.Attr<std::int64_t>("end", INT64_MAX)})};
    WriteAs(std::move(node), "Slice", std::move(inputs));
  }

  /// Before opset 13, Softmax and its relatives treated all the axes from `axis` on as one. That matches today's
  /// meaning only for the last axis, so another axis is transposed to the end and back.
  void WriteSoftmax(OnnxNode node) {
    const std::int64_t rank = node.inputs.at(0).rank();
    const auto axis = node.Attr<std::int64_t>("axis", -1);
    if (rank < 0 && axis == -1) MayNeed(11, "a tensor of unknown rank");
    if (rank < 0 && axis != -1) Need(opset_, 13, "a tensor of unknown rank");
    const std::int64_t position = axis < 0 && rank >= 0 ? axis + rank : axis;
    const auto is_one = [](const Dim& size) { return ProvablyEqual(size, 1); };
    const Array<Dim>* shape = node.inputs[0].shape();
    if (rank < 0 || (position < rank && std::all_of(shape->begin() + position + 1, shape->end(), is_one))) {
      node.attrs.Set("axis", position);
      return WriteOldForm(std::move(node));
    }
    node.attrs.Set("axis", rank - 1);
    Ints order;
    for (std::int64_t i = 0; i < rank; ++i) order.push_back(i);
    std::swap(order.at(position), order.back());
    const Value swapped = sink_->Temporary(node.outputs.at(0), MakeUnrankedType(node.inputs[0].dtype()));
    WriteOldForm({node.op_type, {Apply("Transpose", node.inputs, {{"perm", order}})}, {swapped}, node.attrs});
    WriteAs(std::move(node), "Transpose", {swapped}, {{"perm", order}});
  }

  Sink* sink_;
  std::int64_t opset_;
};

}  // namespace reflir::detail::onnx_export
