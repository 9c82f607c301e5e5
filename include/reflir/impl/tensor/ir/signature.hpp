// Carrying what inference knows of a shape's elements into and out of a function.
//
// A type says that `s = Shape(x)` is int64[2]. Inference also knows that `s` holds [n, 4], which gives `Reshape(y, s)`
// its shape. That knowledge is a cache on the type, so it would be lost where a partition puts the two calls in
// different functions. A ShapeVar brings it into a function, and a function's signature brings it out.
#pragma once

#include <cstddef>
#include <reflir/ir/expr.hpp>
#include <reflir/ir/type_rule.hpp>
#include <utility>

namespace reflir::detail {

/// A parameter whose caller promises that it holds these elements.
class ShapeVarNode : public VarNode {
 public:
  Elements elements;

  void VisitAttrs(AttrVisitor* v) { v->Visit("elements", &elements); }
  static constexpr Syntax kSyntax{"%%$name$(: $type_annotation)? $*"};
  REFLIR_DECLARE_NODE(ShapeVarNode, "ShapeVar", VarNode);
};

/// The elements that are cached on a type, or none. See OwnsElements for when they can be trusted.
inline Elements CachedElements(const Type& type) {
  const TensorTypeNode* tensor = type.as<TensorTypeNode>();
  return tensor != nullptr && tensor->elements_.defined() ? tensor->elements_->elements : Elements();
}

/// The same type with these elements in its cache. They are left out unless there is one for each of the tensor's.
inline Type WithElements(const Type& type, Elements elements) {
  const TensorTypeNode* tensor = type.as<TensorTypeNode>();
  if (tensor == nullptr || (elements.empty() && !tensor->elements_.defined())) return type;
  const TensorType copy = Make<TensorTypeNode>(tensor->shape, tensor->dtype, tensor->ranked);
  if (!elements.empty() && tensor->ranked && SmallCount(tensor->shape) == elements.size())
    copy->elements_ = Make<ElementsNode>(std::move(elements));
  return copy;
}

/// The fields of a tuple type, or else the type alone.
inline Array<Type> ResultTypes(const Type& type) {
  return type.as<TupleTypeNode>() != nullptr ? type.as<TupleTypeNode>()->fields : Array<Type>{type};
}

/// A function's result type in which result `i` has the elements `elements_of(i)`.
template <class ElementsOfResult>
Type WithResultElements(const Type& type, ElementsOfResult elements_of) {
  const Array<Type> before = ResultTypes(type);
  Array<Type> after;
  for (const Type& result : before) after.push_back(WithElements(result, elements_of(after.size())));
  if (after == before) return type;
  return type.as<TupleTypeNode>() != nullptr ? Type(MakeTupleType(after)) : after[0];
}

/// The type for a GlobalVar that names this typed function. Its results have exactly the elements that are known.
inline Type TypeOfReference(const Function& function) {
  const auto* type = function->type_as<FuncTypeNode>();
  const TupleNode* tuple = function->body.as<TupleNode>();
  const Array<Type> found = ResultTypes(function->body->checked_type());
  const Type results = WithResultElements(type->ret_type, [&](std::size_t i) {
    const Expr result = tuple != nullptr ? tuple->fields[i] : function->body;
    if (i >= found.size()) return Elements();
    if (result->IsInstance<ConstantNode>()) return ElementsOf(*result).value_or(Elements());
    return OwnsElements(*result) ? CachedElements(found[i]) : Elements();
  });
  return results.same_as(type->ret_type) ? function->checked_type() : MakeFuncType(type->arg_types, results);
}

/// A typed reference to a typed function, so that a call of it can be inferred before there is a module.
inline GlobalVar GlobalFor(const String& name, const Function& function) {
  GlobalVar global = MakeGlobalVar(name);
  global->checked_type_ = TypeOfReference(function);
  return global;
}

/// A parameter that will always be given this typed value, and so has its type and its known elements.
inline Var ParamStandingFor(const String& name, const Expr& value) {
  const Type type = value->checked_type();
  Elements elements = OwnsElements(*value) ? CachedElements(type) : Elements();
  if (elements.empty()) return MakeVar(name, type->IsInstance<UnknownTypeNode>() ? nullptr : type);
  ShapeVarNode param;
  param.name = name;
  param.type_annotation = type;
  param.elements = std::move(elements);
  return Make(std::move(param));
}

}  // namespace reflir::detail
