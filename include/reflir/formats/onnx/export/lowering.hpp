// The former path of this header.
#pragma once

#include <reflir/formats/onnx/detail/export/lowering.hpp>
