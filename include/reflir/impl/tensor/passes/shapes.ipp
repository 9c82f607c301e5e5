// Defines what <reflir/transform/passes/shapes.hpp> declares.
#pragma once

#include <reflir/impl/tensor/ir/known_value.hpp>
#include <reflir/impl/tensor/passes/reshapes.ipp>
#include <reflir/transform/passes/shapes.hpp>
#include <vector>

namespace reflir {
namespace detail::passes {

inline std::vector<Rule> ShapeRules() {
  using namespace pattern;
  const Capture<Expr> x;
  const Capture<Expr> value;
  const auto computed = Is<Call>() | Is<TupleGetItem>();
  return {{"known_value", value & computed, [=](const Matched& m) { return KnownValue(m[value]); }},
          {"known_target", value & CallOf("Reshape", x, computed),
           [=](const Matched& m) { return ReshapeLike(m[x], m[value]); }}};
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass FoldShapes() { return detail::StandardPass("fold_shapes", detail::passes::ShapeRules()); }

REFLIR_REGISTER_PASS("fold_shapes", &FoldShapes);

}  // namespace reflir
