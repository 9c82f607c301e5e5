// A hash of a graph's structure that is the same in every process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/any.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/reflect/declare.hpp>

namespace reflir {

/// Values that are StructuralEqual, with any options, have the same hash. It never depends on addresses, sharing
/// or the order of registration, but it may change between releases, so do not save it.
REFLIR_API [[nodiscard]] std::uint64_t StructuralHash(const Any& value);

/// For unordered containers, with StructuralEqualTo.
struct StructuralHasher {
  REFLIR_LAZY
  std::size_t operator()(const Any& value) const { return StructuralHash(value); }
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/hash.ipp>
#endif
