// Defines what <reflir/transform/passes/fusions.hpp> declares.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <optional>
#include <reflir/impl/tensor/eval/movement.hpp>
#include <reflir/impl/tensor/passes/facts.hpp>
#include <reflir/transform/passes/fusions.hpp>
#include <string_view>
#include <vector>

namespace reflir {
namespace detail::passes {

using AnyExpr = pattern::Pattern<Expr>;

/// Matches a constant of one float that equals `number` to about five digits, or to the precision of a 16-bit dtype.
inline AnyExpr About(double number) {
  return pattern::Is<Constant>().Where([number](const Constant& constant) {
    const double tolerance = constant->data->dtype().bits() > 16 ? 1e-5 : 4e-3;
    return std::abs(FloatOf(constant).value_or(0) / number - 1) <= tolerance;
  });
}

inline AnyExpr Times(const AnyExpr& a, const AnyExpr& b) { return pattern::Commutative("Mul", a, b); }

inline AnyExpr Plus(const AnyExpr& a, const AnyExpr& b) { return pattern::Commutative("Add", a, b); }

inline AnyExpr MeanOf(const AnyExpr& x, const pattern::Capture<Expr>& axes) {
  return pattern::CallOf("ReduceMean", x, axes).Attr("keepdims", true);
}

/// Matches `x / Sqrt(ReduceMean(x * x) + epsilon)`, in the usual spellings.
inline AnyExpr OverDeviation(const AnyExpr& x, const pattern::Capture<Expr>& axes,
                             const pattern::Capture<Expr>& epsilon) {
  using pattern::CallOf;
  const AnyExpr root = CallOf(
      "Sqrt", Plus(MeanOf(CallOf("Pow", x, pattern::Filled(2) | About(2)) | CallOf("Mul", x, x), axes), epsilon));
  return CallOf("Div", x, root) | Times(x, CallOf("Reciprocal", root) | CallOf("Div", About(1), root));
}

/// Makes a call of the normalisation `op` with a scale of ones. Returns null unless the axes are the last ones and have
/// constant dimensions. It also declines float64, which the operator would compute in float32.
inline Expr Normalization(std::string_view op, const Expr& x, const Expr& axes, const Expr& epsilon,
                          const Expr& value) {
  std::optional<Ints> last = AxesOf(axes, x, 0);
  if (!last || last->empty() || !FloatOf(epsilon) || DtypeOf(x).bits() > 32) return nullptr;
  std::ranges::sort(*last);
  if (*last != kernels::Between(RankOf(x) - std::ssize(*last), RankOf(x))) return nullptr;
  const Array<Dim> sizes(ShapeOf(x)->end() - std::ssize(*last), ShapeOf(x)->end());
  constexpr std::size_t kMostOnes = std::size_t{1} << 16;
  if (!SmallCount(sizes, kMostOnes)) return nullptr;
  const NDArray ones = kernels::Filled(kernels::ScalarOf(1, DtypeOf(x)), ConvertToConstants(sizes));
  return CallOp(op, {x, MakeConstant(ones, {.name = PartName(value, "scale")})},
                {{"axis", -std::ssize(*last)}, {"epsilon", Narrow(*FloatOf(epsilon))}});
}

/// Returns a rule that folds a following Mul into a normalisation's scale (`input` 1), or an Add into its bias (2).
inline Rule Absorbing(const char* name, const char* op, std::size_t input) {
  using namespace pattern;
  const Capture<Call> norm;
  const Capture<Expr> weight;
  const auto ones = Is<Constant>().Where([](const Constant& scale) {
    return kernels::IsConvertible(DtypeOf(scale)) &&
           std::ranges::all_of(kernels::ValuesAs<double>(scale->data), [](double v) { return v == 1; });
  });
  const AnyExpr bare = SingleUse(norm & CallOf(op, Anything(), input == 1 ? Pattern<Any>(ones) : Anything()));
  return {name, input == 1 ? Times(bare, weight) : Plus(bare, weight), [=](const Matched& m) -> Expr {
            const Expr scale = m[norm]->args[1];
            if (!HaveSameShape(m[weight], scale)) return nullptr;
            return CallLike(m[norm], input == 1 ? Array<Expr>{m[norm]->args[0], m[weight]}
                                                : Array<Expr>{m[norm]->args[0], scale, m[weight]});
          }};
}

/// A value without the constant factors that it was multiplied by, before or after a transpose.
struct Unscaled {
  Expr value;
  double factor = 1;

  explicit Unscaled(const Expr& scaled) : value(scaled) {
    const Call transpose = AsCallOf(scaled, "Transpose");
    if (transpose.defined()) value = transpose->args[0];
    while (TakeFactor()) continue;
    if (transpose.defined()) value = value == transpose->args[0] ? scaled : Expr(CallLike(transpose, {value}));
    InferType(value);
  }

 private:
  bool TakeFactor() {
    const bool divides = AsCallOf(value, "Div").defined();
    const Call call = AsCallOf(value, divides ? "Div" : "Mul");
    if (!call.defined()) return false;
    const std::size_t constant = divides || FloatOf(call->args[1]) ? 1 : 0;
    const std::optional<double> number = FloatOf(call->args[constant]);
    if (!number || !HaveSameShape(call, call->args[1 - constant])) return false;
    factor *= divides ? 1 / *number : *number;
    value = call->args[1 - constant];
    return true;
  }
};

/// Expands a mask to the lengths of the query and the key, since Attention does not broadcast its last two axes.
inline Expr FullMask(const Expr& mask, const Expr& query, const Expr& key, const Expr& value) {
  const Array<Dim>& own = *ShapeOf(mask);
  if (own.size() >= 2 && ProvablyEqual(own[own.size() - 2], (*ShapeOf(query))[2]) &&
      ProvablyEqual(own.back(), (*ShapeOf(key))[2]))
    return mask;
  const auto length = [](const Expr& x) { return CallOp("Shape", {x}, {{"start", 2}, {"end", 3}}); };
  const std::int64_t* rows = as_const_int((*ShapeOf(query))[2]);
  const std::int64_t* columns = as_const_int((*ShapeOf(key))[2]);
  if (rows != nullptr && columns != nullptr)
    return CallOp("Expand", {mask, ListFor(value, "mask_shape", {*rows, *columns})});
  return CallOp("Expand", {mask, CallOp("Concat", {length(query), length(key)}, {{"axis", 0}})});
}

/// Makes the Attention call, or returns null. The softmax read `scores + mask`, where `mask` may be null.
inline Expr AttentionOf(const Expr& scores, const Expr& mask, const Expr& values, const Expr& result) {
  const Unscaled product(scores);
  const Call pair = AsCallOf(product.value, "MatMul");
  if (!pair.defined() || (mask.defined() && !Covers(scores, ShapeOf(mask)))) return nullptr;
  const Unscaled query(pair->args[0]);
  const Unscaled columns(pair->args[1]);
  for (const Expr& part : {query.value, columns.value, values}) {
    if (RankOf(part) != 4 ||
        !std::equal(ShapeOf(part)->begin(), ShapeOf(part)->begin() + 2, ShapeOf(query.value)->begin(), &ProvablyEqual))
      return nullptr;
  }
  const float scale = Narrow(product.factor * query.factor * columns.factor);
  if (!std::isnormal(scale) || scale < 0 || DtypeOf(values).bits() > 32) return nullptr;
  const Expr key = CallOp("Transpose", {columns.value}, {{"perm", Ints{0, 1, 3, 2}}});
  InferType(key);
  Array<Expr> args{query.value, key, values};
  if (mask.defined()) args.push_back(FullMask(mask, query.value, key, result));
  return CallOp("Attention", args, {{"scale", scale}});
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass FuseLayerNormalization() {
  using namespace pattern;
  using namespace detail::passes;
  const Capture<Expr> x;
  const Capture<Expr> centred;
  const Capture<Expr> mean_axes;
  const Capture<Expr> axes;
  const Capture<Expr> epsilon;
  const auto fused = [=](const Matched& m) -> Expr {
    if (AxesOf(m[axes], m[x], 0) != AxesOf(m[mean_axes], m[x], 0)) return nullptr;
    return Normalization("LayerNormalization", m[x], m[axes], m[epsilon], Downcast<Expr>(m.root()));
  };
  return detail::StandardPass(
      "fuse_layer_norm",
      KeepingTypes(
          {{"layer_norm", OverDeviation(centred & CallOf("Sub", x, MeanOf(x, mean_axes)), axes, epsilon), fused},
           Absorbing("scale", "LayerNormalization", 1),
           Absorbing("bias", "LayerNormalization", 2)}));
}

REFLIR_TENSOR_API Pass FuseRmsNormalization() {
  using namespace detail::passes;
  const pattern::Capture<Expr> x;
  const pattern::Capture<Expr> axes;
  const pattern::Capture<Expr> epsilon;
  const auto fused = [=](const Matched& m) {
    return Normalization("RMSNormalization", m[x], m[axes], m[epsilon], Downcast<Expr>(m.root()));
  };
  return detail::StandardPass("fuse_rms_norm", KeepingTypes({{"rms_norm", OverDeviation(x, axes, epsilon), fused},
                                                             Absorbing("scale", "RMSNormalization", 1)}));
}

REFLIR_TENSOR_API Pass FuseGelu() {
  using namespace pattern;
  using namespace detail::passes;
  const Capture<Expr> x;
  const auto rule = [&](const char* name, const char* approximate, const AnyExpr& curve) -> Rule {
    const AnyExpr gate = Plus(curve, About(1));
    const AnyExpr half = About(0.5);
    return {name, Times(Times(x, gate), half) | Times(Times(x, half), gate) | Times(Times(gate, half), x),
            [=](const Matched& m) {
              return DtypeOf(m[x]).bits() <= 32 ? CallOp("Gelu", {m[x]}, {{"approximate", approximate}}) : nullptr;
            }};
  };
  const AnyExpr shrunk = CallOf("Div", x, About(std::numbers::sqrt2)) | Times(x, About(1 / std::numbers::sqrt2));
  const AnyExpr cube = CallOf("Pow", x, Filled(3) | About(3)) | Times(x, CallOf("Mul", x, x));
  const AnyExpr bent = Times(Plus(x, Times(cube, About(0.044715))), About(std::sqrt(2 / std::numbers::pi)));
  return detail::StandardPass("fuse_gelu", KeepingTypes({rule("exact", "none", CallOf("Erf", shrunk)),
                                                         rule("tanh", "tanh", CallOf("Tanh", bent))}));
}

REFLIR_TENSOR_API Pass FuseAttention() {
  using namespace pattern;
  using namespace detail::passes;
  const Capture<Expr> scores;
  const Capture<Expr> mask;
  const Capture<Expr> values;
  const Capture<Expr> weights;
  const auto softmax = CallOf("Softmax", Plus(scores, mask) | scores);
  const AnyExpr plain = weights & (softmax.Attr("axis", -1) | softmax.Attr("axis", 3));
  const auto fused = [=](const Matched& m) {
    return AttentionOf(m[scores], m[mask], m[values], Downcast<Expr>(m.root()));
  };
  // A query whose keys are all masked has weights of NaN, which PyTorch sets to 0. Setting its result to 0 is the same.
  const auto guarded = [=](const Matched& m) -> Expr {
    const Expr result = fused(m);
    if (!result.defined()) return nullptr;
    return CallOp("Where", {CallOp("IsNaN", {result}), ScalarFor(Downcast<Expr>(m.root()), "zero", 0), result});
  };
  const auto zero = Is<Constant>().Where([](const Constant& constant) { return FloatOf(constant) == 0; });
  return detail::StandardPass(
      "fuse_attention",
      KeepingTypes(
          {{"attention", CallOf("MatMul", SingleUse(plain), values), fused},
           {"guarded_attention",
            CallOf("MatMul", SingleUse(CallOf("Where", CallOf("IsNaN", weights), zero, plain)), values), guarded}}));
}

REFLIR_TENSOR_API Pass FuseHardSwish() {
  using namespace pattern;
  using namespace detail::passes;
  const Capture<Expr> x;
  const Capture<Call> gate;
  const auto fused = [=](const Matched& m) -> Expr {
    const auto is = [&](const char* name, double number) {
      return m[gate]->attrs.defined() && std::abs(GetAttr(m[gate]->attrs, name).cast<double>() / number - 1) <= 1e-5;
    };
    if (m.has(gate) && !(is("alpha", 1.0 / 6) && is("beta", 0.5))) return nullptr;
    return DtypeOf(m[x]).bits() <= 32 ? CallOp("HardSwish", {m[x]}) : nullptr;
  };
  const auto zero = Is<Constant>().Where([](const Constant& constant) { return FloatOf(constant) == 0; });
  const AnyExpr clipped = CallOf("Clip", Plus(x, About(3)), zero, About(6));
  const auto sixth = [](const AnyExpr& of) { return CallOf("Div", of, About(6)) | Times(of, About(1.0 / 6)); };
  const AnyExpr whole = Times(x, gate & CallOf("HardSigmoid", x)) | sixth(Times(x, clipped)) | Times(x, sixth(clipped));
  return detail::StandardPass("fuse_hard_swish", KeepingTypes({{"hard_swish", whole, fused}}));
}

REFLIR_TENSOR_API std::vector<Pass> FusionPasses(std::int64_t max_opset) {
  const std::array<std::pair<Pass (*)(), std::int64_t>, 5> all{{{&FuseLayerNormalization, 17},
                                                                {&FuseRmsNormalization, 23},
                                                                {&FuseGelu, 20},
                                                                {&FuseHardSwish, 14},
                                                                {&FuseAttention, 23}}};
  std::vector<Pass> passes;
  for (const auto& [make, opset] : all) {
    if (max_opset == 0 || opset <= max_opset) passes.push_back(make());
  }
  return passes;
}

REFLIR_REGISTER_PASS("fuse_attention", &FuseAttention);

REFLIR_REGISTER_PASS("fuse_gelu", &FuseGelu);

REFLIR_REGISTER_PASS("fuse_hard_swish", &FuseHardSwish);
REFLIR_REGISTER_PASS("fuse_layer_norm", &FuseLayerNormalization);

REFLIR_REGISTER_PASS("fuse_rms_norm", &FuseRmsNormalization);

}  // namespace reflir
