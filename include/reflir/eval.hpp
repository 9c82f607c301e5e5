// The evaluator with every built-in operator and kernel, and the target "cpu". It needs Eigen and is slow to compile:
// include it in one source file, built with optimisation, and <reflir/eval/evaluate.hpp> in the others.
#pragma once

#include <reflir/eval/cpu.hpp>
#include <reflir/eval/evaluate.hpp>
#include <reflir/eval/global_funcs.hpp>
#include <reflir/eval/target.hpp>
#include <reflir/ops.hpp>
