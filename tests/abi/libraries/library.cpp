// Built twice, with LIBRARY as First and as Second. It is no plugin, and nothing sets it up.
#ifndef LIBRARY
#define LIBRARY First
#endif

#include "nodes.hpp"

namespace libraries {
namespace {

struct Own {
  REFLIR_DECLARE_NODE(Own, "libraries." REFLIR_TEXT_OF(LIBRARY), Term);
};
REFLIR_REGISTER_NODE(Own);

std::string Describe(const reflir::ObjectRef& node) {
  static const auto describe = Describer();
  return describe(node);
}

}  // namespace

Library LIBRARY() {
  Library library{
      {reflir::Make<Own>(), reflir::Make<Number>(7), reflir::Make<Name>("x")}, &Describe, &reflir::GetTypeInfo};
  const bool backwards = library.nodes[0]->GetTypeKey() == "libraries.Second";
  for (std::size_t i = 0; i < 3; ++i) Describe(library.nodes[backwards ? 2 - i : i]);
  return library;
}

}  // namespace libraries
