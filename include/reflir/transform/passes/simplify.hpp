// Small rewrites, each of which leaves fewer operators. None needs a later opset than the calls that it replaces.
#pragma once

#include <reflir/transform/passes/duplicates.hpp>
#include <reflir/transform/passes/identities.hpp>
#include <reflir/transform/passes/shapes.hpp>
#include <reflir/transform/passes/transposes.hpp>

namespace reflir {

/// What one rule leaves is often work for another pass. So the rules of those that drop, fold and merge calls run
/// along, and once some have fired, duplicates are merged and they are tried again.
[[nodiscard]] REFLIR_TENSOR_API Pass Simplify(FoldOptions options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/simplify.ipp>
#endif
