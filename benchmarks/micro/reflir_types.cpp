// reflir's type tests, casts and dispatch, and making a node.
#include <reflir/algo/match.hpp>
#include <reflir/algo/node_functor.hpp>
#include <reflir/reflect/declare.hpp>

#include "harness.hpp"

namespace bench {
namespace {

struct Base {
  REFLIR_DECLARE_NODE(Base, "bench.Base", reflir::Object);
};
template <std::size_t kIndex>
struct Group {
  REFLIR_DECLARE_NODE(Group, (kKey<'G', kIndex>.data()), Base);
};
template <std::size_t kIndex>
struct Leaf {
  std::int64_t value = 1;
  REFLIR_DECLARE_NODE(Leaf, (kKey<'L', kIndex>.data()), Group<kIndex / kPerGroup>);
};
struct Pair {
  reflir::Ref<Base> lhs, rhs;
  REFLIR_DECLARE_NODE(Pair, "bench.Pair", Base);
};

struct Family {
  template <std::size_t kIndex>
  static reflir::Ref<Base> New() {
    return reflir::Make<Leaf<kIndex>>();
  }
};

template <class T>
void AddCasts(const std::string& target) {
  AddOrders<Family>("Test for " + target, "reflir", [](const auto& node) { return node->template IsInstance<T>(); },
                    {Order::kShuffled});
  AddOrders<Family>("Cast to " + target, "reflir", [](const auto& node) { return node.template as<T>() != nullptr; });
}

template <std::size_t kIndex>
struct Weigh {
  std::int64_t operator()(const Leaf<kIndex>& leaf) const { return leaf.value + kIndex; }
};

template <std::size_t... kIndex>
void AddDispatch(std::index_sequence<kIndex...> /*leaves*/) {
  static reflir::NodeFunctor<std::int64_t(const reflir::ObjectRef&)> functor;
  (functor.set_dispatch<Leaf<kIndex>>(Weigh<kIndex>{}), ...);
  AddOrders<Family>("Dispatch", "reflir", [](const auto& node) { return functor(node); });
  AddOrders<Family>("Match", "reflir", [](const auto& node) { return reflir::Match(node, Weigh<kIndex>{}...); });
}

const Contender kReflir([] {
  AddCasts<Group<kSoughtGroup>>("a base");
  AddCasts<Leaf<kSoughtLeaf>>("a leaf");
  AddDispatch(Leaves{});
  AddMakeAndDrop("reflir", &Family::New<0>, [](const auto& a, const auto& b) { return reflir::Make<Pair>(a, b); });
});

}  // namespace
}  // namespace bench
