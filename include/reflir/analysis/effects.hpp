// Asking a node for its effects.
#pragma once

#include <reflir/core/effects.hpp>
#include <reflir/impl/structure/features.hpp>

namespace reflir {

/// Returns the effects that the node's type and its ancestors declare. Those of the node's operands do not count.
[[nodiscard]] inline Effects EffectsOf(const ObjectRef& node) { return detail::OwnEffects(&*node); }

}  // namespace reflir
