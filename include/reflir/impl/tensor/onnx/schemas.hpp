// Looking up what an operator of ONNX's default domain takes at an opset.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/impl/tensor/onnx/schema_table.hpp>
#include <span>
#include <string_view>

namespace reflir::detail::onnx {

using detail::IsAmong;

/// Returns the versions of an operator, oldest first. The span is empty for a name that ONNX lacks.
inline std::span<const Schema> VersionsOf(std::string_view op) {
  const Schema* first = std::partition_point(std::begin(kSchemas), std::end(kSchemas),
                                             [&](const Schema& schema) { return schema.op < op; });
  return {first, std::find_if(first, std::end(kSchemas), [&](const Schema& schema) { return schema.op != op; })};
}

/// Null if the opset lacks the operator.
inline const Schema* SchemaAt(std::string_view op, std::int64_t opset) {
  const Schema* found = nullptr;
  for (const Schema& schema : VersionsOf(op)) found = schema.since <= opset ? &schema : found;
  return found != nullptr && found->inputs != nullptr ? found : nullptr;
}

}  // namespace reflir::detail::onnx
