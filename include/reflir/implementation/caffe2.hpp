// The implementation of <reflir/caffe2.hpp>. It needs protozero.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/tensor/caffe2/import.ipp>

REFLIR_PROVIDES(caffe2);

#include <reflir/impl/node/implemented.hpp>
