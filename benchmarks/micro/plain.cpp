// What the language and its standard library offer: dynamic_cast, virtual calls, std::visit and make_shared.
#include <variant>

#include "classes.hpp"

namespace bench {
namespace {

template <std::size_t kIndex>
struct Alternative {
  static constexpr std::size_t kNumber = kIndex;
  std::int64_t value = 1;
};
template <std::size_t... kIndex>
std::variant<Alternative<kIndex>...> VariantOf(std::index_sequence<kIndex...>);

/// On the heap, as the nodes of a graph have to be.
struct Variants {
  using Variant = decltype(VariantOf(Leaves{}));
  template <std::size_t kIndex>
  static std::unique_ptr<Variant> New() {
    return std::make_unique<Variant>(Alternative<kIndex>{});
  }
};

struct Term {};
struct Pair : Term {
  Pair(std::shared_ptr<const Term> lhs, std::shared_ptr<const Term> rhs) : lhs(std::move(lhs)), rhs(std::move(rhs)) {}
  std::shared_ptr<const Term> lhs, rhs;
};

template <class T>
void AddCast(const std::string& target) {
  AddOrders<classes::Family>("Cast to " + target, "dynamic_cast",
                             [](const auto& node) { return dynamic_cast<const T*>(node.get()) != nullptr; });
}

const Contender kPlain([] {
  AddCast<classes::Group<kSoughtGroup>>("a base");
  AddCast<classes::Leaf<kSoughtLeaf>>("a leaf");
  AddOrders<classes::Family>("Dispatch", "virtual call", [](const auto& node) { return node->Weigh(); });
  AddOrders<Variants>("Match", "std::visit", [](const auto& node) {
    return std::visit([](const auto& leaf) -> std::int64_t { return leaf.value + leaf.kNumber; }, *node);
  });
  AddMakeAndDrop(
      "make_shared", [] { return std::make_shared<const Term>(); },
      [](const auto& a, const auto& b) { return std::make_shared<Pair>(a, b); });
});

}  // namespace
}  // namespace bench
