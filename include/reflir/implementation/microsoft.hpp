// The implementation of <reflir/ops/microsoft.hpp>. It registers those rules.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/tensor/ops/microsoft.ipp>

REFLIR_PROVIDES(microsoft);

#include <reflir/impl/node/implemented.hpp>
