// Defines what <reflir/ops.hpp> declares.
#pragma once

#include <reflir/impl/tensor/ir/limit_funcs.hpp>
#include <reflir/ops.hpp>
