// Patterns and passes for the tensor IR. A language without tensors needs only <reflir/rewrite.hpp>.
#pragma once

#include <reflir/transform/optimize.hpp>
