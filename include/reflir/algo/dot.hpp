// Drawing any node graph with Graphviz.
#pragma once

#include <reflir/core/ndarray.hpp>
#include <reflir/core/ref.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>

namespace reflir {

/// A box for each distinct node, with its plain fields inside and an arrow to each child. Long values and tensors
/// are summarised. The text is the same on every run.
REFLIR_API [[nodiscard]] std::string ToDot(const ObjectRef& root);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/io/dot.ipp>
#endif
