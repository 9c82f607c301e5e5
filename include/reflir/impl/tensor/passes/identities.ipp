// Defines what <reflir/transform/passes/identities.hpp> declares.
#pragma once

#include <reflir/impl/tensor/passes/facts.hpp>
#include <reflir/transform/passes/identities.hpp>
#include <vector>

namespace reflir {
namespace detail::passes {

inline std::vector<Rule> IdentityRules() {
  using namespace pattern;
  const Capture<Expr> x;
  const Capture<DataType> dtype;
  const auto input = [=](const Matched& m) { return m[x]; };
  const auto same_dtype = HasType(Field(&TensorTypeNode::dtype, dtype.Where([](DataType t) { return !t.is_void(); })));
  return {{"identity", OutputOf(CallOf("Identity", x)), input},
          {"dropout", OutputOf(CallOf("Dropout", x, Anything(), Optional(Filled(0)))), input},
          {"same_dtype", OutputOf(CallOf({"Cast", "CastLike"}, x & same_dtype, Anything())) & same_dtype, input},
          {"one_input", OutputOf(CallOf({"Concat", "Sum", "Mean", "Max", "Min"}, x)), input}};
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass RemoveIdentities() {
  return detail::StandardPass("remove_identities", detail::passes::IdentityRules());
}

REFLIR_REGISTER_PASS("remove_identities", &RemoveIdentities);

}  // namespace reflir
