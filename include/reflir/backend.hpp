// What a back end for a chip needs of a model: parts, layouts, a memory plan and costs.
#pragma once

#include <reflir/backend/cost.hpp>
#include <reflir/backend/layout.hpp>
#include <reflir/backend/memory.hpp>
#include <reflir/backend/partition.hpp>
