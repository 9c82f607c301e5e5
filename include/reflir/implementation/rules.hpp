// The part of <reflir/implementation.hpp> for Mutate, Lower, patterns and the rewriter.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/rules/cases.ipp>
#include <reflir/impl/rules/language.ipp>
#include <reflir/impl/rules/lower.ipp>
#include <reflir/impl/rules/mismatch.ipp>
#include <reflir/impl/rules/positions.ipp>
#include <reflir/impl/rules/rewriter.ipp>
#include <reflir/impl/rules/rule.ipp>
#include <reflir/impl/rules/search.ipp>
#include <reflir/impl/rules/substitute.ipp>

#include <reflir/impl/node/implemented.hpp>
