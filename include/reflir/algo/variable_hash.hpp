// A hash for tables inside one process, which tells free variables apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/hash.hpp>

namespace reflir {

/// Hashes a value like StructuralHash, but also by which free variable appears where, so that `a + 1` and `b + 1`
/// differ. Values that are StructuralEqual without `map_free_vars` have the same hash, for as long as their variables
/// are alive.
REFLIR_API [[nodiscard]] std::uint64_t VariableAwareHash(const Any& value);

/// VariableAwareHash as a function object, for unordered containers. Use it with a default StructuralEqualTo.
struct VariableAwareHasher {
  REFLIR_LAZY
  std::size_t operator()(const Any& value) const { return VariableAwareHash(value); }
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/variable_hash.ipp>
#endif
