// Short ways to build graphs and to ask what a pass made of them.
#pragma once

#include <reflir/transform.hpp>
#include <string>
#include <vector>

#include "support/check.hpp"
#include "support/exprs.hpp"

namespace test {

inline reflir::Expr Named(const char* name, const reflir::Expr& value) { return WithAttrs(value, {{"name", name}}); }

inline reflir::Expr Ints(const std::vector<std::int64_t>& values) {
  return MakeConstant(reflir::NDArray::FromValues({std::ssize(values)}, values));
}

inline reflir::Expr Floats(const std::vector<std::int64_t>& shape, const std::vector<float>& values) {
  return MakeConstant(reflir::NDArray::FromValues(shape, values));
}

inline reflir::Function MainAfter(const std::vector<reflir::Pass>& passes, const reflir::Expr& expr) {
  return RunPasses(ModuleFromExpr(expr), passes, {.verify = true}).module->Lookup("main");
}

/// The operators of all calls, operands first, as in "Conv Relu".
inline std::string Operators(const reflir::ObjectRef& root) {
  std::string text;
  PostOrderVisit(root, [&](const reflir::ObjectRef& node) {
    const reflir::CallNode* call = node.as<reflir::CallNode>();
    const reflir::OpNode* op = call != nullptr ? call->op.as<reflir::OpNode>() : nullptr;
    if (op != nullptr) text += reflir::StrCat(text.empty() ? "" : " ", op->name);
  });
  return text;
}

}  // namespace test
