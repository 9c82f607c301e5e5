// Small rewrites, each of which leaves fewer operators. None needs a later opset than the calls that it replaces.
#pragma once

#include <reflir/transform/passes/duplicates.hpp>
#include <reflir/transform/passes/identities.hpp>
#include <reflir/transform/passes/shapes.hpp>
#include <reflir/transform/passes/transposes.hpp>

namespace reflir {

/// Applies small rewrites, such as removing `x * 1` or merging two Slices. One rewrite often enables another pass, so
/// the rules of the passes that remove, fold and merge calls run in the same sweep. If any rule fires, duplicates are
/// merged and the rules are tried again.
[[nodiscard]] REFLIR_TENSOR_API Pass Simplify(FoldOptions options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/simplify.ipp>
#endif
