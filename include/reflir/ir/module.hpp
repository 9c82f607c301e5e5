// A set of named functions.
#pragma once

#include <reflir/algo/rewrite.hpp>
#include <reflir/ir/operands.hpp>
#include <string_view>

namespace reflir {

/// Functions by name. A model's graph is the one called "main".
class ModuleNode : public Object {
 public:
  Map<String, Function> functions;
  /// The metadata of the source file, such as the model's name.
  Map<String, Any> attrs;

  /// TVM's name for ModuleFromExpr.
  [[nodiscard]] static Ref<ModuleNode> FromExpr(const Expr& expr);

  /// The function called `name`. If there is none, throws a KeyError that suggests the nearest name.
  [[nodiscard]] REFLIR_TENSOR_API Function Lookup(std::string_view name) const;

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("functions", &functions);
    v->Visit("attrs", &attrs);
  }
  static constexpr Syntax kSyntax{"module $functions $*"};
  REFLIR_DECLARE_NODE(ModuleNode, "Module", Object);
};
using Module = Ref<ModuleNode>;

/// Makes a module of `functions`. Types that were inferred through a GlobalVar are dropped, since the GlobalVar may now
/// name another function. Rewrite and WithAttrs do the same when they rebuild a module.
[[nodiscard]] REFLIR_TENSOR_API Module MakeModule(const Map<String, Function>& functions, Map<String, Any> attrs = {});

/// A copy of `module` in which `function` is added under `name`, or replaces the function of that name.
[[nodiscard]] REFLIR_TENSOR_API Module WithFunction(const Module& module, String name, Function function);

/// Makes a module whose "main" is `expr` if that is a function. Otherwise "main" returns `expr`, and its parameters are
/// the free variables of `expr`.
[[nodiscard]] REFLIR_TENSOR_API Module ModuleFromExpr(const Expr& expr);

inline Module ModuleNode::FromExpr(const Expr& expr) { return ModuleFromExpr(expr); }

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/module.ipp>
#endif
