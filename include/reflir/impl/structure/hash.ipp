// Defines what <reflir/algo/hash.hpp> declares.
#pragma once

#include <cstdint>
#include <reflir/algo/hash.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/hasher.hpp>

namespace reflir {

REFLIR_ENGINE std::uint64_t StructuralHash(const Any& value) {
  const Object* root = detail::ChildOf(value);
  detail::HashPolicy<Late> policy;
  return root != nullptr ? detail::Fold<std::uint64_t>().Run(root, policy) : value.hash();
}

}  // namespace reflir
