// The variables that a term uses and does not define.
#pragma once

#include <reflir/impl/structure/scoped_walk.hpp>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

template <class = void>
struct FreeVariableList : ScopedVisitor {
  using Place = Value;

  static Place Enter(const Object* /*node*/, const Place* /*parent*/) { return {}; }
  Value Free(const Object* variable, const Place* /*parent*/) {
    if (!std::exchange(met[variable], true)) list.push_back(Share(variable));
    return {};
  }

  std::vector<ObjectRef> list;
  PointerMap<bool> met;
};

}  // namespace detail

/// Each variable that occurs outside the scopes of its definitions, once, in the order of its first such occurrence.
template <class = void>
[[nodiscard]] std::vector<ObjectRef> FreeVariables(const ObjectRef& root) {
  detail::FreeVariableList<> free;
  if (root.defined()) detail::ScopedWalk(free).Run(root.get());
  return std::move(free.list);
}

}  // namespace reflir
