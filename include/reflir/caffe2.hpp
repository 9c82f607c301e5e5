// Caffe2 import, with the operators that it needs.
#pragma once

#include <reflir/formats/caffe2/import.hpp>
#include <reflir/ops.hpp>
