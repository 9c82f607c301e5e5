// Defines what <reflir/transform/passes/simplify.hpp> declares.
//
// A round removes the transposes around elementwise regions, applies all the rules in one sweep, and merges duplicates.
// Merging can enable more rules, so there are up to four rounds. In `Neg(Neg(Relu(x))) + Relu(x)`, the sweep removes
// the Negs, the two Relus are merged, and the second round finds nothing.
#pragma once

#include <algorithm>
#include <cmath>
#include <reflir/impl/tensor/passes/delicate.hpp>
#include <reflir/impl/tensor/passes/identities.ipp>
#include <reflir/impl/tensor/passes/module_runner.hpp>
#include <reflir/impl/tensor/passes/shapes.ipp>
#include <reflir/impl/tensor/passes/transposes.ipp>
#include <reflir/transform/passes/simplify.hpp>
#include <vector>

namespace reflir {
namespace detail::passes {

/// Rules for calls that do nothing but return an input.
inline std::vector<Rule> NoOpRules() {
  using namespace pattern;
  const Capture<Expr> x;
  const Capture<Expr> other;
  const Capture<Call> call;
  const Capture<Call> maker;
  const auto any = Anything();
  const auto input = [=](const Matched& m) { return m[x]; };
  const auto input_if = [=](bool (*test)(const Call&)) {
    return [=](const Matched& m) { return test(m[call]) ? m[call]->args[0] : nullptr; };
  };
  const auto of_call = [=](Expr (*replace)(const Call&)) { return [=](const Matched& m) { return replace(m[call]); }; };
  const auto unless_it_grows = [=](const Matched& m) { return Covers(m[x], ShapeOf(m[other])) ? m[x] : nullptr; };
  // The sum of -0.0 and 0.0 is 0.0, so among floats only x + -0.0 and x - 0.0 give back x.
  const auto zero = [](bool negative) {
    return Filled(0).Where([negative](const Constant& constant) {
      if (!DtypeOf(constant).is_float()) return true;
      return std::signbit(kernels::ValuesAs<double>(constant->data)[0]) == negative;
    });
  };
  const auto opaque = [](const auto& type) { return CallOf("Opaque").Attr("domain", "").Attr("op_type", type); };
  const auto makes_sequence =
      Is<String>().Where([](const String& op) { return IsAmong(op, "SequenceConstruct SplitToSequence"); });
  return {
      {"times_one", Commutative({"Mul", "And"}, x, other & Filled(1)) | CallOf({"Div", "Pow"}, x, other & Filled(1)),
       unless_it_grows},
      {"plus_zero", Commutative({"Add", "Or", "Xor"}, x, other & zero(true)) | CallOf("Sub", x, other & zero(false)),
       unless_it_grows},
      // The sum in a matrix multiplication starts from 0.0, so it is never -0.0, and either zero may be dropped.
      {"zero_bias", Commutative("Add", x & CallOf({"Conv", "Dense", "Gemm", "MatMul"}), other & Filled(0)),
       unless_it_grows},
      {"idle_expand", call & CallOf("Expand"), input_if(&ExpandsNothing)},
      {"idle_tile", call & CallOf("Tile"), input_if([](const Call& c) { return HoldsOnly(c->args[1], 1); })},
      {"idle_pad", call & CallOf("Pad"), input_if([](const Call& c) { return HoldsOnly(c->args[1], 0); })},
      {"idle_slice", call & CallOf("Slice"),
       input_if([](const Call& c) { return HaveSameShape(c, c->args[0]) && HoldsOnly(ArgOf(c, 4), 1); })},
      {"one_part", CallOf("Split", x, any) & Field(&CallNode::num_outputs, 1), input},
      {"empty_part", call & CallOf("Concat"), of_call(&WithoutEmptyParts)},
      {"known_branch", call & CallOf("If"), of_call(&TakenBranch)},
      {"always_first", call & CallOf("Where", Filled(1), any, any),
       of_call([](const Call& c) { return Chosen(c, 1); })},
      {"always_second", call & CallOf("Where", Filled(0), any, any),
       of_call([](const Call& c) { return Chosen(c, 2); })},
      {"undone", CallOf("Neg", CallOf("Neg", x)) | CallOf("Not", CallOf("Not", x)), input},
      {"sequence_item", call & opaque("SequenceAt").Args(Items(maker & opaque(makes_sequence), any)),
       [=](const Matched& m) { return ItemOfSequence(m[call], m[maker]); }},
      {"known_dtype", call & CallOf("CastLike", x, any), [=](const Matched& m) -> Expr {
         if (DtypeOf(m[call]).is_void() || DtypeOf(m[call]).bits() <= 8 ||
             std::ranges::count(kOnnxDataTypes, DtypeOf(m[call])) == 0)
           return nullptr;
         return CallOp("Cast", {m[x]}, {{"to", DataTypeToOnnx(DtypeOf(m[call]))}});
       }}};
}

/// Rules that replace two calls by one.
inline std::vector<Rule> PairRules(DelicateValues& delicate) {
  using namespace pattern;
  const Capture<Expr> x;
  const Capture<Expr> y;
  const Capture<Constant> a;
  const Capture<Constant> b;
  const Capture<Expr> op;
  const Capture<Call> outer;
  const Capture<Call> inner;
  const Capture<Array<Expr>> unshared;
  const auto any = Anything();
  const auto only = [&](const Pattern<Call>& call) { return SingleUse(inner & call); };
  const auto of_both = [=](Expr (*replace)(const Call&, const Call&)) {
    return [=](const Matched& m) { return replace(m[outer], m[inner]); };
  };
  const auto regrouped = [=, &delicate](const Matched& m) -> Expr {
    if (DtypeOf(m[b]).is_float() && !delicate.AllowsRounding(m[outer])) return nullptr;
    return Regrouped(m[outer], m[inner], m[x], m[a], m[b], m[unshared]);
  };
  const auto with_constant = [&](const char* name) {
    return only(Commutative(name, x, a) & UnsharedOperands<ConstantNode>(unshared));
  };
  const auto integers = Is<Expr>().Where([](const Expr& value) { return DtypeOf(value).is_integer(); });
  const auto floats = Is<Expr>().Where([](const Expr& value) { return DtypeOf(value).is_float(); });
  const auto weighted = only(CallOf("MatMul", x & floats, a & HasRank(2)) & UnsharedOperands<ConstantNode>(unshared));
  const auto by_column = b.Where([](const Constant& c) { return c->data->ndim() <= 1; });
  const Ops reshapes = OpsIn(kReshaping);
  const auto computed = Is<Call>() | Is<TupleGetItem>();
  const auto with_ones = [=](const Matched& m) { return WithOnesLike(m[x], m[outer]); };
  return {{"twice",
           CallOf({"Abs", "Ceil", "Floor", "Relu", "Round", "Sign"}, x & Field(&CallNode::op, op)) &
               Field(&CallNode::op, op),
           [=](const Matched& m) { return m[x]; }},
          {"two_clips", outer & CallOf({"Clip", "Relu"}, only(CallOf({"Clip", "Relu"})), any, any), of_both(&OneClip)},
          {"two_factors", outer & Commutative("Mul", with_constant("Mul"), b), regrouped},
          {"two_terms", outer & Commutative("Add", with_constant("Add"), b & integers), regrouped},
          {"scaled_product", outer & (Commutative("Mul", weighted, by_column) | CallOf("Div", weighted, by_column)),
           regrouped},
          {"two_casts", outer & CallOf("Cast", inner & CallOf("Cast", x)),
           [=](const Matched& m) {
             return IsRedundantCast(DtypeOf(m[x]), DtypeOf(m[inner]), DtypeOf(m[outer])) ? CallLike(m[outer], {m[x]})
                                                                                         : nullptr;
           }},
          {"two_concats", outer & CallOf("Concat") & UnsharedOperands<CallNode>(unshared),
           [=](const Matched& m) { return WithPartsOf(m[outer], m[unshared]); }},
          {"two_slices", outer & CallOf("Slice", only(CallOf("Slice")), any, any, any, any), of_both(&OneSlice)},
          {"only_ones", outer & (CallOf(reshapes, CallOf(reshapes, x, any), any) | CallOf("Reshape", x, computed)),
           with_ones},
          {"kept_axes", outer & CallOf(reshapes, only(CallOf(OpsIn(kReducing))), any),
           of_both([](const Call& reshape, const Call& reduce) {
             return IfShapedLike(reshape,
                                 CallLike(reduce, reduce->args, {{"keepdims", !AttrOf<bool>(reduce, "keepdims")}}));
           })},
          {"transposed_input",
           outer & (CallOf("Gemm", inner & CallOf("Transpose"), any, any) |
                    CallOf("Gemm", any, inner & CallOf("Transpose"), any)),
           of_both(&WithTransposedInput)},
          {"product_and_bias",
           outer & Commutative("Add", only(CallOf("MatMul", x & HasRank(2) & floats, y & HasRank(2))), op),
           [=, &delicate](const Matched& m) {
             const bool fits = Covers(m[inner], ShapeOf(m[op])) && delicate.AllowsRounding(m[outer]);
             return fits ? CallOp("Gemm", {m[x], m[y], m[op]}) : nullptr;
           }},
          {"padded_input",
           outer & CallOf("Conv", inner & CallOf("Pad", any, any, Optional(Filled(0)), any).Attr("mode", "constant"),
                          any, any)
                       .Attr("auto_pad", "NOTSET"),
           of_both(&WithPadding)}};
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass Simplify(FoldOptions options) {
  using namespace detail::passes;
  const auto step = [options, merge = MergeDuplicates()](const ObjectRef& root, Diagnostics& diagnostics) {
    constexpr int kMostRounds = 4;
    DelicateValues delicate(root);
    const AnyPass::Step sweep =
        AfterRegions(Together({IdentityRules(), FoldingRules(options), ShapeRules(), ReshapeRules(),
                               KeepingTypes(Together({NoOpRules(), PairRules(delicate), TransposeRules()}))}));
    Rewritten<ObjectRef> all{{}, root};
    for (int round = 0; round < kMostRounds && all.converged; ++round) {
      const Rewritten<ObjectRef> swept = sweep(all.root, diagnostics);
      all.root = swept.root;
      if (swept.fired.empty()) break;
      for (const auto& [name, count] : swept.fired) all.fired[name] += count;
      all.converged = swept.converged;
      all.unsettled = swept.unsettled;
      all.root = merge.step()(swept.root, diagnostics).root;
      if (all.root.same_as(swept.root)) break;
      delicate = DelicateValues(all.root);
    }
    return all;
  };
  return BasicPass<ModuleNode>(AnyPass("simplify", step).Promising(detail::kStandardPass));
}

REFLIR_REGISTER_PASS("simplify", [] { return Simplify(); });

}  // namespace reflir
