// Defines what <reflir/eval/target.hpp> declares.
#pragma once

#include <reflir/eval/target.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API Target GetTarget(std::string_view name) { return ProcessWide<detail::TargetTable>().Get(name); }

REFLIR_TENSOR_API std::vector<std::string> ListTargets() { return ProcessWide<detail::TargetTable>().Names(); }

REFLIR_TENSOR_API void RegisterTarget(std::string_view name, Target target, RegisterOptions options) {
  if (!target) throw ValueError("the target ", detail::Quoted(name), " has no function");
  ProcessWide<detail::TargetTable>().Add(name, std::move(target), options);
}

}  // namespace reflir
