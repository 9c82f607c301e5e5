// What the bindings of the rewriter and of the e-graph share.
#pragma once

#include <reflir/transform/expr_rewriter.hpp>
#include <reflir/transform/pass.hpp>

#include "bindings.hpp"
#include "functions.hpp"

namespace reflir::python {

/// Whether rules need the ExprRewriter to run on this root.
inline bool IsTensorRoot(const ObjectRef& root) {
  return root->IsInstance<ExprNode>() || root->IsInstance<ModuleNode>();
}

/// Call this after binding the rules, because the report of a saturation extends the report of a rewrite.
void BindSaturation(nb::module_& m);

inline RootType RootTypeOf(const TypeInfo& type) {
  return type.hash() == TypeInfoOf<ModuleNode>().hash() ? detail::RootTypeOf<ModuleNode>() : RootType{&type};
}

}  // namespace reflir::python
