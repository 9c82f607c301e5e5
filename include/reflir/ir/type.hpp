// The types of expressions.
#pragma once

#include <cstdint>
#include <reflir/ir/element.hpp>
#include <string>
#include <utility>

namespace reflir {

/// The base of the types of expressions.
struct TypeNode {
  REFLIR_DECLARE_NODE(TypeNode, "Type", Object);
};
REFLIR_REGISTER_NODE(TypeNode);
using Type = Ref<TypeNode>;

namespace detail {

/// See TypeContext::elements.
class ElementsNode : public Object {
 public:
  Elements elements;

  ElementsNode() = default;
  explicit ElementsNode(Elements known) : elements(std::move(known)) {}
  void VisitAttrs(AttrVisitor* /*visitor*/) {}
  REFLIR_DECLARE_NODE(ElementsNode, "Elements", Object);
};

}  // namespace detail

/// A dtype and a shape, whose sizes may be symbolic.
struct TensorTypeNode {
  Array<Dim> shape{};
  DataType dtype{};
  /// False when not even the rank is known. `shape` is then empty.
  bool ranked = true;
  /// Inference's own note on the call that has this type. It is no part of the type, and is never passed on.
  Cache<detail::ElementsNode> elements_{};  // NOLINT(readability-identifier-naming): as checked_type_.
  static constexpr Syntax kSyntax{"$dtype[$shape]"};
  REFLIR_DECLARE_NODE(TensorTypeNode, "TensorType", TypeNode);
};
REFLIR_REGISTER_NODE(TensorTypeNode);
using TensorType = Ref<TensorTypeNode>;

/// The type of a tuple, and of a call with other than one output.
struct TupleTypeNode {
  Array<Type> fields{};
  static constexpr Syntax kSyntax{"($fields)"};
  REFLIR_DECLARE_NODE(TupleTypeNode, "TupleType", TypeNode);
};
REFLIR_REGISTER_NODE(TupleTypeNode);
using TupleType = Ref<TupleTypeNode>;

/// The type of a function.
struct FuncTypeNode {
  Array<Type> arg_types{};
  Type ret_type{};
  static constexpr Syntax kSyntax{"fn($arg_types) -> $ret_type"};
  REFLIR_DECLARE_NODE(FuncTypeNode, "FuncType", TypeNode);
};
REFLIR_REGISTER_NODE(FuncTypeNode);
using FuncType = Ref<FuncTypeNode>;

/// The type of an input that has none, of an opaque call, and of whatever depends on them. It is no error until
/// someone asks for a shape.
struct UnknownTypeNode {
  /// Such as "the input 'x' has no type".
  String reason{};
  static constexpr FieldNote kFieldNotes[] = {{"reason", {.ignored = true}}};
  static constexpr Syntax kSyntax{"unknown$((\"$reason\"))?"};
  REFLIR_DECLARE_NODE(UnknownTypeNode, "UnknownType", TypeNode);
};
REFLIR_REGISTER_NODE(UnknownTypeNode);

/// A value that is no tensor, such as an ONNX sequence, optional or map. It is only carried along.
struct OpaqueTypeNode {
  /// Such as "sequence<float32[n]>".
  String name{};
  /// The type as the source file wrote it: for ONNX, a TypeProto.
  String encoded{};
  static constexpr Syntax kSyntax{R"(opaque("$name", "$encoded"))"};
  REFLIR_DECLARE_NODE(OpaqueTypeNode, "OpaqueType", TypeNode);
};
REFLIR_REGISTER_NODE(OpaqueTypeNode);

namespace detail {

inline void CheckSizes(const Array<Dim>& shape) {
  for (const Any& dim : shape.items()) {
    const IntImmNode* size = dim.as<IntImmNode>();
    if (!dim.defined() || (size != nullptr && size->value < 0)) {
      throw ValueError("the shape ", Repr(shape), " has a ", dim.defined() ? "negative" : "null", " dimension");
    }
  }
}

}  // namespace detail

/// Throws a ValueError for a null or negative dimension.
[[nodiscard]] inline TensorType MakeTensorType(Array<Dim> shape, DataType dtype) {
  detail::CheckSizes(shape);
  return Make<TensorTypeNode>(std::move(shape), dtype);
}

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

/// The `reason` shows in the error that asking for its shape gives.
[[nodiscard]] inline Type MakeUnknownType(String reason) { return Make<UnknownTypeNode>(std::move(reason)); }

namespace detail {

inline void PrintSeparated(ReprPrinter* p, std::span<const Any> items) {
  for (const Any& item : items) p->stream << (&item == items.data() ? "" : ", ") << item;
}

}  // namespace detail

REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable)
    .set_dispatch<TensorTypeNode>([](const TensorTypeNode& type, ReprPrinter* p) {
      p->stream << type.dtype << (type.ranked ? "[" : "[...");
      // Sizes are written at once, so that a shared type is repeated and not labelled.
      for (const Any& dim : type.shape.items()) {
        p->stream << (&dim == type.shape.items().data() ? "" : ", ");
        detail::PrintDim(dim.cast<Dim>(), p);
      }
      p->stream << ']';
    })
    .set_dispatch<TupleTypeNode>([](const TupleTypeNode& type, ReprPrinter* p) {
      p->stream << '(';
      detail::PrintSeparated(p, type.fields.items());
      p->stream << (type.fields.size() == 1 ? ",)" : ")");
    })
    .set_dispatch<FuncTypeNode>([](const FuncTypeNode& type, ReprPrinter* p) {
      p->stream << "fn(";
      detail::PrintSeparated(p, type.arg_types.items());
      p->stream << ") -> " << type.ret_type;
    })
    .set_dispatch<OpaqueTypeNode>([](const OpaqueTypeNode& type, ReprPrinter* p) { p->stream << Printable(type.name); })
    .set_dispatch<UnknownTypeNode>([](const UnknownTypeNode& /*type*/, ReprPrinter* p) { p->stream << "unknown"; });

}  // namespace reflir
