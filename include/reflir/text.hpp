// A printer, a parser, a formatter and rules as text for any IR, from the `Syntax` in its declarations.
#pragma once

#include <reflir/text/custom.hpp>
#include <reflir/text/format.hpp>
#include <reflir/text/lexicon.hpp>
#include <reflir/text/parse.hpp>
#include <reflir/text/print.hpp>
#include <reflir/text/recover.hpp>
#include <reflir/text/rules.hpp>
