// Giving no or several items for one item of a list.
#pragma once

#include <reflir/reflect/register.hpp>
#include <vector>

namespace reflir {

/// The node that Splice returns. It lasts only until the list around it is rebuilt.
struct SpliceNode {
  std::vector<ObjectRef> items;
  static constexpr FieldNote kFieldNotes[] = {{"items", {.reach = Reach::kOnwards}}};
  REFLIR_DECLARE_NODE(SpliceNode, "reflir.Splice", Object);
};

/// Replaces one item of a list by several items, or by none. Return it from a case of Mutate, from a rule's function or
/// from a callback of Rewrite. If the node that it replaces is not an item of a list, that is a TypeError.
///
///     const Ref<Stmt> without_skips = Mutate(root, [](const Skip&, Mutator&) { return Splice({}); });
REFLIR_LAZY [[nodiscard]] ObjectRef Splice(std::vector<ObjectRef> items) {
  return Make<detail::Lazily<SpliceNode, Late>>(std::move(items));
}

}  // namespace reflir
