// The tables of kernels and targets as global functions, for the C API and Python.
#pragma once

#include <reflir/eval/kernel.hpp>
#include <reflir/eval/target.hpp>
#include <reflir/reflect/global_func.hpp>
#include <reflir/serial/binary.hpp>

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(eval);
#else
#include <reflir/impl/tensor/eval/global_funcs.ipp>
#endif
