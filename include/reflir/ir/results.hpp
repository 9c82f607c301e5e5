// The results of a function, one by one, with their names.
#pragma once

#include <reflir/ir/expr.hpp>
#include <vector>

namespace reflir {
namespace detail {

/// The name of a variable, a constant or one output of a call. Empty if the value has none.
REFLIR_TENSOR_API String OwnName(const Expr& value);

}  // namespace detail

/// One output of a function, with the name that callers know it by.
struct NamedResult {
  String name;
  Expr value;
};

/// Lists the outputs of `function`: one for each field if the body gives a tuple, and otherwise just one. The names
/// come from the function's attribute "output_names", or else from the values themselves, or else are "output0" and so
/// on.
[[nodiscard]] REFLIR_TENSOR_API std::vector<NamedResult> NamedResults(const Function& function);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/results.ipp>
#endif
