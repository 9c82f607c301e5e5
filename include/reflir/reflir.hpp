// The node system: declaring nodes, and everything that follows from a declaration. Needs only Boost.PFR.
#pragma once

#include <reflir/algo/dot.hpp>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/hash.hpp>
#include <reflir/algo/interner.hpp>
#include <reflir/algo/match.hpp>
#include <reflir/algo/node_functor.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/variable_hash.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/reflect/for_each_field.hpp>
#include <reflir/reflect/global_func.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>
