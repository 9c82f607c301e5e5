// Defines what <reflir/eval/global_funcs.hpp> declares.
#pragma once

#include <reflir/eval/global_funcs.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// Each kernel's name, with the names of the dtypes that it accepts. An empty list means any dtype.
inline Map<String, Array<String>> DescribeKernels() {
  Map<String, Array<String>> kernels;
  for (const std::string& name : ListKernels()) {
    Array<String> names;
    for (const DataType dtype : FindKernel(name).value_or(Kernel()).dtypes) names.push_back(dtype.name());
    kernels.Set(name, names);
  }
  return kernels;
}

/// `function` takes an array of inputs and the attributes, and returns a tensor or an array of them.
inline void RegisterPackedKernel(const String& name, const PackedFunc& function, bool replace) {
  if (!function.defined()) throw ValueError("the kernel ", Quoted(name), " has no function");
  const auto run = [function](const KernelContext& context) -> std::vector<NDArray> {
    const Any result = function(Array<NDArray>(context.inputs()), context.attrs());
    if (result.is<NDArray>()) return {result.cast<NDArray>()};
    const auto results = result.cast<Array<NDArray>>();
    return {results.begin(), results.end()};
  };
  RegisterKernel(name, {.run = run}, {.replace = replace});
}

/// `function` takes the module, the feeds and the names of the wanted values, and returns those by name.
inline void RegisterPackedTarget(const String& name, const PackedFunc& function, bool replace) {
  if (!function.defined()) throw ValueError("the target ", Quoted(name), " has no function");
  const auto run = [function](std::string_view graph, const Map<String, NDArray>& feeds,
                              const std::vector<std::string>& outputs) {
    return function(LoadBinary(graph), feeds, Array<std::string>(outputs)).cast<Map<String, NDArray>>();
  };
  RegisterTarget(name, run, {.replace = replace});
}

REFLIR_REGISTER_FUNC("eval.RegisterTarget", &RegisterPackedTarget);

REFLIR_REGISTER_FUNC("eval.ListKernels", &DescribeKernels);

REFLIR_REGISTER_FUNC("eval.RegisterKernel", &RegisterPackedKernel);

REFLIR_REGISTER_FUNC("eval.ListTargets", &ListTargets);

}  // namespace reflir::detail
