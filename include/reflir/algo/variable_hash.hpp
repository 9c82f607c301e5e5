// A hash for tables inside one process, which tells free variables apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/hash.hpp>

namespace reflir {

/// Like StructuralHash, and it also depends on which free variable stands where, so `a + 1` and `b + 1` differ. Values
/// that are StructuralEqual without `map_free_vars` have the same one, for as long as their variables live.
REFLIR_API [[nodiscard]] std::uint64_t VariableAwareHash(const Any& value);

/// For unordered containers, with a default StructuralEqualTo.
struct VariableAwareHasher {
  REFLIR_LAZY
  std::size_t operator()(const Any& value) const { return VariableAwareHash(value); }
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/variable_hash.ipp>
#endif
