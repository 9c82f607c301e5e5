// A hash of a graph's structure that is the same in every process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/any.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/reflect/declare.hpp>

namespace reflir {

/// Hashes a value by its structure. Values that are StructuralEqual, with any options, have the same hash. The hash
/// never depends on addresses, on sharing or on the order of registration. It may change between releases, so do not
/// save it.
REFLIR_API [[nodiscard]] std::uint64_t StructuralHash(const Any& value);

/// StructuralHash as a function object, for unordered containers.
///
///     std::unordered_set<ObjectRef, StructuralHasher, StructuralEqualTo> distinct;
struct StructuralHasher {
  REFLIR_LAZY
  std::size_t operator()(const Any& value) const { return StructuralHash(value); }
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/hash.ipp>
#endif
