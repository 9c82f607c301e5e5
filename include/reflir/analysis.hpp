// Questions about a graph of any node types: its children, variables, users, dominators and faults.
#pragma once

#include <reflir/analysis/detail/use_counts.hpp>
