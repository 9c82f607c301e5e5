// Operators that work on each element alone.
#pragma once

#include <reflir/ops/detail/rules.hpp>

namespace reflir {
namespace detail {

inline Type BroadcastAllType(const TypeContext& context) {
  Array<Dim> shape = context.shape(0);
  for (std::size_t i = 1; i < context.num_inputs(); ++i) shape = Broadcast(shape, context.shape(i));
  return MakeTensorType(shape, CommonDataType(context));
}

}  // namespace detail

REFLIR_REGISTER_OP("Relu").set_num_inputs(1).set_type_rule(&detail::SameAsFirstInput);
REFLIR_REGISTER_OP("Add").set_num_inputs(2).set_type_rule(&detail::BroadcastAllType);
REFLIR_REGISTER_OP("Sum").set_num_inputs(1, OpNode::kAnyNumber).set_type_rule(&detail::BroadcastAllType);

}  // namespace reflir
