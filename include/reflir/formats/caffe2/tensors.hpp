// The former path of this header.
#pragma once

#include <reflir/formats/caffe2/detail/tensors.hpp>
