// The parts of the tensor IR's text format that a kSyntax cannot express. docs/reference/text-format.md specifies it.
#pragma once

#include <reflir/ir/infer_type.hpp>
#include <reflir/text/custom.hpp>
#include <reflir/text/options.hpp>

namespace reflir {

/// Options for printing a model for people to read. Large tensors are left out, and so are spans, which hold the names
/// of a source file's nodes.
inline constexpr TextOptions kTextForReading{.keep_names = true, .spans = WrittenSpans::kNone, .max_elements = 16};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/syntax.ipp>
#endif
