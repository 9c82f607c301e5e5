// From a variable to the node that defines it.
#pragma once

#include <memory>
#include <reflir/reflect/declare.hpp>
#include <reflir/source/diagnostics.hpp>

namespace reflir {
namespace detail {
template <class>
struct DefinitionIndex;
}  // namespace detail

/// An index from each variable under one root to the node that defines it. It keeps the graph alive, and threads may
/// share it.
///
///     const Ref<Function> function = Definitions(module).Of<Function>(call->callee);
class Definitions {
 public:
  REFLIR_API explicit Definitions(const ObjectRef& root);

  /// For use in a Verify: returns the definitions of the whole graph that is being diagnosed. They are computed once.
  REFLIR_API static const Definitions& In(Diagnostics& diagnostics);

  /// Returns the node that has the variable in a `definition` or `symbol` field, such as the function that a call
  /// names. Returns null if there is no such node, or if it is not a T.
  template <class T = Object>
  [[nodiscard]] Ref<T> Of(const ObjectRef& variable) const {
    const Object* node = Find(variable.get());
    return node != nullptr && node->IsInstance<T>() ? detail::Share<Ref<T>>(node) : nullptr;
  }

 private:
  REFLIR_API [[nodiscard]] const Object* Find(const Object* variable) const;

  std::shared_ptr<detail::DefinitionIndex<void>> index_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/definitions.ipp>
#endif
