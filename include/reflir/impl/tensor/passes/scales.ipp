// Defines what <reflir/transform/passes/scales.hpp> declares.
//
// A layer computes `W * x + B`. Scaling each channel by `s` and adding `t` gives `(s * W) * x + (s * B + t)`, which is
// the same layer with other constants. A BatchNormalization has `s = scale / sqrt(variance + epsilon)` and `t = bias -
// mean * s`. A Mul or a Div has only an `s`, and an Add or a Sub only a `t`.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/passes/delicate.hpp>
#include <reflir/impl/tensor/passes/facts.hpp>
#include <reflir/impl/tensor/passes/module_runner.hpp>
#include <reflir/transform/passes/scales.hpp>
#include <span>
#include <string_view>
#include <vector>

namespace reflir {
namespace detail::passes {

using Numbers = std::vector<double>;

inline bool IsPlainFloats(const Constant& constant) {
  const DataType dtype = constant->data->dtype();
  return constant->kvs.empty() && constant->data->size() != 0 &&
         (dtype == DataType::Float(32) || dtype == DataType::Float(64));
}

/// Returns one number for each channel, from a constant that has that many or just one. Otherwise it returns none.
inline Numbers PerChannel(const Expr& constant, std::size_t channels) {
  const NDArray& data = constant.as<ConstantNode>()->data;
  Numbers numbers(data->size() == 1 || data->size() == channels ? channels : 0);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::size_t at = i % data->size();
    numbers[i] = data->dtype().bits() == 32 ? data->values<float>()[at] : data->values<double>()[at];
  }
  return numbers;
}

/// Whether broadcasting `constant` against a tensor of this rank varies it along `axis` alone, and adds no axis.
inline bool VariesOnlyAlong(const Expr& constant, std::size_t axis, std::size_t rank) {
  const std::vector<std::int64_t>& shape = constant.as<ConstantNode>()->data->shape();
  if (shape.size() > rank) return false;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] != 1 && i + rank - shape.size() != axis) return false;
  }
  return true;
}

/// A call that is linear in its weight, argument 1, and adds a bias, argument 2.
struct Layer {
  Call call;
  std::size_t rank;
  std::size_t axis;  ///< The axis of the result that holds the channels.
  std::size_t channels;
  std::size_t run;       ///< How many weights in a row belong to one channel.
  Array<Expr> unshared;  ///< The constants that only this call and the next call read.
};

inline std::optional<Layer> AsLayer(const Call& call, const Array<Expr>& unshared) {
  const TensorTypeNode* type = call->checked_type_.as<TensorTypeNode>();
  if (type == nullptr || !type->ranked) return std::nullopt;
  const String& op = call->op.as<OpNode>()->name;
  const std::size_t rank = type->shape.size();
  const std::size_t axis = op == "Dense" ? rank - 1 : 1;
  const std::int64_t* size = axis < rank ? as_const_int(type->shape[axis]) : nullptr;
  const NDArray weight = Downcast<Constant>(call->args[1])->data;
  if (size == nullptr || *size == 0 || std::cmp_greater(*size, weight->size())) return std::nullopt;
  Layer layer{call,    rank, axis, static_cast<std::size_t>(*size), weight->size() / static_cast<std::size_t>(*size),
              unshared};
  if (op == "ConvTranspose") layer.run /= weight->shape()[0];
  if (op == "Gemm" && !GetAttr(AttrsOf(call), "transB").cast<bool>()) layer.run = 1;
  if (op == "Gemm" && call->args.size() > 2 && call->args[2] && !VariesOnlyAlong(call->args[2], 1, 2))
    return std::nullopt;
  return layer;
}

/// Returns `values` with each group of `run` multiplied by the next factor, cyclically. Returns null if a result is not
/// finite.
template <class T, class From>
NDArray Scaled(const std::vector<std::int64_t>& shape, std::span<const From> values, const Numbers& factors,
               std::size_t run) {
  NDArray result = NDArray::Empty(shape, DataType::Of<T>());
  const std::span<T> products = result.mutable_values<T>();
  for (std::size_t start = 0; start < values.size(); start += run) {
    const double factor = factors[start / run % factors.size()];
    for (std::size_t i = start; i < start + run; ++i) {
      products[i] = std::same_as<T, float> ? Narrow(values[i] * factor) : static_cast<T>(values[i] * factor);
      if (!IsFinite(products[i])) return nullptr;
    }
  }
  return result;
}

/// Returns a layer that computes `layer * scale + shift`, to replace `value`. Returns null if a constant has the wrong
/// length, a result is not finite, or a budget is spent.
inline Expr Rescaled(const Layer& layer, const Numbers& scale, Numbers shift, const Expr& value) {
  Array<Expr> args = layer.call->args;
  const bool had_bias = args.size() > 2 && args[2].defined();
  const Numbers bias = had_bias ? PerChannel(args[2], layer.channels) : Numbers(layer.channels);
  if (scale.empty() || shift.empty() || bias.empty()) return nullptr;
  for (std::size_t i = 0; i < layer.channels; ++i) shift[i] += bias[i] * scale[i];
  const bool has_bias = had_bias || std::ranges::any_of(shift, [](double term) { return term != 0; });
  if (has_bias && args.size() < 3) args.push_back(nullptr);

  const NDArray weight = Downcast<Constant>(args[1])->data;
  const bool scales = std::ranges::any_of(scale, [](double factor) { return factor != 1; });
  Array<Expr> freed;
  for (const Expr& constant : layer.unshared) {
    if (scales || constant != args[1]) freed.push_back(constant);
  }
  const std::size_t bias_bytes = has_bias ? layer.channels * weight->dtype().bytes() : 0;
  const auto made = static_cast<double>((scales ? weight->nbytes() : 0) + bias_bytes);
  const double growth = made - GrowthBudget::BytesOf(freed);
  if (!GrowthBudget::Allows(growth) || !FoldWork().Affords(static_cast<double>(weight->nbytes()))) return nullptr;
  const auto replace = [&](std::size_t index, const NDArray& data, std::string_view role) {
    if (data.defined()) args.Set(index, MakeConstant(data, {.name = PartName(value, role)}));
    return data.defined();
  };
  const auto fold = [&]<class T>(std::span<const T> weights) {
    return (!scales || replace(1, Scaled<T>(weight->shape(), weights, scale, layer.run), "weight")) &&
           (!has_bias || replace(2, Scaled<T, double>({std::ssize(shift)}, shift, {1.0}, 1), "bias"));
  };
  const bool folded = weight->dtype().bits() == 32 ? fold(weight->values<float>()) : fold(weight->values<double>());
  return folded && GrowthBudget::TrySpend(growth) ? MakeCall(layer.call->op, args, layer.call->attrs) : nullptr;
}

inline Expr WithNormalization(const std::optional<Layer>& layer, const Call& norm) {
  if (!layer || layer->axis != 1) return nullptr;
  const auto input = [&](std::size_t index) { return PerChannel(norm->args[index], layer->channels); };
  Numbers scale = input(1);
  Numbers shift = input(2);
  const Numbers mean = input(3);
  const Numbers variance = input(4);
  if (scale.empty() || shift.empty() || mean.empty() || variance.empty()) return nullptr;
  const auto epsilon = GetAttr(AttrsOf(norm), "epsilon").cast<double>();
  for (std::size_t i = 0; i < layer->channels; ++i) {
    scale[i] /= std::sqrt(variance[i] + epsilon);
    shift[i] -= mean[i] * scale[i];
  }
  return Rescaled(*layer, scale, shift, norm);
}

inline Expr WithArithmetic(const std::optional<Layer>& layer, const Call& arithmetic, const Constant& operand) {
  if (!layer || !VariesOnlyAlong(operand, layer->axis, layer->rank)) return nullptr;
  const String& op = arithmetic->op.as<OpNode>()->name;
  Numbers numbers = PerChannel(operand, layer->channels);
  for (double& number : numbers) number = op == "Sub" ? -number : (op == "Div" ? 1 / number : number);
  return op == "Mul" || op == "Div" ? Rescaled(*layer, numbers, Numbers(layer->channels), arithmetic)
                                    : Rescaled(*layer, Numbers(layer->channels, 1), numbers, arithmetic);
}

inline std::vector<Rule> ScaleRules(DelicateValues& delicate) {
  using namespace pattern;
  const Capture<Call> layer;
  const Capture<Call> next;
  const Capture<Constant> operand;
  const Capture<Array<Expr>> own;
  const Capture<Array<Expr>> nexts;
  const auto layer_of = [=, &delicate](const Matched& m) -> std::optional<Layer> {
    if (!delicate.AllowsRounding(m[next])) return std::nullopt;
    Array<Expr> unshared = m[own];
    for (const Expr& constant : m[nexts]) unshared.push_back(constant);
    return AsLayer(m[layer], unshared);
  };
  const auto floats = Is<Constant>().Where(&IsPlainFloats);
  const auto weighted = [&](const Ops& ops) { return CallOf(ops, Anything(), floats, Optional(floats)); };
  const auto normalized = [&](const Pattern<Any>& input) {
    return CallOf("BatchNormalization", input, floats, floats, floats, floats).Attr("training_mode", false);
  };
  const auto before = SingleUse(layer &
                                (weighted({"Conv", "Dense"}) | weighted("ConvTranspose").Attr("group", 1) |
                                 weighted("Gemm").Attr("beta", 1) | normalized(Anything())) &
                                UnsharedOperands<ConstantNode>(own));
  const auto arithmetic = [=](const Matched& m) { return WithArithmetic(layer_of(m), m[next], m[operand]); };
  const auto either_side = [&](const char* commutes, const char* inverse) {
    return next & (Commutative(commutes, before, operand & floats) | CallOf(inverse, before, operand & floats)) &
           UnsharedOperands<ConstantNode>(nexts);
  };
  return {{"batch_norm", next & normalized(before) & UnsharedOperands<ConstantNode>(nexts),
           [=](const Matched& m) { return WithNormalization(layer_of(m), m[next]); }},
          {"scale", either_side("Mul", "Div"), arithmetic},
          {"bias", either_side("Add", "Sub"), arithmetic}};
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass FoldScales() {
  const auto step = [](const ObjectRef& root, Diagnostics& diagnostics) {
    detail::passes::DelicateValues delicate(root);
    return Pass("rules", detail::passes::ScaleRules(delicate)).step()(root, diagnostics);
  };
  return BasicPass<ModuleNode>(AnyPass("fold_scales", step).Promising(detail::kStandardPass));
}

REFLIR_REGISTER_PASS("fold_scales", &FoldScales);

}  // namespace reflir
