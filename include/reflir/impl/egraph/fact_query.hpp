// How a Fact reaches the engine, which does not know its type.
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

  /// Joins what the node says into the value of `root`, or starts that value. True if it has changed.
  virtual bool Make(const ObjectRef& node, std::uint32_t root) = 0;
  virtual bool Join(std::uint32_t root, std::uint32_t other) = 0;
};

/// A request for one value of the fact that `key` stands for.
struct FactQuery {
  const void* key;
  Callback<FactValues*()> new_values;
  Callback<void(const FactValues&, std::uint32_t root)> read;
};

}  // namespace reflir::detail::egraph
