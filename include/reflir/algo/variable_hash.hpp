// A hash for tables inside one process, which tells free variables apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/hash.hpp>
#include <reflir/impl/structure/variable_hash.hpp>

namespace reflir {

/// Like StructuralHash, and it also depends on which free variable stands where, so `a + 1` and `b + 1` differ. Values
/// that are StructuralEqual without `map_free_vars` have the same one, for as long as their variables live.
template <class Late = void>
[[nodiscard]] std::uint64_t VariableAwareHash(const Any& value) {
  const Object* root = detail::ChildOf(value);
  return detail::HashMix(StructuralHash(value), root != nullptr ? detail::VariableHashes<Late>::Of(root) : 0);
}

/// For unordered containers, with a default StructuralEqualTo.
struct VariableAwareHasher {
  template <class = void>
  std::size_t operator()(const Any& value) const {
    return VariableAwareHash(value);
  }
};

}  // namespace reflir
