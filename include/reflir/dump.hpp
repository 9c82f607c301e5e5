// Printing a node from a debugger. Include it in any one source file, whose object then has the code.
#pragma once

#include <cstdio>
#include <exception>
#include <reflir/algo/repr.hpp>

namespace reflir {
namespace detail {

/// Writes the value's Repr to standard error. If a printer throws, the message is written instead, since a debugger
/// could not catch the exception.
inline void DumpValue(const Any& value) {
  try {
    std::fprintf(stderr, "%s\n", Repr(value).c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "<%s>\n", error.what());
  }
}

}  // namespace detail

// When the program is stopped in a C function, gdb picks an overload without looking at the argument's type. Each of
// these three takes one pointer-sized argument, so any of them will do.

/// Writes the node's Repr and a new line to standard error. These three are compiled even where nothing calls them,
/// so that a debugger can.
REFLIR_USED inline void Dump(const ObjectRef& node) { detail::DumpValue(node); }
REFLIR_USED inline void Dump(const detail::TypedHandle& node) { Dump(static_cast<const ObjectRef&>(node)); }
REFLIR_USED inline void Dump(const Object* node) {
  if (node != nullptr && detail::Lifetime::Count(*node) == 0) {
    std::fputs("<no Ref owns this node>\n", stderr);
  } else {
    detail::DumpValue(detail::Share(node));
  }
}

/// The same for an Any, or for what one can hold.
template <class T>
  requires(!detail::Handle<T> && detail::ImplicitlyWrappable<T>)
void Dump(const T& value) {
  detail::DumpValue(value);
}

}  // namespace reflir
