// The part of <reflir/implementation.hpp> for walking, equality, hashing and scopes.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/structure/children.ipp>
#include <reflir/impl/structure/definitions.ipp>
#include <reflir/impl/structure/diagnose.ipp>
#include <reflir/impl/structure/dispatch_table.ipp>
#include <reflir/impl/structure/dominators.ipp>
#include <reflir/impl/structure/equal.ipp>
#include <reflir/impl/structure/free_variables.ipp>
#include <reflir/impl/structure/hash.ipp>
#include <reflir/impl/structure/interner.ipp>
#include <reflir/impl/structure/repr.ipp>
#include <reflir/impl/structure/rewrite.ipp>
#include <reflir/impl/structure/users.ipp>
#include <reflir/impl/structure/variable_hash.ipp>
#include <reflir/impl/structure/walk.ipp>

#include <reflir/impl/node/implemented.hpp>
