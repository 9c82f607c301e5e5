// Checking that a module is well formed.
#pragma once

#include <reflir/analysis/diagnose.hpp>
#include <reflir/transform/expr_rewriter.hpp>
#include <reflir/transform/scopes.hpp>

namespace reflir {

/// Checks a module, and throws an Error that names the first fault. A fault is a variable that is used outside its
/// scope or bound twice, a call that its operator refuses, a type that is not the inferred one, or two values of a
/// function with one name.
REFLIR_TENSOR_API void Verify(const Module& module);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/verify.ipp>
#endif
