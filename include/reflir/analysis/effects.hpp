// Asking a node for its effects.
#pragma once

#include <reflir/core/effects.hpp>
#include <reflir/impl/structure/features.hpp>

namespace reflir {

/// What its type and that one's ancestors declare. Its operands do not count.
[[nodiscard]] inline Effects EffectsOf(const ObjectRef& node) { return detail::OwnEffects(&*node); }

}  // namespace reflir
