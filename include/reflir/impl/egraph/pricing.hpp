// Calls the user's cost function on a node or on whole terms, and checks its answers. See extraction.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/algo/repr.hpp>
#include <reflir/egraph/options.hpp>
#include <reflir/impl/egraph/reachable.hpp>
#include <span>
#include <string>

namespace reflir::detail::egraph {

/// Returns the price of one node: its own for an additive cost, and otherwise that of its whole tree, given the costs
/// of its `operands`. Throws a ValueError if the answer is NaN, negative, or below the cost of an operand.
inline Price PriceOf(const Cost& cost, const ObjectRef& node, std::span<const double> operands) {
  if (!cost.function()) return {0, 1};
  const double asked = cost.function()(node, cost.is_additive() ? std::span<const double>() : operands);
  const double least = cost.is_additive() || operands.empty() ? 0 : std::ranges::max(operands);
  if (!IsNan(asked) && asked >= least) return cost.is_additive() ? Price::Of(asked) : Price{0, asked};
  const std::string name = StrCat("the cost of the ", node->GetTypeKey(), ' ', Printable(Repr(node).substr(0, 80)));
  if (IsNan(asked)) throw ValueError(name, " is not a number");
  throw ValueError(name, " is ", FormatFloat(asked), ", but must be at least ", FormatFloat(least),
                   least == 0 ? "" : ", that of an operand");
}

/// Returns the total price of ordinary terms. With an additive cost, a node that they share counts once.
inline Price PriceOf(const Cost& cost, std::span<const ObjectRef> terms) {
  struct Frame {
    ObjectRef node;
    LeanVector<ObjectRef> operands;
    std::size_t next = 0;
  };
  PointerMap<double> known;
  Price total;
  LeanVector<double> costs;
  for (const ObjectRef& term : terms) {
    LeanVector<Frame> frames;
    if (known.Find(term.get()) == nullptr) frames.push_back({term, OperandsOf(term)});
    while (!frames.empty()) {
      if (Frame& frame = frames.back(); frame.next != frame.operands.size()) {
        const ObjectRef operand = frame.operands[frame.next++];
        if (known.Find(operand.get()) == nullptr) frames.push_back({operand, OperandsOf(operand)});
        continue;
      }
      const Frame frame = frames.Pop();
      costs.clear();
      for (const ObjectRef& operand : frame.operands) costs.push_back(known[operand.get()]);
      const Price price = PriceOf(cost, frame.node, costs);
      known[frame.node.get()] = price.finite;
      if (cost.is_additive()) total += price;
    }
    if (!cost.is_additive()) total += {0, known[term.get()]};
  }
  return total;
}

}  // namespace reflir::detail::egraph
