// Reflector: a whole model, by name. Operators, importers and kernels come from their own headers, each of which
// one source file of the program includes.
#pragma once

#include <reflir/graph/reflector.hpp>
