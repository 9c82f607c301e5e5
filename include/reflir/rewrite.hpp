// Changing a graph of any node types: typed mutators, substitution, patterns and rules.
#pragma once

#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/rewriter.hpp>
#include <reflir/rewrite/splice.hpp>
#include <reflir/rewrite/substitute.hpp>
#include <reflir/rewrite/traverse.hpp>
