// The type of each kind of expression, given the types of its operands. infer_type.ipp has the traversal.
//
// TypeOf is the entry point. A call of an operator takes four steps, shown here for a MaxPool with one output:
//
//     CheckCall        Checks the number of inputs, their shapes and the attributes.
//     The type rule    Returns a tuple of all the outputs that MaxPool can have: the values and their indices.
//     WantedOutputs    Keeps the first, since the call has one output.
//     FinishOutputs    Attaches the elements that the rule noted, and replaces over-long dimensions by fresh ones.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/algo/match.hpp>
#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/tensor/ir/polynomial.hpp>
#include <reflir/impl/tensor/ir/signature.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Whether a value of type `actual` may be used where `expected` is declared. Only a provable mismatch counts, so an
/// unknown type, rank or dtype fits anything.
///
/// A named dimension in `expected` is a pattern variable. Its first occurrence binds it in `sizes`, and later ones must
/// not differ from that. So float32[2, 3] fits float32[n, m] but not float32[n, n].
inline bool Fits(const Type& actual, const Type& expected, Map<ObjectRef, ObjectRef>& sizes) {
  SpendSteps(sizes.size());
  Map<String, Dim> named;
  for (const auto& [name, size] : sizes) named.Set(name.as<DimVarNode>()->name, Downcast<Dim>(size));
  const auto dims_fit = [&](const Dim& found, const Dim& declared) {
    const DimVarNode* var = declared.as<DimVarNode>();
    if (var == nullptr) return !ProvablyDifferent(found, declared);
    if (named.contains(var->name)) return !ProvablyDifferent(found, named[var->name]);
    named.Set(var->name, found);
    sizes.Set(declared, found);
    return true;
  };
  std::vector<std::pair<Type, Type>> pending{{actual, expected}};
  PointerMap<bool, PointerPair> met;  // Types share their parts, so each pair is compared only once.
  const auto add = [&](const Array<Type>& a, const Array<Type>& b) {
    for (std::size_t i = std::min(a.size(), b.size()); i-- > 0;) pending.emplace_back(a[i], b[i]);
    return a.size() == b.size();
  };
  while (!pending.empty()) {
    const auto [a, b] = std::move(pending.back());
    pending.pop_back();
    SpendSteps(1);
    if (a->IsInstance<UnknownTypeNode>() || b->IsInstance<UnknownTypeNode>()) continue;
    if (std::exchange(met[{a.get(), b.get()}], true)) continue;
    if (a->GetTypeKey() != b->GetTypeKey()) return false;
    if (const TensorTypeNode* found = a.as<TensorTypeNode>()) {
      const TensorTypeNode* declared = b.as<TensorTypeNode>();
      if (found->dtype != declared->dtype && !found->dtype.is_void() && !declared->dtype.is_void()) return false;
      if (found->ranked && declared->ranked &&
          !std::equal(found->shape.begin(), found->shape.end(), declared->shape.begin(), declared->shape.end(),
                      dims_fit)) {
        return false;
      }
    } else if (const TupleTypeNode* tuple = a.as<TupleTypeNode>()) {
      if (!add(tuple->fields, b.as<TupleTypeNode>()->fields)) return false;
    } else if (const FuncTypeNode* function = a.as<FuncTypeNode>()) {
      pending.emplace_back(function->ret_type, b.as<FuncTypeNode>()->ret_type);
      if (!add(function->arg_types, b.as<FuncTypeNode>()->arg_types)) return false;
    } else if (!StructuralEqual(a, b)) {
      return false;
    }
  }
  return true;
}

inline void CheckFits(const Type& actual, const Type& expected, std::string_view what) {
  Map<ObjectRef, ObjectRef> sizes;
  if (!Fits(actual, expected, sizes))
    throw TypeError(what, " is declared as ", Repr(expected), " but is ", Repr(actual));
}

template <class H>
Array<Type> TypesOf(const Array<H>& exprs) {
  Array<Type> types;
  types.reserve(exprs.size());
  for (const H& expr : exprs) types.push_back(expr->checked_type());
  return types;
}

/// Checks the rank, and what MakeTensorType checks. Type rules rely on both, and a type that was loaded from a file or
/// built with Make has had neither check.
inline void CheckShape(const TensorTypeNode& type) {
  CheckRank(type.shape.size());
  if (!type.ranked && !type.shape.empty()) throw ValueError("a type of unknown rank has the shape ", Repr(type.shape));
  CheckSizes(type.shape);
}

/// Checks all that a type rule may take for granted: the counts of inputs and outputs, the inputs' shapes, and the type
/// and bounds of the attributes.
inline void CheckCall(const CallNode& call, const OpNode& op) {
  const std::size_t count = call.args.size();
  if (count < op.min_inputs || count > op.max_inputs) {
    const std::string range = op.max_inputs == OpNode::kAnyNumber ? " or more" : StrCat(" to ", op.max_inputs);
    throw TypeError("expected ", op.min_inputs, op.min_inputs == op.max_inputs ? "" : range, " inputs but found ",
                    count);
  }
  CheckLimit(&Limits::max_outputs, call.num_outputs, "a call has too many outputs");
  std::size_t sizes = 0;
  for (const Any& arg : call.args.items()) {
    const ExprNode* input = arg.as<ExprNode>();
    const TensorTypeNode* tensor = input != nullptr ? input->checked_type_.as<TensorTypeNode>() : nullptr;
    if (tensor == nullptr) continue;
    CheckShape(*tensor);
    sizes += tensor->shape.size();
  }
  SpendSteps(count + sizes + call.num_outputs);
  if (!call.attrs.defined()) return;
  if (op.attrs_type == nullptr || !call.attrs->GetTypeInfo().IsSubtypeOf(*op.attrs_type)) {
    ThrowWrongNode(op.attrs_type != nullptr ? op.attrs_type->key : "no attributes", call.attrs.get());
  }
  CheckBounds(*call.attrs);
}

/// Cuts `all`, the type of every output that the operator can have, down to the first `wanted`. One output is a plain
/// type, and any other number is a tuple.
inline Type WantedOutputs(Type all, std::size_t wanted) {
  if (all->IsInstance<UnknownTypeNode>()) return all;
  const TupleTypeNode* tuple = all.as<TupleTypeNode>();
  const std::size_t count = tuple != nullptr ? tuple->fields.size() : 1;
  if (wanted > count) throw TypeError("expected at most ", count, " outputs but found ", wanted);
  if (wanted == 0) return MakeTupleType({});
  if (wanted == 1) return tuple != nullptr ? tuple->fields[0] : all;
  return wanted == count
             ? all
             : MakeTupleType({tuple->fields.begin(), tuple->fields.begin() + static_cast<std::ptrdiff_t>(wanted)});
}

/// The final type of one output. It carries the elements that the rule noted, and never those of an input whose type
/// the rule passed on. Each long dimension (see IsLongDim) is replaced by a fresh one.
inline Type FinishOutput(Type type, const TypeContext& context, std::size_t output) {
  const TensorTypeNode* tensor = type.as<TensorTypeNode>();
  if (tensor == nullptr) return type;
  const std::vector<Elements>& noted = context.noted_elements();
  const bool has_elements = output < noted.size() && !noted[output].empty();
  Array<Dim> shape = tensor->shape;
  CheckRank(shape.size());
  SpendSteps(shape.size());
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (IsLongDim(shape.items()[i].object())) shape.Set(i, context.FreshSize());
  }
  if (!has_elements && !tensor->elements_.defined() && shape.same_as(tensor->shape)) return type;
  const TensorType copy = Make<TensorTypeNode>(std::move(shape), tensor->dtype, tensor->ranked);
  if (has_elements && copy->ranked && SmallCount(copy->shape) == noted[output].size()) {
    copy->elements_ = Make<ElementsNode>(noted[output]);
  }
  return copy;
}

inline Type FinishOutputs(Type type, const TypeContext& context) {
  const TupleTypeNode* tuple = type.as<TupleTypeNode>();
  if (tuple == nullptr) return FinishOutput(std::move(type), context, 0);
  Array<Type> fields;
  for (const Type& field : tuple->fields) fields.push_back(FinishOutput(field, context, fields.size()));
  return MakeTupleType(fields);
}

inline Type TypeOfOpCall(const CallNode& call, const OpNode& op) {
  CheckCall(call, op);
  if (!op.type_rule) return MakeUnknownType(StrCat("the operator ", Quoted(op.name), " has no type rule"));
  for (const Any& arg : op.accepts_unknown ? std::span<const Any>() : call.args.items()) {
    const ExprNode* input = arg.as<ExprNode>();
    if (input != nullptr && input->checked_type_->IsInstance<UnknownTypeNode>()) return input->checked_type_;
  }
  try {
    const ObjectRef attrs = call.attrs.defined() ? call.attrs : op.DefaultAttrs();
    const TypeContext context(call, attrs);
    return FinishOutputs(WantedOutputs(op.type_rule(context), call.num_outputs), context);
  } catch (const UnknownTypeError& error) {
    return MakeUnknownType(error.what());
  }
}

/// The callee's result type, with the arguments' dimensions substituted for the names in its parameters' types. A call
/// of `fn(float32[n]) -> float32[2*n]` on a float32[3] has the type float32[6].
inline Type TypeOfFunctionCall(const CallNode& call) {
  if (call.op->checked_type()->IsInstance<UnknownTypeNode>()) return call.op->checked_type();
  const FuncTypeNode* callee = call.op->type_as<FuncTypeNode>();
  if (callee->arg_types.size() != call.args.size()) {
    throw TypeError("expected ", callee->arg_types.size(), " arguments but found ", call.args.size());
  }
  Map<ObjectRef, ObjectRef> sizes;
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    if (!Fits(call.args[i]->checked_type(), callee->arg_types[i], sizes)) {
      throw TypeError("argument ", i, " does not fit the parameter's type ", Repr(callee->arg_types[i]));
    }
  }
  // A dimension that depends on data inside the callee may differ at each call, so each call gets fresh ones.
  const TypeContext context(call, call.attrs);
  constexpr std::size_t kStepsPerCopy = 8;
  std::unordered_set<String> passed;
  for (const auto& [name, size] : sizes) passed.insert(name.as<DimVarNode>()->name);
  const auto rename_if_fresh = [&](const ObjectRef& node) {
    SpendSteps(kStepsPerCopy);  // If each function calls the next twice, the types grow exponentially.
    if (IsFreshDim(node) && passed.insert(node.as<DimVarNode>()->name).second) sizes.Set(node, context.FreshSize());
  };
  Walk(callee->ret_type, rename_if_fresh);
  const Type type = sizes.empty() ? callee->ret_type : Downcast<Type>(Substitute(callee->ret_type, sizes));
  const Array<Type> declared = ResultTypes(callee->ret_type);
  return WithResultElements(type, [&](std::size_t i) {
    Elements elements = CachedElements(declared[i]);
    for (Element& element : elements) {
      if (!element.known() || as_const_int(element.value) != nullptr) continue;
      Walk(element.value, rename_if_fresh);
      element.value = Downcast<Dim>(Substitute(element.value, sizes));
      if (IsLongDim(element.value.get())) element = {};
    }
    return elements;
  });
}

inline Type TypeOfCall(const CallNode& call) {
  const InferenceSteps steps;
  steps->Grant(InferenceSteps::kPerCall);
  const OpNode* op = call.op.as<OpNode>();
  Type type = op != nullptr ? TypeOfOpCall(call, *op) : TypeOfFunctionCall(call);
  steps->Spend(0);  // Throws if the rule ran out of steps, caught the error and returned a vaguer type.
  return type;
}

inline Type TypeOfItem(const TupleGetItemNode& item) {
  if (item.tuple->checked_type()->IsInstance<UnknownTypeNode>()) return item.tuple->checked_type();
  return item.tuple->type_as<TupleTypeNode>()->fields[item.index];
}

inline Type TypeOfIf(const IfNode& choice) {
  CheckFits(choice.cond->checked_type(), MakeTensorType({}, DataType::Bool()), "the condition");
  Type yes = choice.true_branch->checked_type();
  Type no = choice.false_branch->checked_type();
  if (no->IsInstance<UnknownTypeNode>()) return no;
  if (yes->IsInstance<UnknownTypeNode>() || StructuralEqual(yes, no)) return yes;
  throw TypeError("the branches have the types ", Repr(yes), " and ", Repr(no));
}

/// The type of a function, whose `ret_type` this also fills. The annotation is used only if the body's type is unknown.
inline Type TypeOfFunction(const FunctionNode& function) {
  Type result = function.body->checked_type();
  if (function.ret_annotation.defined()) {
    CheckFits(result, function.ret_annotation, "the result");
    if (result->IsInstance<UnknownTypeNode>()) result = function.ret_annotation;
  }
  return MakeFuncType(TypesOf(function.params), function.ret_type.SetIfEmpty(result));
}

/// The type of `expr`, whose operands must all have theirs.
inline Type TypeOf(const ExprNode& expr) {
  if (expr.IsInstance<CallNode>()) return TypeOfCall(static_cast<const CallNode&>(expr));
  return Match(
      GetRef(&expr),
      [](const ShapeVarNode& var) {
        return WithElements(Needed(var.type_annotation, "the type of a known variable"), var.elements);
      },
      [](const VarNode& var) {
        return var.type_annotation ? var.type_annotation
                                   : MakeUnknownType(StrCat("the input ", Quoted(var.name), " has no type"));
      },
      [](const ConstantNode& constant) -> Type { return constant.tensor_type(); },
      [](const TupleNode& tuple) -> Type { return MakeTupleType(TypesOf(tuple.fields)); },
      [](const LetNode& let) { return let.body->checked_type(); }, &TypeOfItem, &TypeOfIf, &TypeOfFunction,
      [](const OpNode& op) {
        return MakeUnknownType(StrCat("the operator ", Quoted(op.name), " has a type only when it is called"));
      },
      [](const GlobalVarNode& /*global*/) -> Type {
        throw TypeError("its type depends on a module; call InferType on the module");
      },
      [](const ExprNode& /*other*/) -> Type {
        throw TypeError("it has no rule; assign its checked_type_ when you make it");
      });
}

/// The types of a call's first few arguments, for a message.
inline std::string DescribeArguments(const CallNode& call) {
  constexpr std::size_t kListed = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(call.args.size(), kListed); ++i) {
    text += StrCat(i == 0 ? "" : ", ", call.args[i].defined() ? Repr(call.args[i]->checked_type_) : "absent");
  }
  return call.args.size() > kListed ? StrCat(text, " and ", call.args.size() - kListed, " more") : text;
}

/// Names an expression for the start of a message: "'conv1' = Conv(float32[1, 3, 8, 8], ...) at net.pbtxt:12".
inline std::string Describe(const ExprNode& expr) {
  std::string text(expr.GetTypeKey());
  if (expr.IsInstance<GlobalVarNode>()) text = Quoted(static_cast<const GlobalVarNode&>(expr).name);
  if (expr.IsInstance<LetNode>() && static_cast<const LetNode&>(expr).var)
    text += " " + Quoted(static_cast<const LetNode&>(expr).var->name);
  if (expr.IsInstance<CallNode>()) {
    const auto& call = static_cast<const CallNode&>(expr);
    if (const OpNode* op = call.op.as<OpNode>()) text = Printable(op->name);
    if (const GlobalVarNode* global = call.op.as<GlobalVarNode>()) text = Printable(global->name);
    text = StrCat(call.name.empty() ? "" : Quoted(call.name) + " = ", text, '(', DescribeArguments(call), ')');
  }
  if (!expr.span.defined()) return text;
  return StrCat(text, " at ", Printable(expr.span->source), expr.span->line > 0 ? StrCat(':', expr.span->line) : "");
}

}  // namespace reflir::detail
