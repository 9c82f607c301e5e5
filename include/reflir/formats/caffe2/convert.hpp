// Caffe2's operators in terms of ours.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/formats/caffe2/builder.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail::caffe2 {

template <class T>
T Arg(const Operator& op, std::string_view name, T fallback) {
  try {
    const std::optional<Any> value = op.args.Get(name);
    return value ? value->cast<T>() : fallback;
  } catch (Error& error) {
    error.AddContext("argument ", Quoted(name));
    throw;
  }
}

/// From "strides", "stride", or "stride_h" and "stride_w".
inline std::vector<std::int64_t> PerAxis(const Operator& op, std::string_view name, std::int64_t fallback) {
  const auto both = Arg<std::int64_t>(op, name, fallback);
  return Arg<std::vector<std::int64_t>>(op, StrCat(name, 's'),
                                        {Arg(op, StrCat(name, "_h"), both), Arg(op, StrCat(name, "_w"), both)});
}

inline std::vector<NamedValue> WindowAttrs(const Operator& op) {
  const auto pad = [&](const char* side) { return Arg(op, side, Arg<std::int64_t>(op, "pad", 0)); };
  return {
      {"kernel_shape", PerAxis(op, "kernel", 0)},
      {"strides", PerAxis(op, "stride", 1)},
      {"dilations", PerAxis(op, "dilation", 1)},
      {"pads", Arg<std::vector<std::int64_t>>(op, "pads", {pad("pad_t"), pad("pad_l"), pad("pad_b"), pad("pad_r")})}};
}

struct Converted {
  std::string_view op;
  ObjectRef attrs;
};

/// Nothing for an operator, or a use of one, that we have no meaning for.
inline std::optional<Converted> Convert(const Operator& op, const Array<Expr>& inputs) {
  if (op.outputs.size() != 1) return std::nullopt;
  if (op.type == "Relu" || op.type == "Sum") return Converted{op.type, nullptr};
  if (op.type == "FC") {
    return Converted{"Dense",
                     MakeNode("DenseAttrs", {{"axis", Arg(op, "axis", 1)}, {"weight_axis", Arg(op, "axis_w", 1)}})};
  }
  if (op.type == "Softmax") {  // Caffe2 flattens from `axis` on, which is the same only for the last axis.
    const Type type = InferType(inputs[0]);
    const std::int64_t axis = Arg(op, "axis", 1);
    const auto* tensor = type.as<TensorTypeNode>();
    if (tensor == nullptr || (axis != -1 && axis + 1 != std::ssize(tensor->shape))) return std::nullopt;
    return Converted{"Softmax", nullptr};
  }
  if (Arg<std::string>(op, "order", "NCHW") != "NCHW" || Arg(op, "legacy_pad", 0) != 0) return std::nullopt;
  if (op.type == "SpatialBN" && Arg(op, "is_test", 0) != 0) {
    return Converted{"BatchNormalization",
                     MakeNode("BatchNormalizationAttrs", {{"epsilon", Arg(op, "epsilon", 1e-5F)}})};
  }
  if (op.type == "MaxPool" || op.type == "AveragePool") {
    if (Arg(op, "global_pooling", 0) != 0)
      return Converted{op.type == "MaxPool" ? "GlobalMaxPool" : "GlobalAveragePool", nullptr};
    return Converted{op.type, MakeNode(op.type + "Attrs", WindowAttrs(op))};
  }
  if (op.type != "Conv") return std::nullopt;
  std::vector<NamedValue> attrs = WindowAttrs(op);
  attrs.push_back({"group", Arg(op, "group", 1)});
  return Converted{"Conv", MakeNode("ConvAttrs", attrs)};
}

inline void AddOperator(Builder& builder, const Operator& op) {
  try {
    Array<Expr> inputs;
    for (const std::string& name : op.inputs) inputs.push_back(builder.Read(name));
    if (std::optional<Converted> converted = Convert(op, inputs))
      return builder.Write(op, converted->op, inputs, converted->attrs);
    builder.Write(op, "Opaque", inputs,
                  MakeNode("OpaqueAttrs", {{"op_type", op.type}, {"domain", "caffe2"}, {"attrs", op.args}}));
  } catch (Error& error) {
    error.AddContext("line ", op.line, ": ", Printable(op.type));
    throw;
  }
}

}  // namespace reflir::detail::caffe2
