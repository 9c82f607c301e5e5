// The version of these headers. CMake, the Python package and the Conan recipe all read it from here.
#pragma once

/// The parts of the version, as in 1.2.3.
#define REFLIR_VERSION_MAJOR 0
#define REFLIR_VERSION_MINOR 2
#define REFLIR_VERSION_PATCH 0

/// One number to compare in `#if`: 1.2.3 is 10203.
#define REFLIR_VERSION (REFLIR_VERSION_MAJOR * 10000 + REFLIR_VERSION_MINOR * 100 + REFLIR_VERSION_PATCH)
