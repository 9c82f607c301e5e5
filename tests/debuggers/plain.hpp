// Nodes from a file that is compiled without debug information.
#pragma once

#include <reflir/core/ref.hpp>

/// Its field table has been recorded, as that of a type from Python always is.
reflir::ObjectRef MakePlain();
reflir::ObjectRef MakeUnrecorded();
