// The kernels and the target "cpu", compiled once.
#include <reflir/eval/cpu.hpp>
#include <reflir/eval/global_funcs.hpp>
