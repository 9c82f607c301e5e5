// The type and the function that the benchmarks of reflection use, from C++ and from Python.
#pragma once

#include <cstdint>
#include <reflir/reflect/declare.hpp>
#include <reflir/reflect/global_func.hpp>

namespace bench::ours {

struct Range {
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::int64_t length = 0;
  REFLIR_DECLARE_NODE(Range, "bench.Range", reflir::Object);
};
REFLIR_REGISTER_NODE(Range);
REFLIR_REGISTER_FUNC("bench.add", [](std::int64_t a, std::int64_t b) { return a + b; });

}  // namespace bench::ours
