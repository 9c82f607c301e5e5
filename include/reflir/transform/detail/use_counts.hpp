// The former path of this header.
#pragma once

#include <reflir/analysis/detail/use_counts.hpp>
