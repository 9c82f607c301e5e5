// The nodes that make up a dimension. Their arithmetic is in dim.hpp.
#pragma once

#include <concepts>
#include <cstdint>
#include <reflir/ir/span.hpp>
#include <utility>

namespace reflir {

/// The base of dimensions. A dimension is a number, a name, or arithmetic over them.
struct DimNode {
  REFLIR_DECLARE_NODE(DimNode, "Dim", Object);
};

/// A constant integer.
struct IntImmNode {
  DataType dtype = DataType::Int(64);
  std::int64_t value = 0;
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"value", {.required = true}}, {"span", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(IntImmNode, "IntImm", DimNode);
};

/// A named dimension, which is never negative. All nodes with one name stand for the same value.
struct DimVarNode {
  String name{};
  static constexpr NodeKind kNodeKind = NodeKind::kSymbol;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.required = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(DimVarNode, "DimVar", DimNode);
};

/// A handle to a dimension. It converts from an integer or a name, so a shape can be written `{"batch", 3, 224, 224}`.
class Dim : public Ref<DimNode> {
 public:
  using Ref::Ref;
  Dim() = default;
  Dim(Ref<DimNode> node) : Ref(std::move(node)) {}
  template <std::integral T>
  Dim(T size) : Ref(Make<IntImmNode>(DataType::Int(64), static_cast<std::int64_t>(size))) {}
  Dim(const char* name) : Dim(String(name)) {}
  Dim(String name) : Ref(Make<DimVarNode>(std::move(name))) {}
};

/// A pointer to the value of a constant dimension, or null for any other. The pointer is valid as long as the node
/// lives.
[[nodiscard]] REFLIR_TENSOR_API const std::int64_t* as_const_int(const ObjectRef& dim);

/// The operation of a DimExprNode. Files hold the numbers of these enumerators, so their order must not change.
enum class DimOp : std::uint8_t { kAdd, kSub, kMul, kFloorDiv, kFloorMod, kMin, kMax, kBroadcast, kNonzeroOr };

/// An operation on two dimensions. Make it with the functions in dim.hpp, which keep it in canonical form.
struct DimExprNode {
  DimOp op = DimOp::kAdd;
  Dim lhs{};
  Dim rhs{};
  static constexpr FieldNote kFieldNotes[] = {{"op", {.min = 0, .max = 8}}};
  REFLIR_DECLARE_NODE(DimExprNode, "DimExpr", DimNode);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/dim_node.ipp>
#endif
