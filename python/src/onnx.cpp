// The ONNX format, compiled once.
#include <reflir/onnx.hpp>
