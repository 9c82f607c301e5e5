// Defines what <reflir/algo/variable_hash.hpp> declares.
#pragma once

#include <cstdint>
#include <reflir/algo/hash.hpp>
#include <reflir/algo/variable_hash.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/variable_hash.hpp>

namespace reflir {

REFLIR_ENGINE std::uint64_t VariableAwareHash(const Any& value) {
  const Object* root = detail::ChildOf(value);
  return detail::HashMix(StructuralHash(value), root != nullptr ? detail::VariableHashes<Late>::Of(root) : 0);
}

}  // namespace reflir
