// Spans, registered whether or not a field holds one.
#pragma once

#include <reflir/source/span.hpp>

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/span.ipp>
#endif
