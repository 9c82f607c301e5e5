// Common subexpression elimination.
#pragma once

#include <reflir/algo/hash.hpp>
#include <reflir/transform/pass.hpp>

namespace reflir {

/// Merges equal constants, and pure calls (see IsPure) that have the same operator, attributes and arguments. The first
/// of each group stays, with its name.
[[nodiscard]] REFLIR_TENSOR_API Pass MergeDuplicates();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/duplicates.ipp>
#endif
