// Giving no or several items for one item of a list.
#pragma once

#include <reflir/reflect/register.hpp>
#include <vector>

namespace reflir {

/// What Splice gives. It only lasts until the list around it is rebuilt.
struct SpliceNode {
  std::vector<ObjectRef> items;
  static constexpr FieldNote kFieldNotes[] = {{"items", {.reach = Reach::kOnwards}}};
  REFLIR_DECLARE_NODE(SpliceNode, "reflir.Splice", Object);
};

/// As the result of a case of Mutate, of a rule's function or of Rewrite's, it puts these nodes in the place of an item
/// of a list. Anywhere else it is a TypeError.
REFLIR_LAZY [[nodiscard]] ObjectRef Splice(std::vector<ObjectRef> items) {
  return Make<detail::Lazily<SpliceNode, Late>>(std::move(items));
}

}  // namespace reflir
