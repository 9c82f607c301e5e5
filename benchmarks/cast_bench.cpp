// What a checked cast costs, counting hits.
#include "hierarchy.hpp"

namespace bench {
namespace {

/// LLVM's dyn_cast.
template <class T>
const T* DynCast(const classic::Base* node) {
  return T::classof(node) ? static_cast<const T*>(node) : nullptr;
}

template <class Ours, class Classic>
bool AddCasts(const std::string& target) {
  const std::string test = "IsInstance of " + target;
  const std::string cast = "as " + target;
  const auto with_rtti = [](const auto& node) { return dynamic_cast<const Classic*>(node.get()) != nullptr; };
  AddBothOrders<ours::Family>(test, "reflir", [](const auto& node) { return node->template IsInstance<Ours>(); });
  AddBothOrders<classic::Family>(test, "classof", [](const auto& node) { return Classic::classof(node.get()); });
  AddBothOrders<ours::Family>(cast, "reflir", [](const auto& node) { return node.template as<Ours>() != nullptr; });
  AddBothOrders<classic::Family>(cast, "classof",
                                 [](const auto& node) { return DynCast<Classic>(node.get()) != nullptr; });
  return AddBothOrders<classic::Family>(cast, "dynamic_cast", with_rtti);
}

[[maybe_unused]] const bool kLeaf = AddCasts<ours::Leaf<5>, classic::Leaf<5>>("a leaf");
[[maybe_unused]] const bool kBase = AddCasts<ours::Group<1>, classic::Group<1>>("a base");

}  // namespace
}  // namespace bench
