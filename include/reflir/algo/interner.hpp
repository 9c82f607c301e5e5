// Merging equal subgraphs, within one graph and across several.
#pragma once

#include <cstddef>
#include <reflir/impl/structure/intern_table.hpp>

namespace reflir {

/// Gives graphs in which StructuralEqual nodes are the same node. The first one met is kept, with its ignored
/// fields. Distinct variables are never merged, and nor are impure nodes. It keeps every node alive until it is
/// destroyed, and is not for use from several threads at once.
class Interner {
 public:
  template <class T>
  [[nodiscard]] Ref<T> operator()(const Ref<T>& root) {
    return Downcast<T>(table_.Run(root));
  }

  /// The number of distinct nodes and containers held.
  [[nodiscard]] std::size_t size() const { return table_.size(); }

 private:
  detail::InternTable<> table_;
};

}  // namespace reflir
