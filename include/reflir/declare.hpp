// All that a header of node declarations needs, and no algorithm.
#pragma once

#include <reflir/reflect/register.hpp>
#include <reflir/source/diagnostics.hpp>
#include <reflir/source/span.hpp>
#include <reflir/source/syntax.hpp>
