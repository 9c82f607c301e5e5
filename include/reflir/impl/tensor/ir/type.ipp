// Defines what <reflir/ir/type.hpp> declares.
#pragma once

#include <reflir/ir/type.hpp>
#include <span>
#include <utility>

namespace reflir {

REFLIR_REGISTER_NODE(TypeNode);

REFLIR_REGISTER_NODE(TensorTypeNode);

REFLIR_REGISTER_NODE(TupleTypeNode);

REFLIR_REGISTER_NODE(FuncTypeNode);

REFLIR_REGISTER_NODE(UnknownTypeNode);

REFLIR_REGISTER_NODE(OpaqueTypeNode);

namespace detail {

REFLIR_TENSOR_API void CheckSizes(const Array<Dim>& shape) {
  for (const Any& dim : shape.items()) {
    const IntImmNode* size = dim.as<IntImmNode>();
    if (!dim.defined() || (size != nullptr && size->value < 0)) {
      throw ValueError("the shape ", Repr(shape), " has a ", dim.defined() ? "negative" : "null", " dimension");
    }
  }
}

}  // namespace detail

REFLIR_TENSOR_API TensorType MakeTensorType(Array<Dim> shape, DataType dtype) {
  detail::CheckSizes(shape);
  return Make<TensorTypeNode>(std::move(shape), dtype);
}

namespace detail {

inline void PrintSeparated(ReprPrinter* p, std::span<const Any> items) {
  for (const Any& item : items) p->stream << (&item == items.data() ? "" : ", ") << item;
}

}  // namespace detail

REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable)
    .set_dispatch<TensorTypeNode>([](const TensorTypeNode& type, ReprPrinter* p) {
      p->stream << type.dtype << (type.ranked ? "[" : "[...");
      // Dimensions are written directly, so that a type that is shared is printed in full each time, and not as a
      // label.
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
