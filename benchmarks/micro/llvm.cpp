// LLVM's isa and dyn_cast.
#define LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING 1  // So that the header needs no library.
#include <llvm/Support/Casting.h>

#include "classes.hpp"

namespace bench {
namespace {

template <class T>
void AddCasts(const std::string& target) {
  using classes::Family;
  AddOrders<Family>("Test for " + target, "LLVM", [](const auto& node) { return llvm::isa<T>(node.get()); },
                    {Order::kShuffled});
  AddOrders<Family>("Cast to " + target, "LLVM",
                    [](const auto& node) { return llvm::dyn_cast<T>(node.get()) != nullptr; });
}

const Contender kLlvm([] {
  AddCasts<classes::Group<kSoughtGroup>>("a base");
  AddCasts<classes::Leaf<kSoughtLeaf>>("a leaf");
});

}  // namespace
}  // namespace bench
