// Building tensor expressions, adding an operator and writing a mutator. The manual's snippets are cut from it.
#include <iostream>
#include <reflir/ir.hpp>
#include <reflir/ops/elementwise.hpp>
#include <reflir/ops/matrix.hpp>

using namespace reflir;

struct RepeatAttrs {
  std::int64_t times = 2;
  REFLIR_DECLARE_NODE(RepeatAttrs, "app.RepeatAttrs", Object);
};

Type RepeatType(const TypeContext& context) {
  Array<Dim> shape = context.shape(0);
  shape.Set(0, shape[0] * context.attrs<RepeatAttrs>().times);
  return MakeTensorType(shape, context.dtype(0));
}

REFLIR_REGISTER_OP("app.Repeat").set_num_inputs(1).set_attrs_type<RepeatAttrs>().set_type_rule(&RepeatType);

class DropRelu : public ExprMutator {
  Expr VisitExpr_(const CallNode* call) override {
    return call->op.same_as(GetOp("Relu")) ? VisitExpr(call->args[0]) : ExprMutator::VisitExpr_(call);
  }
};

int main() {
  const DataType f32 = DataType::Float(32);
  const Expr x = MakeVar("x", MakeTensorType({"batch", 784}, f32));
  const Expr w = MakeConstant(NDArray::Zeros({10, 784}, f32));
  const Expr y = MakeCall(GetOp("Relu"), {MakeCall(GetOp("Dense"), {x, w}, Make(DenseAttrs{.units = 10}))});
  std::cout << InferType(y) << '\n';  // float32[batch, 10]
  const std::int64_t units = *as_const_int(y->type_as<TensorTypeNode>()->shape[1]);

  const Expr repeated = DropRelu().Mutate(MakeCall(GetOp("app.Repeat"), {y}));
  const auto sized = Downcast<Expr>(Substitute(repeated, {{Dim("batch"), Dim(4)}}));
  const bool dropped = sized.as<CallNode>()->args[0].as<CallNode>()->op.same_as(GetOp("Dense"));
  return dropped && GetShape(sized) == std::vector<std::int64_t>{8, units} ? 0 : 1;
}
