// Spans, registered whether or not a field holds one.
#pragma once

#include <reflir/source/span.hpp>

REFLIR_REGISTER_NODE(reflir::SpanNode);
