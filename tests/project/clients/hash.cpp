// Prints a graph's hash. With an argument, it registers the types and fills the map in the opposite order.
#include <cstdio>
#include <reflir/algo/hash.hpp>

struct Leaf {
  std::string text{};
  REFLIR_DECLARE_NODE(Leaf, "Leaf", reflir::Object);
};
struct Branch {
  reflir::Map<reflir::ObjectRef, reflir::Any> children{};
  REFLIR_DECLARE_NODE(Branch, "Branch", reflir::Object);
};

int main(int argc, char** /*argv*/) {
  const bool reversed = argc > 1;
  const unsigned first_index =
      (reversed ? reflir::ObjectRef(reflir::Make<Branch>()) : reflir::Make<Leaf>())->type_index();
  Branch branch;
  for (int i = 0; i < 20; ++i) branch.children.Set(reflir::Make<Leaf>(reflir::StrCat(reversed ? 19 - i : i)), 0.5);
  std::puts(reflir::StrCat(reflir::Make<Leaf>()->type_index() - first_index, ' ',
                           reflir::StructuralHash(reflir::Make(branch)))
                .c_str());
}
