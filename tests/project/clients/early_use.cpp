#include <cstdio>

#include "early.hpp"

const reflir::ObjectRef kNode = reflir::WithAttrs(reflir::Make<Child>(2), {{"inherited", 3}});
const int kSum = kNode.as<Parent>()->inherited + reflir::GetAttr(kNode, "own").cast<int>();

int main() {
  try {
    std::printf("%d %d\n", kSum, reflir::MakeNode("early.Former")->type_index() == kNode->type_index() ? 1 : 0);
  } catch (const reflir::KeyError& error) {
    std::puts(error.what());
  }
}
