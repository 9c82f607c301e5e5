// The part of <reflir/implementation.hpp> for files and drawings.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/io/binary.ipp>
#include <reflir/impl/io/dot.ipp>
#include <reflir/impl/io/file.ipp>
#include <reflir/impl/io/json.ipp>
#include <reflir/impl/plugin/plugin.ipp>

#include <reflir/impl/node/implemented.hpp>
