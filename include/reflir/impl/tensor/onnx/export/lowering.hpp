// Lowering what ONNX or ONNX Runtime lacks: Dense, and pools whose padding is at least as wide as their kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <reflir/impl/tensor/onnx/export/downgrade.hpp>
#include <utility>

namespace reflir::detail::onnx_export {

/// Merges the axes of `x` from `axis` on into one, and keeps the earlier axes.
inline Value FlattenTail(Downgrader& out, const Value& x, std::int64_t axis) {
  if (axis == -1 || axis == x.rank() - 1) return x;
  if (axis < 0) throw TypeError("the axis ", axis, " needs an input of known rank");
  if (axis == 1) return out.Apply("Flatten", {x});
  Ints shape(axis, 0);  // A zero copies the input's dimension.
  shape.push_back(-1);
  return out.Apply("Reshape", {x, out.sink().Constant(shape)});
}

inline void WriteDense(Downgrader& out, OnnxNode node) {
  const auto axis_of = [&](const char* name, const Value& value, std::int64_t fallback) {
    const auto axis = node.Attr(name, fallback);
    return axis < 0 && value.rank() >= 0 ? axis + value.rank() : axis;
  };
  const std::int64_t axis = axis_of("axis", node.inputs.at(0), -1);
  Value weight = node.inputs.at(1);
  if (const std::int64_t split = axis_of("weight_axis", weight, 1); split != 1 || weight.rank() != 2) {
    weight = out.Apply("Flatten", {weight}, {{"axis", split}});
  }
  const DataType dtype = node.inputs[0].dtype();
  Value x = FlattenTail(out, node.inputs[0], axis);
  x.type = MakeUnrankedType(dtype);
  Value bias = node.has_input(2) ? node.inputs[2] : Value();
  if (node.has_input(2) && bias.rank() != 1) bias = out.Apply("Reshape", {bias, out.sink().Constant(Ints{-1})});
  // ONNX Runtime has Gemm only for floats.
  if (axis == 1 && dtype.is_float()) return out.WriteAs(std::move(node), "Gemm", {x, weight, bias}, {{"transB", 1}});
  weight = out.Apply("Transpose", {weight});
  if (bias.name.empty()) return out.WriteAs(std::move(node), "MatMul", {x, weight});
  out.WriteAs(std::move(node), "Add", {out.Apply("MatMul", {x, weight}), bias});
}

/// Whether a pool's padding is at least as wide as its kernel. Only Caffe2 writes such pools, and never with
/// `ceil_mode` or indices.
inline bool NeedsExplicitPad(const OnnxNode& node) {
  if (node.op_type != "MaxPool" && node.op_type != "AveragePool") return false;
  if (node.outputs.size() != 1 || node.attrs.contains("ceil_mode") || node.attrs.contains("auto_pad")) return false;
  const Ints kernel = node.Attr<Ints>("kernel_shape", {});
  const Ints pads = node.Attr<Ints>("pads", {});
  for (std::size_t i = 0; i < pads.size() && pads.size() == 2 * kernel.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return node.inputs.at(0).dtype().is_float();
  }
  return false;
}

inline void WritePaddedPool(Downgrader& out, OnnxNode node) {
  const Value x = node.inputs[0];
  const auto number = [&](float value) {
    Value constant = out.sink().Constant(NDArray::Scalar(value));
    return x.dtype() == constant.dtype() ? constant : out.Apply("Cast", {constant}, {{"to", x.dtype()}});
  };
  Ints pads = node.Attr<Ints>("pads", {});
  pads.insert(pads.begin() + std::ssize(pads) / 2, 2, 0);
  pads.insert(pads.begin(), 2, 0);
  const auto padded = [&](const Value& tensor, float fill) {
    return out.Apply("Pad", {tensor, out.sink().Constant(pads), number(fill)});
  };
  // ONNX Runtime folds a pad of zeros back into the pool, and then refuses it. It overlooks -0 only in a tensor.
  const float zero = out.sink().opset() >= 11 ? -0.0F : std::numeric_limits<float>::min();
  node.attrs.erase("pads");
  if (node.op_type == "MaxPool" || node.attrs.contains("count_include_pad")) {
    node.inputs = {padded(x, node.op_type == "MaxPool" ? std::numeric_limits<float>::lowest() : zero)};
    return out.Write(std::move(node));
  }
  // The average without the padding is the average of the whole window, divided by the share of it that is not padding.
  const Value ones = out.Apply("Expand", {number(1), out.Apply("Shape", {x})});
  const Value share = out.Apply("AveragePool", {padded(ones, zero)}, node.attrs);
  const Value whole = out.Apply("AveragePool", {padded(x, zero)}, node.attrs);
  out.WriteAs(std::move(node), "Div", {whole, out.Apply("Clip", {share, number(0x1p-24F)})});
}

/// `node` is Dense or an operator of ONNX's default domain.
inline void Lower(Sink& sink, OnnxNode node) {
  Downgrader out(sink);
  if (node.op_type == "Dense") return WriteDense(out, std::move(node));
  if (NeedsExplicitPad(node)) {
    WritePaddedPool(out, std::move(node));
  } else {
    out.Write(std::move(node));
  }
}

}  // namespace reflir::detail::onnx_export
