// The library that the Python benchmarks load into reflir.
#include "reflir.hpp"

#include <reflir/plugin.hpp>

REFLIR_PLUGIN();
