// Defines what <reflir/analysis/definitions.hpp> declares.
#pragma once

#include <memory>
#include <reflir/analysis/definitions.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>

namespace reflir {
namespace detail {

/// A ScopedWalk policy that maps each variable to the first node that defines it. A pattern node binds nothing itself,
/// so the VisitState is the nearest binder at or above the vertex.
template <class Late>
struct DefinitionIndex : ScopedVisitor {
  using VisitState = const Object*;

  static VisitState Enter(const Object* node, const VisitState* parent) {
    return Has(node, kIsBinder) && !Has(node, kIsVariable) ? node : (parent != nullptr ? *parent : nullptr);
  }
  static Value Free(const auto&... /*anything*/) { return {}; }
  Value Define(const Object* variable, VisitState binder, const auto&... /*anything*/) {
    if (VisitState& known = binders[variable]; known == nullptr) held.push_back(Share(known = binder));
    return {};
  }

  LeanVector<ObjectRef> held;  ///< Owns the root and the binders, since a binder may be a temporary from FieldTraits.
  PointerMap<const Object*> binders;
};

}  // namespace detail

REFLIR_ENGINE Definitions::Definitions(const ObjectRef& root) {
  auto index = detail::Shared(new detail::DefinitionIndex<Late>());
  if (root.defined()) detail::ScopedWalk(*index).Run(index->held.push_back(root).get());
  index_ = index;
}

REFLIR_ENGINE const Definitions& Definitions::In(Diagnostics& diagnostics) {
  detail::Owned& known = diagnostics.definitions_;
  if (known.get() == nullptr) known = detail::Owned(new Definitions(diagnostics.root_));
  return *known.get<Definitions>();
}

REFLIR_ENGINE const Object* Definitions::Find(const Object* variable) const {
  detail::Lazily<detail::DefinitionIndex<void>, Late>& index = *index_;
  const Object* const* binder = variable != nullptr ? index.binders.Find(variable) : nullptr;
  return binder != nullptr ? *binder : nullptr;
}

}  // namespace reflir
