// What it costs to reach the code for a node's type. Every handler reads the node and adds a constant.
#include <reflir/algo/match.hpp>
#include <reflir/algo/node_functor.hpp>

#include "hierarchy.hpp"

namespace bench {
namespace {

template <std::size_t kIndex>
struct Weigh {
  std::int64_t operator()(const ours::Leaf<kIndex>& leaf) const { return leaf.value + kIndex; }
};

template <std::size_t... kIndex>
bool AddDispatch(std::index_sequence<kIndex...> /*leaves*/) {
  static reflir::NodeFunctor<std::int64_t(const reflir::ObjectRef&)> functor;
  (functor.set_dispatch<ours::Leaf<kIndex>>(Weigh<kIndex>{}), ...);
  AddBothOrders<ours::Family>("NodeFunctor", "reflir", [](const auto& node) { return functor(node); });
  AddBothOrders<classic::Family>("NodeFunctor", "virtual call", [](const auto& node) { return node->Weigh(); });
  AddBothOrders<ours::Family>("Match", "reflir",
                              [](const auto& node) { return reflir::Match(node, Weigh<kIndex>{}...); });
  return AddBothOrders<tagged::Family>("Match", "std::visit", [](const auto& node) {
    return std::visit([](const auto& leaf) -> std::int64_t { return leaf.value + leaf.kNumber; }, *node);
  });
}

[[maybe_unused]] const bool kDispatch = AddDispatch(Leaves{});

}  // namespace
}  // namespace bench
