// The result of rewriting one vertex.
#pragma once

#include <reflir/core/ref.hpp>
#include <utility>

namespace reflir::detail {

/// What a rewrite made of a vertex. If the vertex is unchanged, `node` is null, which saves raising its reference
/// count.
struct Outcome {
  ObjectRef node;
  bool changed = false;

  void Set(const Object* original, ObjectRef result) {
    changed = result.get() != original;
    node = changed ? std::move(result) : nullptr;
  }
  [[nodiscard]] ObjectRef Or(const Object* original) const { return changed ? node : Share(original); }
};

}  // namespace reflir::detail
