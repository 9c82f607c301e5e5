// The rewriter for the tensor IR, and what rules for it often need.
#pragma once

#include <initializer_list>
#include <reflir/ir/results.hpp>
#include <reflir/rewrite/rewriter.hpp>
#include <reflir/transform/call_pattern.hpp>
#include <string_view>

namespace reflir {

/// Makes a call of an operator by its name: `CallOp("Transpose", {x}, {{"perm", order}})`. Attributes that are left out
/// take their defaults.
[[nodiscard]] REFLIR_TENSOR_API Call CallOp(std::string_view name, Array<Expr> args,
                                            std::initializer_list<NamedValue> attrs = {});

/// Whether passes may merge, fold or drop the call.
[[nodiscard]] REFLIR_TENSOR_API bool IsPure(const Call& call);

namespace detail {

/// Whether a value of type `after` may replace one of type `before`. The types must be the same, except that `after`
/// may be more precise, and that a dimension which depends on data agrees with any.
[[nodiscard]] REFLIR_TENSOR_API bool KeepsType(const Type& before, const Type& after);

/// Copies the type of a call to its rebuilt copy, if inference would find the same. Otherwise one change would cause
/// every later value to be inferred again.
REFLIR_TENSOR_API void CarryType(const ObjectRef& original, const ObjectRef& copy);

}  // namespace detail

/// Rewrites an expression or a module. Every expression that a rule sees has its type, and a rule that changes a
/// value's type is a TypeError.
class ExprRewriter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 protected:
  [[nodiscard]] REFLIR_TENSOR_API ObjectRef Begin(const ObjectRef& root) const override;

  REFLIR_TENSOR_API void Prepare(const ObjectRef& node) const override;

  REFLIR_TENSOR_API void Rebuilt(const ObjectRef& original, const ObjectRef& copy) const override;

  [[nodiscard]] bool IsDataflow() const override { return true; }

  /// Gives a replacement the name of the value that it replaces, which for a TupleGetItem is stored in the call. If the
  /// replacement is a changed copy of an operand, it drops that operand's name, which belongs to another value.
  [[nodiscard]] REFLIR_TENSOR_API ObjectRef Inherit(const ObjectRef& node, const ObjectRef& replacement) const override;

  REFLIR_TENSOR_API void Check(const ObjectRef& node, const ObjectRef& replacement) const override;
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/expr_rewriter.ipp>
#endif
