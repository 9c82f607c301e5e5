// The former path of this header.
#pragma once

#include <reflir/source/span.hpp>
