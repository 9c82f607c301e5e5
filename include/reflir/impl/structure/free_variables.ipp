// Defines what <reflir/analysis/free_variables.hpp> declares.
#pragma once

#include <reflir/analysis/free_variables.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/scope_summary.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// The ScopedWalk policy behind FreeVariables.
REFLIR_LAZY
struct FreeVariableList : ScopedVisitor {
  using VisitState = Value;

  static VisitState Enter(const Object* /*node*/, const VisitState* /*parent*/) { return {}; }
  Value Free(const Object* variable, const VisitState* /*parent*/) {
    if (!detail::Exchange(met[variable], true)) list.push_back(Share(variable));
    return {};
  }

  std::vector<ObjectRef> list;
  PointerMap<bool> met;
};

/// The state of a FreeVariableSets.
REFLIR_LAZY
struct SubtermVariables {
  /// There is nothing to do here, since `roots` keeps all vertices alive.
  KeepAlive keep = [](const Object* /*node*/) {};
  ScopeSummaries<Late> summaries{keep, ScopeSummaries<Late>::kOnlyFree};
  LeanVector<ObjectRef> roots;
};

}  // namespace detail

REFLIR_ENGINE std::vector<ObjectRef> FreeVariables(const ObjectRef& root) {
  detail::FreeVariableList<Late> free;
  if (root.defined()) detail::ScopedWalk(free).Run(root.get());
  return std::move(free.list);
}

REFLIR_ENGINE FreeVariableSets::FreeVariableSets(const ObjectRef& root) : state_(new detail::SubtermVariables<Late>()) {
  static_cast<void>(Of(root));
}

REFLIR_ENGINE std::vector<ObjectRef> FreeVariableSets::Of(const ObjectRef& term) const {
  auto& state = *state_.get<detail::SubtermVariables<Late>>();
  detail::LateVector<ObjectRef, Late> list;
  if (!term.defined()) return list;
  if (state.roots.empty() || state.roots.back() != term) state.roots.push_back(term);
  state.summaries.sets.All(state.summaries.Of(term.get()).free, [&](std::uint32_t id) {
    list.push_back(state.summaries.VariableOf(id));
    return true;
  });
  return list;
}

}  // namespace reflir
