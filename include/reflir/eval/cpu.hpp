// The target "cpu" with every built-in kernel, but not the operators themselves. It needs Eigen.
#pragma once

#include <reflir/eval/evaluate.hpp>
#include <reflir/eval/target.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/serial/binary.hpp>

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(eval);
#else
#include <reflir/impl/tensor/eval/cpu.ipp>
#endif
