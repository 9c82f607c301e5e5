// Defines what <reflir/analysis/free_variables.hpp> declares.
#pragma once

#include <reflir/analysis/free_variables.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_LAZY
struct FreeVariableList : ScopedVisitor {
  using Place = Value;

  static Place Enter(const Object* /*node*/, const Place* /*parent*/) { return {}; }
  Value Free(const Object* variable, const Place* /*parent*/) {
    if (!detail::Exchange(met[variable], true)) list.push_back(Share(variable));
    return {};
  }

  std::vector<ObjectRef> list;
  PointerMap<bool> met;
};

}  // namespace detail

REFLIR_ENGINE std::vector<ObjectRef> FreeVariables(const ObjectRef& root) {
  detail::FreeVariableList<Late> free;
  if (root.defined()) detail::ScopedWalk(free).Run(root.get());
  return std::move(free.list);
}

}  // namespace reflir
