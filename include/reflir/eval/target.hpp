// Named places where a graph can run. <reflir/eval.hpp> adds "cpu", and a plugin can add others.
#pragma once

#include <functional>
#include <reflir/core/map.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/core/process_wide.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

/// `graph` is a Module as SaveBinary writes it, and is valid only during the call. The rest is as for Evaluate.
using Target = std::function<Map<String, NDArray>(std::string_view graph, const Map<String, NDArray>& feeds,
                                                  const std::vector<std::string>& outputs)>;

namespace detail {

struct TargetTable : NamedTable<Target> {
  static constexpr std::string_view kStateName = "reflir.targets";
  TargetTable()
      : NamedTable("target",
                   "include <reflir/eval.hpp> in one source file for 'cpu', or add one with REFLIR_REGISTER_TARGET") {}
};

}  // namespace detail

/// Throws a KeyError that suggests the nearest name.
[[nodiscard]] REFLIR_TENSOR_API Target GetTarget(std::string_view name);

/// In alphabetical order.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::string> ListTargets();

/// Adds a target now. Throws a ValueError if the name is taken.
REFLIR_TENSOR_API void RegisterTarget(std::string_view name, Target target, RegisterOptions options = {});

}  // namespace reflir

/// At namespace scope, in a header or a source file: `REFLIR_REGISTER_TARGET("simulator", &RunOnSimulator);`
#define REFLIR_REGISTER_TARGET(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::TableEntry<::reflir::detail::TargetTable> { REFLIR_SITE, name, __VA_ARGS__ }

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/eval/target.ipp>
#endif
