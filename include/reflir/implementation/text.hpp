// The part of <reflir/implementation.hpp> for the printer, the parser, the formatter and documents.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/text/custom.ipp>
#include <reflir/impl/text/document.ipp>
#include <reflir/impl/text/format.ipp>
#include <reflir/impl/text/lexicon.ipp>
#include <reflir/impl/text/parse.ipp>
#include <reflir/impl/text/print.ipp>
#include <reflir/impl/text/recover.ipp>
#include <reflir/impl/text/rules.ipp>

#include <reflir/impl/node/implemented.hpp>
