// Defines what <reflir/ir/dim_node.hpp> declares.
#pragma once

#include <cstdint>
#include <reflir/ir/dim_node.hpp>

namespace reflir {

REFLIR_REGISTER_NODE(DimNode);

REFLIR_REGISTER_NODE(IntImmNode);

REFLIR_REGISTER_NODE(DimVarNode);

REFLIR_TENSOR_API const std::int64_t* as_const_int(const ObjectRef& dim) {
  const IntImmNode* constant = dim.as<IntImmNode>();
  return constant != nullptr ? &constant->value : nullptr;
}

}  // namespace reflir
