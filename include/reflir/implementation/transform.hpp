// The implementation of <reflir/transform.hpp>. It registers the standard passes.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/tensor/passes/call_pattern.ipp>
#include <reflir/impl/tensor/passes/constants.ipp>
#include <reflir/impl/tensor/passes/dead_code.ipp>
#include <reflir/impl/tensor/passes/duplicates.ipp>
#include <reflir/impl/tensor/passes/expr_rewriter.ipp>
#include <reflir/impl/tensor/passes/fusions.ipp>
#include <reflir/impl/tensor/passes/identities.ipp>
#include <reflir/impl/tensor/passes/module_runner.ipp>
#include <reflir/impl/tensor/passes/optimize.ipp>
#include <reflir/impl/tensor/passes/pass.ipp>
#include <reflir/impl/tensor/passes/positive_sizes.ipp>
#include <reflir/impl/tensor/passes/reshapes.ipp>
#include <reflir/impl/tensor/passes/scales.ipp>
#include <reflir/impl/tensor/passes/scopes.ipp>
#include <reflir/impl/tensor/passes/shapes.ipp>
#include <reflir/impl/tensor/passes/simplify.ipp>
#include <reflir/impl/tensor/passes/transposes.ipp>
#include <reflir/impl/tensor/passes/verify.ipp>

REFLIR_PROVIDES(transform);

#include <reflir/impl/node/implemented.hpp>
