// The part of <reflir/implementation.hpp> for the e-graph.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/egraph/egraph.ipp>
#include <reflir/impl/egraph/fact.ipp>
#include <reflir/impl/egraph/saturation_pass.ipp>

#include <reflir/impl/node/implemented.hpp>
