// The tensor IR: types, expressions, modules, the operator registry and inference. It holds no operator.
#pragma once

#include <reflir/ir/expr_functor.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/limits.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ir/syntax.hpp>
#include <reflir/ir/warnings.hpp>
#include <reflir/reflir.hpp>
