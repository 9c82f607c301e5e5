// Defines what <reflir/ir/span.hpp> declares.
#pragma once

#include <reflir/ir/span.hpp>

REFLIR_REGISTER_NODE(reflir::SpanNode);
