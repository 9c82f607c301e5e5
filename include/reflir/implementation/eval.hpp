// The implementation of <reflir/eval.hpp>: the kernels. It needs Eigen, and is best built with optimisation.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/tensor/eval/cpu.ipp>
#include <reflir/impl/tensor/eval/global_funcs.ipp>

REFLIR_PROVIDES(eval);

#include <reflir/impl/node/implemented.hpp>
