// Registers every built-in operator. It is slow to compile, and one source file of a program is enough.
#pragma once

#include <reflir/ops/control_flow.hpp>
#include <reflir/ops/convolution.hpp>
#include <reflir/ops/elementwise.hpp>
#include <reflir/ops/generators.hpp>
#include <reflir/ops/image.hpp>
#include <reflir/ops/indexing.hpp>
#include <reflir/ops/matrix.hpp>
#include <reflir/ops/normalization.hpp>
#include <reflir/ops/opaque.hpp>
#include <reflir/ops/pooling.hpp>
#include <reflir/ops/quantization.hpp>
#include <reflir/ops/recurrent.hpp>
#include <reflir/ops/reduction.hpp>
#include <reflir/ops/shape.hpp>
#include <reflir/ops/signal.hpp>
#include <reflir/ops/slicing.hpp>
#include <reflir/ops/text.hpp>
#include <reflir/reflect/global_func.hpp>

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/ops.ipp>
#endif
