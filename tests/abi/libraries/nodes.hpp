// What a program and its two linked libraries share. Each of the three has a node type of its own too.
#pragma once

#include <reflir/algo/node_functor.hpp>
#include <reflir/reflect/register.hpp>
#include <string>

namespace libraries {

struct Term {
  REFLIR_DECLARE_NODE(Term, "libraries.Term", reflir::Object);
};
struct Number {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Number, "libraries.Number", Term);
};
struct Name {
  std::string text;
  REFLIR_DECLARE_NODE(Name, "libraries.Name", Term);
};

/// Not registered in this header, so that each module meets the types in an order of its own.
inline reflir::NodeFunctor<std::string(const reflir::ObjectRef&)> Describer() {
  reflir::NodeFunctor<std::string(const reflir::ObjectRef&)> describe;
  describe.set_dispatch<Term>([](const reflir::ObjectRef& node) { return std::string(node->GetTypeKey()); });
  describe.set_dispatch<Number>([](const Number& number) { return std::to_string(number.value); });
  describe.set_dispatch<Name>([](const Name& name) { return name.text; });
  return describe;
}

/// A library's nodes come with its numbering of their types.
struct Library {
  std::vector<reflir::ObjectRef> nodes;
  std::string (*describe)(const reflir::ObjectRef& node);
  const reflir::TypeInfo& (*find_type)(std::string_view key);
};

#ifdef LIBRARY
REFLIR_EXPORT Library LIBRARY();
#else
Library First();
Library Second();
#endif

}  // namespace libraries
