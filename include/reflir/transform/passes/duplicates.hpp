// Common subexpression elimination.
#pragma once

#include <reflir/algo/hash.hpp>
#include <reflir/transform/pass.hpp>

namespace reflir {

/// Merges equal constants, and calls that are IsPure and have the same operator, attributes and arguments. The first
/// one stays, with its name.
[[nodiscard]] REFLIR_TENSOR_API Pass MergeDuplicates();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/duplicates.ipp>
#endif
