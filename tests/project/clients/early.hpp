// Types that one file uses during static initialisation, and another registers.
#pragma once

#include <reflir/reflect/attrs.hpp>

struct Parent {
  int inherited = 1;
  REFLIR_DECLARE_NODE(Parent, "early.Parent", reflir::Object);
};
struct Child {
  int own = 0;
  REFLIR_DECLARE_NODE(Child, "early.Child", Parent);
};
