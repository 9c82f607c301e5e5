// A middle end for any IR in SSA form: control flow, an editor, dataflow analyses and stock passes.
#pragma once

#include <reflir/analysis.hpp>
#include <reflir/flow/analyses.hpp>
#include <reflir/flow/control_flow.hpp>
#include <reflir/flow/dataflow.hpp>
#include <reflir/flow/editor.hpp>
#include <reflir/flow/emitter.hpp>
#include <reflir/flow/region.hpp>
#include <reflir/flow/stock_passes.hpp>
#include <reflir/lower.hpp>
#include <reflir/pass.hpp>
