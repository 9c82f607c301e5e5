// Merging equal subgraphs, within one graph and across several.
#pragma once

#include <cstddef>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/node/owned.hpp>

namespace reflir {

/// Gives graphs in which StructuralEqual nodes are the same node. The first one met is kept, with its ignored
/// fields. Distinct variables are never merged, and nor are impure nodes. It keeps every node alive until it is
/// destroyed, and is not for use from several threads at once.
class Interner {
 public:
  template <class T>
  [[nodiscard]] Ref<T> operator()(const Ref<T>& root) {
    return Downcast<T>(Intern(root));
  }

  /// The number of distinct nodes and containers held.
  REFLIR_API [[nodiscard]] std::size_t size() const;

 private:
  REFLIR_API ObjectRef Intern(const ObjectRef& root);

  detail::Owned table_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/interner.ipp>
#endif
