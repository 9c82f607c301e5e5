// Writing and loading plugins, and defining the C API.
#pragma once

#include <reflir/abi/define_c_api.hpp>
#include <reflir/abi/plugin.hpp>
