// A printer and a parser for any IR, from the `Syntax` in its declarations.
#pragma once

#include <reflir/text/custom.hpp>
#include <reflir/text/parse.hpp>
#include <reflir/text/print.hpp>
