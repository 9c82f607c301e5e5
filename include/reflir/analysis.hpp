// Questions about a graph of any node types: its children, variables, users, dominators and faults.
#pragma once

#include <reflir/analysis/children.hpp>
#include <reflir/analysis/definitions.hpp>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/analysis/dominators.hpp>
#include <reflir/analysis/effects.hpp>
#include <reflir/analysis/free_variables.hpp>
#include <reflir/analysis/users.hpp>
#include <reflir/source/format.hpp>
