// The part of <reflir/implementation.hpp> for objects, the registry and field tables.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/node/alternatives.ipp>
#include <reflir/impl/node/any.ipp>
#include <reflir/impl/node/assign.ipp>
#include <reflir/impl/node/attrs.ipp>
#include <reflir/impl/node/block_cache.ipp>
#include <reflir/impl/node/cache_cell.ipp>
#include <reflir/impl/node/cast_keys.ipp>
#include <reflir/impl/node/data_type.ipp>
#include <reflir/impl/node/declare.ipp>
#include <reflir/impl/node/diagnostic_error.ipp>
#include <reflir/impl/node/diagnostics.ipp>
#include <reflir/impl/node/field.ipp>
#include <reflir/impl/node/floats.ipp>
#include <reflir/impl/node/format.ipp>
#include <reflir/impl/node/global_func.ipp>
#include <reflir/impl/node/lifetime.ipp>
#include <reflir/impl/node/map.ipp>
#include <reflir/impl/node/ndarray.ipp>
#include <reflir/impl/node/recorder.ipp>
#include <reflir/impl/node/registration.ipp>
#include <reflir/impl/node/registry.ipp>
#include <reflir/impl/node/span.ipp>
#include <reflir/impl/node/text.ipp>
#include <reflir/impl/node/type_index.ipp>
#include <reflir/impl/node/type_table.ipp>

REFLIR_FOR_THE_ENGINES(REFLIR_PROVIDES);

#include <reflir/impl/node/implemented.hpp>
