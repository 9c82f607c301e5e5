// The implementation of <reflir/graph.hpp>, <reflir/backend.hpp>, Evaluate and the table of formats.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/tensor/backend/cost.ipp>
#include <reflir/impl/tensor/backend/layout.ipp>
#include <reflir/impl/tensor/backend/memory.ipp>
#include <reflir/impl/tensor/backend/partition.ipp>
#include <reflir/impl/tensor/eval/evaluate.ipp>
#include <reflir/impl/tensor/formats/format.ipp>
#include <reflir/impl/tensor/formats/input_types.ipp>
#include <reflir/impl/tensor/model/node.ipp>
#include <reflir/impl/tensor/model/reflector.ipp>
#include <reflir/impl/tensor/model/subgraph.ipp>

REFLIR_PROVIDES(graph);

#include <reflir/impl/node/implemented.hpp>
