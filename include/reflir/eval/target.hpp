// Targets, which are named back ends that can run a graph. <reflir/eval.hpp> adds "cpu", and a plugin can add others.
#pragma once

#include <functional>
#include <reflir/core/map.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/core/process_wide.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

/// Runs a model. `graph` is a Module as SaveBinary writes it, and is valid only during the call. `feeds`, `outputs` and
/// the result are as in Evaluate.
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

/// The target called `name`. If there is none, throws a KeyError that suggests the nearest name.
[[nodiscard]] REFLIR_TENSOR_API Target GetTarget(std::string_view name);

/// The names of all registered targets, in alphabetical order.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::string> ListTargets();

/// Registers a target immediately. Throws a ValueError if the name is taken, unless the options say `replace`.
REFLIR_TENSOR_API void RegisterTarget(std::string_view name, Target target, RegisterOptions options = {});

}  // namespace reflir

/// Registers a target at start-up. Write it at namespace scope, in a header or a source file:
///
///     REFLIR_REGISTER_TARGET("simulator", &RunOnSimulator);
#define REFLIR_REGISTER_TARGET(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::TableEntry<::reflir::detail::TargetTable> { REFLIR_SITE, name, __VA_ARGS__ }

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/eval/target.ipp>
#endif
