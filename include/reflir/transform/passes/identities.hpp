// Removing calls that give back their input.
#pragma once

#include <reflir/transform/pass.hpp>

namespace reflir {

/// Removes Identity, Dropout outside training, a cast to the same dtype, and a Concat, Sum or the like of one input.
[[nodiscard]] REFLIR_TENSOR_API Pass RemoveIdentities();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/identities.ipp>
#endif
