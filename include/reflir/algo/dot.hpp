// Drawing any node graph with Graphviz.
#pragma once

#include <reflir/core/ndarray.hpp>
#include <reflir/core/ref.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>

namespace reflir {

/// Returns the graph in Graphviz's DOT language. Each distinct node is a box, with its plain fields inside and an arrow
/// to each child. Long values and tensors are summarised. The text is the same on every run.
///
///     std::ofstream("graph.dot") << ToDot(root);
REFLIR_API [[nodiscard]] std::string ToDot(const ObjectRef& root);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/io/dot.ipp>
#endif
