// The former path of this header.
#pragma once

#include <reflir/rewrite/detail/sweep.hpp>
