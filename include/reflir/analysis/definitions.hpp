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

/// The definitions under one root. This keeps the graph alive, and threads may share it.
class Definitions {
 public:
  REFLIR_API explicit Definitions(const ObjectRef& root);

  /// For a Verify: those of the whole graph that is being diagnosed. They are found once.
  REFLIR_API static const Definitions& In(Diagnostics& diagnostics);

  /// The node in whose `definition` or `symbol` field the variable stands, such as the function that a call names.
  /// Null if there is none, or if it is no T.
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
