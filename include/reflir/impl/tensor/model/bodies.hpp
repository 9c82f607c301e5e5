// The branches of an If and the body of a Loop or a Scan, as closed functions.
//
// A body may read values of the graph around it. Closure conversion turns each such captured value into a further
// parameter, so that code written for a whole graph works on the body too. Afterwards the captured values are put back.
//
//     y = If(c, fn() { MatMul(x, w) }, ...)     is converted to     fn(x) { MatMul(x, w) }   with captured = [x]
//
// A constant such as `w` needs no parameter, and stays the same node.
#pragma once

#include <cstddef>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/impl/tensor/model/step_copier.hpp>
#include <reflir/ir/limits.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail {

/// The declared types, by name, of the inputs that have a default value. A module stores such an input as a constant,
/// but a caller may feed another value, so it must be treated as a variable.
using DefaultedInputs = Map<String, Type>;

inline DefaultedInputs DefaultedInputsOf(const Module& module) {
  return AttrOr<DefaultedInputs>(module->attrs, kInputDefaults);
}

/// Returns the value as a constant, or null if it is not a constant or is only the default of an input.
inline const ConstantNode* FixedConstant(const GraphIndex& index, ValueId id, const DefaultedInputs& defaults) {
  const auto* constant = ExprAs<ConstantNode>(index.StepOf(id).expr);
  return constant != nullptr && !defaults.contains(constant->name) ? constant : nullptr;
}

/// One branch or loop body of a call, after closure conversion.
struct Body {
  /// The body's position among the call's arguments.
  std::size_t argument = 0;
  /// The typed, closed function. Its last parameters receive the `captured` values, in order.
  Function closed{};
  std::vector<ValueId> captured{};

  [[nodiscard]] std::size_t num_own_params() const { return closed->params.size() - captured.size(); }
};

/// The bodies of a call of If, Loop or Scan, and none for any other step. `depth` counts the bodies around the step.
inline std::vector<Body> BodiesOf(const GraphIndex& index, const GraphIndex::Step& step,
                                  const DefaultedInputs& defaults, std::size_t depth) {
  const auto* call = ExprAs<CallNode>(step.expr);
  const OpNode* op = call != nullptr ? call->op.as<OpNode>() : nullptr;
  std::vector<Body> bodies;
  if (op == nullptr || !IsAmong(op->name, "If Loop Scan")) return bodies;
  CheckLimit(&Limits::max_nesting, depth, "branches and loops are nested too deep");
  for (std::size_t i = 0; i < call->args.size(); ++i) {
    const FunctionNode* function = call->args[i].as<FunctionNode>();
    if (function == nullptr) continue;
    Body& body = bodies.emplace_back(Body{i});
    Array<Var> params = function->params;
    std::unordered_map<ValueId, Var> param_of;
    const Expr open = WithValuesReplaced(index, function, [&](ValueId id) -> Expr {
      if (const ConstantNode* constant = FixedConstant(index, id, defaults)) return GetRef(constant);
      Var& param = param_of[id];
      if (!param.defined()) {
        param = ParamFor(index, id);
        params.push_back(param);
        body.captured.push_back(id);
      }
      return param;
    });
    body.closed = Downcast<Function>(Typed(WithAttrs(open, {{"params", params}})));
  }
  return bodies;
}

/// Copies a step that has these bodies. `change(i)` gives a function with the parameters of `bodies[i].closed`, which
/// takes the place of that body. `read(id)` gives the new expression for an argument or a captured value.
template <class Read, class Change>
Expr CopyWithBodies(const GraphIndex& index, const GraphIndex::Step& step, const std::vector<Body>& bodies,
                    StepCopier& copier, Read read, Change change) {
  Array<Expr> args = ExprAs<CallNode>(step.expr)->args;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (const GraphIndex::Range range = index.Find(args[i].get()); range.count != 0)
      args.Set(i, ReadRange(range, read));
  }
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const Function closed = change(i);
    // Anchor each constant that also belongs to the outer graph, so that it does not move into the body.
    HasOperand(*closed, [&](const ExprNode* expr) {
      const ValueId id = expr->IsInstance<ConstantNode>() ? index.FindValue(OwnName(expr, 0)) : kNoValue;
      if (id != kNoValue && index.StepOf(id).expr->IsInstance<ConstantNode>()) copier.Anchor(GetRef(expr));
      return false;
    });
    const std::size_t own = bodies[i].num_own_params();
    Map<ObjectRef, ObjectRef> values;
    for (std::size_t k = 0; k < bodies[i].captured.size(); ++k) {
      const Expr value = read(bodies[i].captured[k]);
      values.Set(closed->params[own + k], value);
      copier.Anchor(value);
    }
    const Array<Var> params(closed->params.begin(), closed->params.begin() + static_cast<std::ptrdiff_t>(own));
    args.Set(bodies[i].argument, Downcast<Expr>(Substitute(WithAttrs(closed, {{"params", params}}), values)));
  }
  return WithAttrs(Expr(GetRef(step.expr)), {{"args", args}});
}

}  // namespace reflir::detail
