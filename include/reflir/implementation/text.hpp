// The part of <reflir/implementation.hpp> for the printer and the parser.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/text/custom.ipp>
#include <reflir/impl/text/lexicon.ipp>
#include <reflir/impl/text/parse.ipp>
#include <reflir/impl/text/print.ipp>
#include <reflir/impl/text/rules.ipp>

#include <reflir/impl/node/implemented.hpp>
