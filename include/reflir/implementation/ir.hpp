// The implementation of the tensor IR: its types, inference and text, and the tables of operators, kernels and targets.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/tensor/eval/evaluate_call.ipp>
#include <reflir/impl/tensor/eval/kernel.ipp>
#include <reflir/impl/tensor/eval/target.ipp>
#include <reflir/impl/tensor/ir/dim.ipp>
#include <reflir/impl/tensor/ir/dim_node.ipp>
#include <reflir/impl/tensor/ir/element.ipp>
#include <reflir/impl/tensor/ir/expr.ipp>
#include <reflir/impl/tensor/ir/expr_functor.ipp>
#include <reflir/impl/tensor/ir/infer_type.ipp>
#include <reflir/impl/tensor/ir/limits.ipp>
#include <reflir/impl/tensor/ir/module.ipp>
#include <reflir/impl/tensor/ir/op.ipp>
#include <reflir/impl/tensor/ir/operands.ipp>
#include <reflir/impl/tensor/ir/parts.ipp>
#include <reflir/impl/tensor/ir/results.ipp>
#include <reflir/impl/tensor/ir/span.ipp>
#include <reflir/impl/tensor/ir/syntax.ipp>
#include <reflir/impl/tensor/ir/type.ipp>
#include <reflir/impl/tensor/ir/type_codes.ipp>
#include <reflir/impl/tensor/ir/type_rule.ipp>
#include <reflir/impl/tensor/ir/warnings.ipp>

REFLIR_PROVIDES(ir);

#include <reflir/impl/node/implemented.hpp>
