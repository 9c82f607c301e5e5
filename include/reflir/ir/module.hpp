// A set of named functions.
#pragma once

#include <reflir/algo/rewrite.hpp>
#include <reflir/ir/operands.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// Functions by name. A model's graph is the one called "main".
class ModuleNode : public Object {
 public:
  Map<String, Function> functions;
  /// What a source file said about itself.
  Map<String, Any> attrs;

  /// TVM's name for ModuleFromExpr.
  [[nodiscard]] static Ref<ModuleNode> FromExpr(const Expr& expr);

  /// Throws a KeyError that suggests the nearest name.
  [[nodiscard]] Function Lookup(std::string_view name) const {
    if (Function function = functions.Get(name).value_or(nullptr)) return function;
    std::vector<std::string_view> names;
    for (const MapNode::Entry& entry : functions.entries()) names.push_back(entry.key.cast<std::string_view>());
    throw KeyError("the module has no function ", detail::Quoted(name), detail::Suggestion(name, names));
  }

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("functions", &functions);
    v->Visit("attrs", &attrs);
  }
  static constexpr Syntax kSyntax{"module $functions $*"};
  REFLIR_DECLARE_NODE(ModuleNode, "Module", Object);
};
using Module = Ref<ModuleNode>;

/// Types that were inferred through a GlobalVar are dropped, since it may now name another function. Rewrite and
/// WithAttrs do the same when they rebuild a module.
[[nodiscard]] inline Module MakeModule(const Map<String, Function>& functions, Map<String, Any> attrs = {}) {
  ModuleNode module;
  module.attrs = std::move(attrs);
  module.functions = Downcast<Map<String, Function>>(Rewrite(functions, [](const ObjectRef& node) -> ObjectRef {
    const GlobalVarNode* global = node.as<GlobalVarNode>();
    return global != nullptr && global->checked_type_.defined() ? ObjectRef(Make(*global)) : node;
  }));
  return Make(std::move(module));
}

REFLIR_REGISTER_NODE(ModuleNode).set_creator([](const Module& draft) {
  return MakeModule(draft->functions, draft->attrs);
});

/// A module like this one, with a function added or replaced.
[[nodiscard]] inline Module WithFunction(const Module& module, String name, Function function) {
  Map<String, Function> functions = module->functions;
  functions.Set(std::move(name), detail::Needed(function, "a function"));
  return MakeModule(functions, module->attrs);
}

/// A module whose "main" is `expr` if that is a function, or else a function of its free variables.
[[nodiscard]] inline Module ModuleFromExpr(const Expr& expr) {
  return MakeModule(
      {{"main", expr.as<FunctionNode>() != nullptr ? Downcast<Function>(expr) : MakeFunction(FreeVars(expr), expr)}});
}

inline Module ModuleNode::FromExpr(const Expr& expr) { return ModuleFromExpr(expr); }

}  // namespace reflir
