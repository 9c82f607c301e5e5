#include <reflir/formats/input_types.hpp>

#include "support/check.hpp"

namespace reflir::input_types_test {

TEST_CASE("input types keep their order, and may have named sizes or no rank") {
  const InputTypes types = ParseInputTypes(
      "\xEF\xBB\xBF"
      R"({"z": {"shape": ["n", 3.0], "dtype": "int64"}, "a": {"dtype": "bool", "shape": null}, "s": {"dtype": "float16", "shape": []}})");
  CHECK(Repr(types) == R"({"z": int64[n, 3], "a": bool[...], "s": float16[]})");
}

TEST_CASE("a wrong input type names the input and the place") {
  CHECK_ERROR(ValueError, ParseInputTypes(R"({"x": {"dtype": "flaot32", "shape": []}})"), "'x'", "column 17",
              "float32");
  CHECK_ERROR(ValueError, ParseInputTypes(R"({"x": {"dtype": "int8", "shape": [-1]}})"), "'x'", "batch");
  CHECK_ERROR(ValueError, ParseInputTypes(R"({"x": {"dtype": "int8", "shape": ["3"]}})"), "without quotes");
  CHECK_ERROR(ValueError, ParseInputTypes(R"({"x": {"dtype": "int8", "shape": [1.5]}})"), "integer");
  CHECK_ERROR(ValueError, ParseInputTypes(R"({"x": {"dtype": "int8"}})"), "lacks its shape");
  CHECK_ERROR(ValueError, ParseInputTypes(R"({"x": {"dtype": "int8", "shape": []}, "x": {}})"), "twice");
}

}  // namespace reflir::input_types_test
