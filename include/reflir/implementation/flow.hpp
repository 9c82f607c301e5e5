// The part of <reflir/implementation.hpp> for control flow, the editor, dataflow and the stock passes.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/flow/control_flow.ipp>
#include <reflir/impl/flow/dataflow.ipp>
#include <reflir/impl/flow/editor.ipp>
#include <reflir/impl/flow/region.ipp>
#include <reflir/impl/flow/saturation.ipp>
#include <reflir/impl/flow/stock_passes.ipp>

#include <reflir/impl/node/implemented.hpp>
