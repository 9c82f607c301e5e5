// The type-erased interface between a `Fact<T>` and the engine, which does not know T. See fact_table.hpp.
#pragma once

#include <cstdint>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/callback.hpp>

namespace reflir::detail::egraph {

/// The values of one Fact in one graph, by class.
class FactValues {
 public:
  FactValues() = default;
  FactValues(const FactValues&) = delete;
  FactValues& operator=(const FactValues&) = delete;
  virtual ~FactValues() = default;

  /// Computes the fact for one node and joins it into the value of `root`, or makes it the first value of a new class.
  /// Returns whether the value has changed.
  virtual bool Make(const ObjectRef& node, std::uint32_t root) = 0;
  /// Joins the value of `other` into that of `root`. Returns whether the latter has changed.
  virtual bool Join(std::uint32_t root, std::uint32_t other) = 0;
};

/// A request for the value of a fact at one class.
struct FactQuery {
  const void* key;                     ///< Identifies the fact. Copies of a Fact have the same key.
  Callback<FactValues*()> new_values;  ///< Makes an empty table, which the graph then owns.
  Callback<void(const FactValues&, std::uint32_t root)> read;  ///< Receives the answer.
};

}  // namespace reflir::detail::egraph
