// Defines what <reflir/ops/opaque.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/impl/tensor/ir/declared_types.hpp>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/ops/opaque.hpp>
#include <string_view>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API Array<Dim> IntegerElements(const ExprNode& arg) {
  const TensorTypeNode* type = arg.checked_type_.as<TensorTypeNode>();
  const bool is_known = type != nullptr && (type->elements_.defined() || arg.IsInstance<ConstantNode>());
  Array<Dim> integers;
  if (!is_known || !type->dtype.is_int() || type->dtype.bits() < 32) return integers;
  for (const Element& element : ElementsOf(arg).value_or(Elements())) integers.push_back(element.integer());
  return integers;
}

/// The type from the call's rule in OpaqueRuleTable. Null if it has none, or if the call has a form that the rule does
/// not know.
inline Type TypeByOpaqueRule(const TypeContext& context, const OpaqueAttrs& attrs) {
  const auto rule = ProcessWide<OpaqueRuleTable>().Find(QualifiedName(attrs.domain, attrs.op_type));
  try {
    const Type type = rule ? (*rule)(context) : nullptr;
    const TupleTypeNode* tuple = type.as<TupleTypeNode>();
    return context.num_outputs() <= (tuple != nullptr ? tuple->fields.size() : 1) ? type : nullptr;
  } catch (const LimitError&) {
    throw;
  } catch (const Error&) {
    return nullptr;
  }
}

/// Whether an opaque call is known to have no effect. That holds for ONNX's operators on sequences and optionals, for
/// its classical models, and for the operators of other domains that have a rule in OpaqueRuleTable.
inline bool IsPureOpaqueCall(const CallNode& call) {
  const OpaqueAttrs* attrs = call.attrs.as<OpaqueAttrs>();
  if (attrs == nullptr) return false;
  const std::string_view op = attrs->op_type;
  if (attrs->domain.empty()) {
    return IsAmong(op,
                   "ConcatFromSequence Optional OptionalGetElement SequenceAt SequenceConstruct SequenceEmpty "
                   "SequenceErase SequenceInsert SequenceLength SplitToSequence");
  }
  return attrs->domain == "ai.onnx.ml" ||
         ProcessWide<OpaqueRuleTable>().Find(QualifiedName(attrs->domain, op)).has_value();
}

/// The type of an opaque call comes from a registered rule, or else from the types that the file declared. If the
/// inputs' types have changed so that the declaration no longer covers them (see Retyping), less of it is kept: new
/// dimensions make the result's dimensions fresh, a new rank makes it unranked, and a new dtype makes it unknown.
inline Type OpaqueType(const TypeContext& context) {
  const auto& attrs = context.attrs<OpaqueAttrs>();
  if (Type type = TypeByOpaqueRule(context, attrs)) return type;
  Type unknown = MakeUnknownType(StrCat("it depends on the unsupported operator ", Quoted(attrs.op_type)));
  if (attrs.output_types.empty()) return unknown;
  Retyping change;
  for (std::size_t i = 0; i < attrs.input_types.size(); ++i) {
    if (!attrs.input_types[i].defined()) continue;
    change.Add(attrs.input_types[i], context.has_input(i) ? context.type(i) : Type());
    if (i < attrs.input_elements.size() && context.has_input(i)) {
      change.Add(attrs.input_elements[i], IntegerElements(context.input(i)));
    }
  }
  const bool is_certain = change.is_certain() && !attrs.input_types.empty();
  const bool holds = change.IsCovered() && (is_certain || !attrs.inputs_changed);
  const auto present = [&](const Type& declared) -> Type {
    const TensorTypeNode* tensor = declared.as<TensorTypeNode>();
    if (!declared.defined() || !change.keeps_dtypes()) return unknown;
    if (holds || tensor == nullptr) return Downcast<Type>(change.Applied(declared));
    if (!tensor->ranked || !change.keeps_ranks()) return MakeUnrankedType(tensor->dtype);
    Array<Dim> shape;
    while (shape.size() < tensor->shape.size()) shape.push_back(context.FreshSize());
    return MakeTensorType(shape, tensor->dtype);
  };
  Array<Type> types;
  for (std::size_t i = 0; i < context.num_outputs(); ++i) {
    types.push_back(present(i < attrs.output_types.size() ? attrs.output_types[i] : Type()));
  }
  return MakeTupleType(types);
}

}  // namespace detail

REFLIR_REGISTER_OP("Opaque")
    .set_attrs_type<OpaqueAttrs>()
    .set_type_rule(&detail::OpaqueType)
    .set_accepts_unknown()
    .set_impure(&detail::IsPureOpaqueCall);

}  // namespace reflir
