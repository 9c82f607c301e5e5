// The types of expressions.
#pragma once

#include <reflir/ir/element.hpp>
#include <utility>

namespace reflir {

/// The base of the types of expressions.
struct TypeNode {
  REFLIR_DECLARE_NODE(TypeNode, "Type", Object);
};
using Type = Ref<TypeNode>;

namespace detail {

/// Holds the known elements of a small tensor, so that its type can cache them. See TypeContext::elements.
class ElementsNode : public Object {
 public:
  Elements elements;

  ElementsNode() = default;
  explicit ElementsNode(Elements known) : elements(std::move(known)) {}
  void VisitAttrs(AttrVisitor* /*visitor*/) {}
  REFLIR_DECLARE_NODE(ElementsNode, "Elements", Object);
};

}  // namespace detail

/// The type of a tensor: a dtype and a shape, whose dimensions may be symbolic.
struct TensorTypeNode {
  Array<Dim> shape{};
  DataType dtype{};
  /// False when not even the rank is known. `shape` is then empty.
  bool ranked = true;
  /// The elements that inference knows for the call that has this type. They are not part of the type, and another
  /// expression that reuses the type does not inherit them.
  Cache<detail::ElementsNode> elements_{};  // NOLINT(readability-identifier-naming): as checked_type_.
  static constexpr Syntax kSyntax{"$dtype[$shape]"};
  REFLIR_DECLARE_NODE(TensorTypeNode, "TensorType", TypeNode);
};
using TensorType = Ref<TensorTypeNode>;

/// The type of a tuple, and of a call with other than one output.
struct TupleTypeNode {
  Array<Type> fields{};
  static constexpr Syntax kSyntax{"($fields)"};
  REFLIR_DECLARE_NODE(TupleTypeNode, "TupleType", TypeNode);
};
using TupleType = Ref<TupleTypeNode>;

/// The type of a function.
struct FuncTypeNode {
  Array<Type> arg_types{};
  Type ret_type{};
  static constexpr Syntax kSyntax{"fn($arg_types) -> $ret_type"};
  REFLIR_DECLARE_NODE(FuncTypeNode, "FuncType", TypeNode);
};
using FuncType = Ref<FuncTypeNode>;

/// The type of an input that has no annotation, of an opaque call, and of whatever depends on them. It is not an error
/// until someone asks for a shape.
struct UnknownTypeNode {
  /// Why the type is unknown, such as "the input 'x' has no type".
  String reason{};
  static constexpr FieldNote kFieldNotes[] = {{"reason", {.ignored = true}}};
  static constexpr Syntax kSyntax{"unknown$((\"$reason\"))?"};
  REFLIR_DECLARE_NODE(UnknownTypeNode, "UnknownType", TypeNode);
};

/// The type of a value that is not a tensor, such as an ONNX sequence, optional or map. Inference only carries it
/// along.
struct OpaqueTypeNode {
  /// The type as it is printed, such as "sequence<float32[n]>".
  String name{};
  /// The type as the source file wrote it: for ONNX, a TypeProto.
  String encoded{};
  static constexpr Syntax kSyntax{R"(opaque("$name", "$encoded"))"};
  REFLIR_DECLARE_NODE(OpaqueTypeNode, "OpaqueType", TypeNode);
};

namespace detail {

REFLIR_TENSOR_API void CheckSizes(const Array<Dim>& shape);

}  // namespace detail

/// Makes a tensor type, such as `MakeTensorType({"batch", 3}, DataType::Float(32))`. Throws a ValueError for a null or
/// negative dimension.
[[nodiscard]] REFLIR_TENSOR_API TensorType MakeTensorType(Array<Dim> shape, DataType dtype);

/// A tensor type of which even the rank is unknown.
[[nodiscard]] inline TensorType MakeUnrankedType(DataType dtype) {
  return Make(TensorTypeNode{.dtype = dtype, .ranked = false});
}

/// The type of a tuple with these fields.
[[nodiscard]] inline TupleType MakeTupleType(Array<Type> fields) { return Make<TupleTypeNode>(std::move(fields)); }

/// The type of a function from these arguments to that result.
[[nodiscard]] inline FuncType MakeFuncType(Array<Type> arg_types, Type ret_type) {
  return Make<FuncTypeNode>(std::move(arg_types), std::move(ret_type));
}

/// Makes an unknown type. `reason` appears in the error that asking for its shape gives.
[[nodiscard]] inline Type MakeUnknownType(String reason) { return Make<UnknownTypeNode>(std::move(reason)); }

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/type.ipp>
#endif
