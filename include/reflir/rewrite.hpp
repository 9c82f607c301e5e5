// Changing a graph of any node types: typed mutators, substitution, patterns and rules.
#pragma once

#include <reflir/rewrite/rewriter.hpp>
