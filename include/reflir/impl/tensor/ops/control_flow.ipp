// The type rules and the registration of the operators in <reflir/ops/control_flow.hpp>.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/impl/tensor/ir/loop_types.hpp>
#include <reflir/impl/tensor/ops/family.hpp>
#include <reflir/ops/control_flow.hpp>
#include <string>

namespace reflir::detail::ops {

inline const FunctionNode& SubgraphInput(const TypeContext& context, std::size_t input, std::size_t params) {
  const ExprNode& expr = context.input(input);
  if (!expr.IsInstance<FunctionNode>()) throw TypeError("input ", input, " must be a Function");
  const auto& function = static_cast<const FunctionNode&>(expr);
  if (function.params.size() != params)
    throw TypeError("the subgraph has ", function.params.size(), " inputs but needs ", params);
  return function;
}

inline Array<Expr> ResultsOf(const FunctionNode& function) {
  const TupleNode* tuple = function.body.as<TupleNode>();
  return tuple != nullptr ? tuple->fields : Array<Expr>{function.body};
}

inline void CheckCondition(const TypeContext& context, std::size_t input) {
  if (context.type(input)->IsInstance<UnknownTypeNode>()) return;
  CheckBools(context, input);
  CheckOneElement(context, input);
}

/// The type of a value that may come from either branch.
inline Type EitherType(const TypeContext& context, const Type& a, const Type& b) {
  if (a->IsInstance<UnknownTypeNode>() || b->IsInstance<UnknownTypeNode>())
    return a->IsInstance<UnknownTypeNode>() ? a : b;
  const TensorTypeNode* left = a.as<TensorTypeNode>();
  const TensorTypeNode* right = b.as<TensorTypeNode>();
  if (left == nullptr || right == nullptr) {
    if (StructuralEqual(a, b)) return a;
    const std::string reason = StrCat("the branches give ", Repr(a), " and ", Repr(b));
    SpendSteps(reason.size() / 8);  // Many outputs may each hold a copy of a long name.
    return MakeUnknownType(reason);
  }
  const DataType dtype = left->dtype.is_void() ? right->dtype : left->dtype;
  if (right->dtype != dtype && !right->dtype.is_void())
    throw TypeError("the branches give ", Repr(a), " and ", Repr(b));
  if (!left->ranked || !right->ranked || left->shape.size() != right->shape.size()) return MakeUnrankedType(dtype);
  Shape shape = left->shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!ProvablyEqual(shape[axis], right->shape[axis])) shape.Set(axis, context.FreshSize());
  }
  return MakeTensorType(shape, dtype);
}

inline Type IfType(const TypeContext& context) {
  CheckCondition(context, 0);
  const Array<Expr> yes = ResultsOf(SubgraphInput(context, 1, 0));
  const Array<Expr> no = ResultsOf(SubgraphInput(context, 2, 0));
  if (yes.size() != no.size()) throw TypeError("the branches have ", yes.size(), " and ", no.size(), " outputs");
  const std::optional<bool> truth = KnownTruth(context.input(0));
  Array<Type> types;
  for (std::size_t i = 0; i < yes.size(); ++i) {
    if (!truth) {
      types.push_back(EitherType(context, yes[i]->checked_type(), no[i]->checked_type()));
      continue;
    }
    const Expr taken = *truth ? yes[i] : no[i];
    context.set_elements(ElementsOf(*taken).value_or(Elements()), i);
    types.push_back(taken->checked_type());
  }
  return MakeTupleType(types);
}

/// Turns types that hold inside a loop's body into types that hold outside it. The body is typed once, for the declared
/// types of its parameters, so its types are valid only if those admit every value that the loop passes in.
class LoopTypes {
 public:
  explicit LoopTypes(const TypeContext& context) : context_(&context) {
    for (std::size_t i = 0; i + 1 < context.num_inputs(); ++i) {
      if (!context.has_input(i)) continue;
      Walk(context.type(i), [&](const ObjectRef& node) {
        if (IsFreshDim(node)) outer_.Set(node.as<DimVarNode>()->name, true);
      });
    }
  }

  /// Records that `param` will be given values of the type `actual`. If its own type does not admit those, as after a
  /// rewrite of the loop's inputs, the shapes inside the body cannot be trusted, and Outside drops them.
  void Feed(const Var& param, const Type& actual) {
    const Type own = param->checked_type();
    sound_ = Widened(own, actual, param->name).same_as(own) && sound_;
  }

  /// `type` as seen after the loop. A dimension that depends on data inside the body may differ between iterations, so
  /// it becomes a fresh symbol.
  [[nodiscard]] Type Outside(const Type& type) const {
    const TensorTypeNode* tensor = type.as<TensorTypeNode>();
    if (tensor == nullptr || !tensor->ranked) return type;
    if (!sound_) return MakeUnrankedType(tensor->dtype);
    const auto stop_at_inner = [&](const ObjectRef& node) {
      return IsFreshDim(node) && !outer_.contains(node.as<DimVarNode>()->name) ? WalkAction::kStop
                                                                               : WalkAction::kContinue;
    };
    Shape shape;
    for (const Dim& size : tensor->shape) shape.push_back(Walk(size, stop_at_inner) ? size : context_->FreshSize());
    return MakeTensorType(shape, tensor->dtype);
  }

  /// The results of all iterations, stacked along a new axis.
  [[nodiscard]] Type Stacked(const Type& item, const Dim& count, std::int64_t axis) const {
    Type type = Outside(item);
    const TensorTypeNode* tensor = type.as<TensorTypeNode>();
    if (tensor == nullptr || !tensor->ranked) return type;
    Shape shape = tensor->shape;
    shape.insert(ResolveAxis(axis, shape.size() + 1), count);
    return MakeTensorType(shape, tensor->dtype);
  }

 private:
  const TypeContext* context_;
  Map<String, bool> outer_;  ///< The fresh dimensions of the loop's inputs, which are the same in all iterations.
  bool sound_ = true;        ///< Every parameter admits the types that Feed was given for it.
};

/// The rule for Loop(limit?, condition?, carried..., body).
inline Type LoopType(const TypeContext& context) {
  const std::size_t last = context.num_inputs() - 1;
  const FunctionNode& body = SubgraphInput(context, last, last);
  const Array<Expr> results = ResultsOf(body);
  if (results.size() + 1 < last)
    throw TypeError("the body has ", results.size(), " outputs but needs at least ", last - 1);
  if (context.has_input(1)) CheckCondition(context, 1);
  LoopTypes loop(context);
  for (std::size_t i = 2; i < last; ++i) {
    loop.Feed(body.params[i], context.type(i));
    loop.Feed(body.params[i], results[i - 1]->checked_type());
  }
  if (context.has_input(0) && !context.type(0)->IsInstance<UnknownTypeNode>()) CheckOneElement(context, 0);
  const Dim known = KnownTripCount(context.call());
  const Dim trips = known.defined() ? known : context.FreshSize();
  Array<Type> types;
  for (std::size_t i = 1; i < results.size(); ++i) {
    const Type result = results[i]->checked_type();
    if (i + 1 >= last) {
      types.push_back(loop.Stacked(result, trips, 0));
    } else {
      const bool runs = ProvablyAtMost(1, trips) && !result->IsInstance<UnknownTypeNode>();
      types.push_back(loop.Outside(runs ? result : body.params[i + 1]->checked_type()));
    }
  }
  return MakeTupleType(types);
}

inline Type ScanType(const TypeContext& context) {
  const auto& attrs = context.attrs<ScanAttrs>();
  const std::size_t last = context.num_inputs() - 1;
  const FunctionNode& body = SubgraphInput(context, last, last);
  const Array<Expr> results = ResultsOf(body);
  if (std::cmp_greater(attrs.num_scan_inputs, last))
    throw TypeError("num_scan_inputs is more than the ", last, " inputs");
  const std::size_t states = last - static_cast<std::size_t>(attrs.num_scan_inputs);
  if (results.size() < states) throw TypeError("the body has ", results.size(), " outputs but needs at least ", states);
  if (!attrs.scan_input_axes.empty()) CheckCount("scan_input_axes", attrs.scan_input_axes.size(), last - states);
  if (!attrs.scan_output_axes.empty())
    CheckCount("scan_output_axes", attrs.scan_output_axes.size(), results.size() - states);
  LoopTypes loop(context);
  Array<Type> types;
  for (std::size_t i = 0; i < states; ++i) {
    loop.Feed(body.params[i], context.type(i));
    types.push_back(context.type(i));  // A state keeps its shape.
  }
  Dim length = context.FreshSize();
  for (std::size_t i = states; i < last; ++i) {
    const std::int64_t axis = attrs.scan_input_axes.empty() ? 0 : attrs.scan_input_axes[i - states];
    loop.Feed(body.params[i], SliceOf(context.type(i), axis));
    if (context.type(i).as<TensorTypeNode>() == nullptr || !context.tensor(i).ranked) continue;
    const Dim size = context.shape(i)[ResolveAxis(axis, context.shape(i).size())];
    CheckSameSize(length, "the length of one scanned input", size, "that of another");
    length = BetterKnown(size, length);
  }
  for (std::size_t i = states; i < results.size(); ++i) {
    types.push_back(loop.Stacked(results[i]->checked_type(), length,
                                 attrs.scan_output_axes.empty() ? 0 : attrs.scan_output_axes[i - states]));
  }
  return MakeTupleType(types);
}

inline constexpr OpRow kControlFlowOps[] = {
    // The next three are impure, because a subgraph may hold random or opaque calls.
    OpRow("If", {3}, kNoAttrs, &IfType).AcceptsUnknown().Impure(),
    OpRow("Loop", {3, kMany}, kNoAttrs, &LoopType).AcceptsUnknown().Impure(),
    OpRow("Scan", {2, kMany}, kAttrs<ScanAttrs>, &ScanType).AcceptsUnknown().Impure(),
    OpRow("OptionalHasElement", {0, 1}, kNoAttrs, &ScalarShape, &BoolDtype).AcceptsUnknown(),
};

REFLIR_REGISTER_OP_FAMILY(kControlFlowOps);

}  // namespace reflir::detail::ops
