// The library that c_api_test.c links against.
#include <reflir/plugin.hpp>

#include "nodes.hpp"

REFLIR_REGISTER_FUNC("c.throw_int", [] { throw 1; });
REFLIR_REGISTER_FUNC("c.echo", [](const reflir::Any& value) { return value; });

REFLIR_DEFINE_C_API();
