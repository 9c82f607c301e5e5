// Merging equal subgraphs, within one graph and across several.
#pragma once

#include <cstddef>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/node/owned.hpp>

namespace reflir {

/// Hash-conses graphs: in the graphs that it returns, nodes that are StructuralEqual are the same node.
///
///     Interner intern;
///     intern(Make<Num>(1)).same_as(intern(Make<Num>(1)));  // True.
///
/// Of several equal nodes the first one met is kept, with its ignored fields. Distinct variables are never merged, and
/// nor are impure nodes. An Interner keeps all its nodes alive until it is destroyed. Only one thread may use it at a
/// time.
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
