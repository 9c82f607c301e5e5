// The former path of this header.
#pragma once

#include <reflir/rewrite/rewriter.hpp>
