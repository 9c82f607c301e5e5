// The size of a tensor along one axis: a number, a name, or arithmetic over them.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/ir/span.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

struct DimNode {
  REFLIR_DECLARE_NODE(DimNode, "Dim", Object);
};
REFLIR_REGISTER_NODE(DimNode);

struct IntImmNode {
  DataType dtype = DataType::Int(64);
  std::int64_t value = 0;
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"value", {.required = true}}, {"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(IntImmNode, "IntImm", DimNode);
};
REFLIR_REGISTER_NODE(IntImmNode);

/// A named size. All those with one name are the same size.
struct DimVarNode {
  String name{};
  static constexpr NodeKind kNodeKind = NodeKind::kSymbol;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.required = true}}};
  REFLIR_DECLARE_NODE(DimVarNode, "DimVar", DimNode);
};
REFLIR_REGISTER_NODE(DimVarNode);

/// Converts from an integer or a name, so a shape can be written `{"batch", 3, 224, 224}`.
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

/// The value of a constant dimension, or null. It lives as long as the node does.
[[nodiscard]] inline const std::int64_t* as_const_int(const ObjectRef& dim) {
  const IntImmNode* constant = dim.as<IntImmNode>();
  return constant != nullptr ? &constant->value : nullptr;
}

/// Whether the two are known to be the same size.
[[nodiscard]] inline bool ProvablyEqual(const Dim& a, const Dim& b) {
  const std::int64_t* left = as_const_int(a);
  const std::int64_t* right = as_const_int(b);
  return left != nullptr && right != nullptr ? *left == *right : StructuralEqual(a, b);
}

/// Whether the two are known to be different sizes.
[[nodiscard]] inline bool ProvablyDifferent(const Dim& a, const Dim& b) {
  return as_const_int(a) != nullptr && as_const_int(b) != nullptr && !ProvablyEqual(a, b);
}

enum class DimOp : std::uint8_t { kAdd, kSub, kMul, kFloorDiv };

struct DimExprNode {
  DimOp op = DimOp::kAdd;
  Dim lhs{};
  Dim rhs{};
  static constexpr FieldNote kFieldNotes[] = {{"op", {.min = 0, .max = 3}}};
  REFLIR_DECLARE_NODE(DimExprNode, "DimExpr", DimNode);
};

namespace detail {

inline std::int64_t FoldDims(DimOp op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  bool overflow = false;
  switch (op) {
    case DimOp::kAdd: overflow = __builtin_add_overflow(a, b, &result); break;
    case DimOp::kSub: overflow = __builtin_sub_overflow(a, b, &result); break;
    case DimOp::kMul: overflow = __builtin_mul_overflow(a, b, &result); break;
    case DimOp::kFloorDiv:
      if (b == 0) throw ValueError("the size ", a, " is divided by zero");
      overflow = a == INT64_MIN && b == -1;
      if (!overflow) result = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
      break;
  }
  if (overflow) throw ValueError("a size computed from ", a, " and ", b, " overflows 64 bits");
  return result;
}

inline Dim CombineDims(DimOp op, const Dim& a, const Dim& b) {
  const std::int64_t* left = as_const_int(a);
  const std::int64_t* right = as_const_int(b);
  if (left != nullptr && right != nullptr) return FoldDims(op, *left, *right);
  const std::int64_t identity = op == DimOp::kAdd || op == DimOp::kSub ? 0 : 1;
  if (right != nullptr && *right == identity) return a;
  if (left != nullptr && *left == identity && (op == DimOp::kAdd || op == DimOp::kMul)) return b;
  return Make<DimExprNode>(op, a, b);
}

}  // namespace detail

// So that substituting numbers for names gives a number.
REFLIR_REGISTER_NODE(DimExprNode).set_creator([](const Ref<DimExprNode>& dim) {
  return detail::CombineDims(dim->op, dim->lhs, dim->rhs);
});

/// These fold constants, and throw a ValueError on overflow.
inline Dim operator+(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kAdd, a, b); }
inline Dim operator-(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kSub, a, b); }
inline Dim operator*(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kMul, a, b); }
inline Dim FloorDiv(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kFloorDiv, a, b); }

/// Throws a ValueError that names the first dimension that is not a constant.
[[nodiscard]] inline std::vector<std::int64_t> ConvertToConstants(const Array<Dim>& shape) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(shape.size());
  for (const Dim& dim : shape) {
    const std::int64_t* size = as_const_int(dim);
    if (size == nullptr)
      throw ValueError("dimension ", sizes.size(), " of ", Repr(shape), " is ", Repr(dim), ", not a constant");
    sizes.push_back(*size);
  }
  return sizes;
}

REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable)
    .set_dispatch<IntImmNode>([](const IntImmNode& dim, ReprPrinter* p) { p->stream << dim.value; })
    .set_dispatch<DimVarNode>([](const DimVarNode& dim, ReprPrinter* p) { p->stream << Printable(dim.name); })
    .set_dispatch<DimExprNode>([](const DimExprNode& dim, ReprPrinter* p) {
      constexpr std::array<std::string_view, 4> kSigns{" + ", " - ", " * ", " // "};
      p->stream << '(' << dim.lhs << kSigns.at(static_cast<std::size_t>(dim.op)) << dim.rhs << ')';
    });

}  // namespace reflir
