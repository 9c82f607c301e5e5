// What the bindings of the rewriter and of the e-graph share.
#pragma once

#include <reflir/transform/expr_rewriter.hpp>
#include <reflir/transform/pass.hpp>

#include "bindings.hpp"
#include "functions.hpp"

namespace reflir::python {

/// Whether rules for it need the ExprRewriter.
inline bool IsTensorRoot(const ObjectRef& root) {
  return root->IsInstance<ExprNode>() || root->IsInstance<ModuleNode>();
}

/// After the rules, whose report its own extends.
void BindSaturation(nb::module_& m);

inline RootType RootTypeOf(const TypeInfo& type) {
  return type.hash() == TypeInfoOf<ModuleNode>().hash() ? detail::RootTypeOf<ModuleNode>() : RootType{&type};
}

}  // namespace reflir::python
