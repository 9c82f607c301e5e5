// Equality saturation for any IR, with the rules that the rewriter takes.
#pragma once

#include <reflir/egraph/egraph.hpp>
#include <reflir/pass/saturation_pass.hpp>
#include <reflir/rewrite.hpp>
#include <reflir/text.hpp>
