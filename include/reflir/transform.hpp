// Patterns, the rewriter and passes. A language without tensors needs only <reflir/transform/rewriter.hpp>.
#pragma once

#include <reflir/transform/optimize.hpp>
