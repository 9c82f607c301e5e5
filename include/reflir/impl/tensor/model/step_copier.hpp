// Making a new function from the steps of a graph, one at a time.
//
// A transformation visits the steps in order, and records a new expression for each value. This loop copies a function
// unchanged. A real transformation calls Define with another expression for the steps that it changes.
//
//     StepCopier copier(index);
//     for (const GraphIndex::Step& step : index.steps()) copier.Keep(step);
//     const Function copy = copier.FinishWhole([&](ValueId id) { return copier[id]; });
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ir/signature.hpp>
#include <reflir/impl/tensor/model/index.hpp>
#include <reflir/impl/tensor/passes/normalise.hpp>
#include <reflir/ir/parts.hpp>
#include <span>
#include <utility>
#include <vector>

namespace reflir::detail {

/// The expression for consecutive values: the one value, or a tuple of several.
template <class Read>
Expr ReadRange(GraphIndex::Range range, Read read) {
  if (range.count == 1) return read(range.first);
  Array<Expr> fields;
  for (ValueId i = 0; i < range.count; ++i) fields.push_back(read(range.first + i));
  return MakeTuple(fields);
}

/// A copy of `root` in which `read(id)` replaces each value of the index that it reads.
template <class Read>
Expr WithValuesReplaced(const GraphIndex& index, const ExprNode* root, Read read) {
  const auto replace = [&](const ObjectRef& node) -> ObjectRef {
    if (node.get() == root) return nullptr;
    if (const GraphIndex::Range range = index.Find(node.get()); range.count != 0) return ReadRange(range, read);
    const bool holds_no_value =
        node->IsInstance<TypeNode>() || node->IsInstance<SpanNode>() || node->IsInstance<OpNode>();
    return holds_no_value ? node : nullptr;
  };
  return Downcast<Expr>(RewriteGraph(GetRef(root), replace, {}));
}

/// Builds a new function from the steps of a graph, and holds the new expression for each value. Each Let is replaced
/// by its body, since the steps may be put in an order that leaves its scope.
class StepCopier {
 public:
  using Step = GraphIndex::Step;

  explicit StepCopier(const GraphIndex& index) : index_(&index), values_(index.values().size()) {}

  Expr& operator[](ValueId id) { return values_[id]; }

  /// The step's expression with `read(id)` in place of each value that it reads.
  template <class Read>
  Expr Copy(const Step& step, Read read) {
    if (const auto* let = ExprAs<LetNode>(step.expr)) return ReadRange(index_->Find(let->body.get()), read);
    const std::span<const ValueId> inputs = index_->InputsOf(step);
    if (step.expr->IsInstance<VarNode>() && !inputs.empty())
      return ReadRange({inputs[0], static_cast<ValueId>(inputs.size())}, read);
    bool nests = false;
    ForEachOperand(*step.expr, [&](const ExprNode* operand) { nests = nests || operand->IsInstance<FunctionNode>(); });
    Expr copy = WithValuesReplaced(*index_, step.expr, read);
    for (std::size_t i = 0; nests && i < inputs.size(); ++i) Anchor(read(inputs[i]));
    return copy;
  }

  /// Keeps a value in this function even if only nested functions read it. Otherwise it would belong to them, and a
  /// loop would compute it in each iteration.
  void Anchor(Expr value) { unused_.push_back(std::move(value)); }

  /// Makes `expr` the step's value, or its outputs the step's values.
  void Define(const Step& step, const Expr& expr) {
    for (ValueId i = 0; i < step.values.count; ++i) {
      values_[step.values.first + i] =
          step.values.count == 1 ? expr : MakeTupleGetItem(expr, static_cast<std::int32_t>(i));
    }
  }

  /// Copies the step with the new expressions of its inputs, and defines its values.
  void Keep(const Step& step) {
    Define(step, Copy(step, [&](ValueId id) { return values_[id]; }));
  }

  /// A function of the steps that were copied since the last one was finished.
  Function Finish(Array<Var> params, const Array<Expr>& results, const Array<String>& names, Map<String, Any> attrs) {
    return Finish(std::move(params), results.size() == 1 ? results[0] : MakeTuple(results), names,
                  {.attrs = std::move(attrs)});
  }

  /// Builds a function with the interface of the old one, whose results are `read(id)`. The old function's unused
  /// values stay in `unused`.
  template <class Read>
  Function FinishWhole(Read read) {
    const Function& old = index_->function();
    for (const Expr& unused : old->unused) {
      const auto [first, count] = index_->Find(unused.get());
      const bool is_read = count == 1 && !index_->UsersOf(first).empty();
      if (count != 0 && !is_read && values_[first].defined()) Anchor(values_[first]);
    }
    Array<Expr> results;
    Array<String> names;
    for (const auto& [name, id] : index_->results()) {
      results.push_back(read(id));
      names.push_back(name);
    }
    const bool is_tuple = results.size() != 1 || old->body->IsInstance<TupleNode>();
    return Finish(old->params, is_tuple ? MakeTuple(results) : results[0], names,
                  {.ret_annotation = old->ret_annotation, .attrs = old->attrs});
  }

 private:
  Function Finish(Array<Var> params, const Expr& body, const Array<String>& names, FunctionOptions options) {
    options.attrs.Set("output_names", names);
    options.unused = std::exchange(unused_, {});
    return NormalisedFunction(MakeFunction(std::move(params), body, std::move(options)));
  }

  const GraphIndex* index_;
  std::vector<Expr> values_;
  Array<Expr> unused_;
};

/// Makes a parameter that will always be passed this value, and so has its name, its type and its known elements.
inline Var ParamFor(const GraphIndex& index, ValueId id) {
  return ParamStandingFor(index.values()[id].name, index.ExprOf(id));
}

/// A call of the module's function `callee`, with one named output for each of `names`.
inline Call CallOfPart(const String& callee, const Array<Expr>& args, const Array<String>& names) {
  return MakeCall(MakeGlobalVar(callee), args, nullptr,
                  {.num_outputs = static_cast<std::int32_t>(names.size()),
                   .name = names[0],
                   .other_names = {names.begin() + 1, names.end()}});
}

inline Expr OutputOfPart(const Call& call, std::size_t output) {
  return call->num_outputs == 1 ? Expr(call) : MakeTupleGetItem(call, static_cast<std::int32_t>(output));
}

}  // namespace reflir::detail
