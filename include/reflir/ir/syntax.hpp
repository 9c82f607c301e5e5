// The parts of the tensor IR's text that a kSyntax cannot say. docs/reference/text-format.md specifies it.
#pragma once

#include <reflir/ir/infer_type.hpp>
#include <reflir/text/custom.hpp>
#include <reflir/text/options.hpp>

namespace reflir {

/// For a model that is to be looked at: large tensors and the names of a source file's nodes are left out.
inline constexpr TextOptions kTextForReading{.keep_names = true, .spans = WrittenSpans::kNone, .max_elements = 16};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/syntax.ipp>
#endif
