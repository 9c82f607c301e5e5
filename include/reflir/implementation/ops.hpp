// The implementation of <reflir/ops.hpp>. It registers every built-in operator.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/tensor/ops/control_flow.ipp>
#include <reflir/impl/tensor/ops/convolution.ipp>
#include <reflir/impl/tensor/ops/elementwise.ipp>
#include <reflir/impl/tensor/ops/generators.ipp>
#include <reflir/impl/tensor/ops/image.ipp>
#include <reflir/impl/tensor/ops/indexing.ipp>
#include <reflir/impl/tensor/ops/matrix.ipp>
#include <reflir/impl/tensor/ops/normalization.ipp>
#include <reflir/impl/tensor/ops/opaque.ipp>
#include <reflir/impl/tensor/ops/ops.ipp>
#include <reflir/impl/tensor/ops/pooling.ipp>
#include <reflir/impl/tensor/ops/quantization.ipp>
#include <reflir/impl/tensor/ops/recurrent.ipp>
#include <reflir/impl/tensor/ops/reduction.ipp>
#include <reflir/impl/tensor/ops/shape.ipp>
#include <reflir/impl/tensor/ops/signal.ipp>
#include <reflir/impl/tensor/ops/slicing.ipp>
#include <reflir/impl/tensor/ops/text.ipp>

REFLIR_PROVIDES(ops);

#include <reflir/impl/node/implemented.hpp>
