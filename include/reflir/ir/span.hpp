// Includes spans and registers SpanNode, even in a program where no field holds a span.
#pragma once

#include <reflir/source/span.hpp>

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/span.ipp>
#endif
