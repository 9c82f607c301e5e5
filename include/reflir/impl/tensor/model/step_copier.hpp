// Making a new function from the steps of a graph, one at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/model/index.hpp>
#include <reflir/impl/tensor/passes/upkeep.hpp>
#include <reflir/ir/parts.hpp>
#include <span>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Holds a new expression for each value. Lets go, since the new order need not keep to their scopes.
class StepCopier {
 public:
  using Step = GraphIndex::Step;

  explicit StepCopier(const GraphIndex& index) : index_(&index), values_(index.values().size()) {}

  Expr& operator[](ValueId id) { return values_[id]; }

  /// The step's expression with `read(id)` in place of each value that it reads.
  template <class Read>
  Expr Copy(const Step& step, Read read) {
    const auto whole = [&](GraphIndex::Range range) -> Expr {
      if (range.count == 1) return read(range.first);
      Array<Expr> fields;
      for (ValueId i = 0; i < range.count; ++i) fields.push_back(read(range.first + i));
      return MakeTuple(fields);
    };
    if (const auto* let = ExprAs<LetNode>(step.expr)) return whole(index_->Find(let->body.get()));
    const std::span<const ValueId> inputs = index_->InputsOf(step);
    if (step.expr->IsInstance<VarNode>() && !inputs.empty())
      return whole({inputs[0], static_cast<ValueId>(inputs.size())});
    bool nests = false;
    const auto replace = [&](const ObjectRef& node) -> ObjectRef {
      if (node.get() == step.expr) return nullptr;
      if (const GraphIndex::Range range = index_->Find(node.get()); range.count != 0) return whole(range);
      nests = nests || node->IsInstance<FunctionNode>();
      return node->IsInstance<TypeNode>() || node->IsInstance<SpanNode>() || node->IsInstance<OpNode>() ? node
                                                                                                        : nullptr;
    };
    auto copy = Downcast<Expr>(RewriteGraph(GetRef(step.expr), replace, {}));
    for (std::size_t i = 0; nests && i < inputs.size(); ++i) unused_.push_back(read(inputs[i]));
    return copy;
  }

  /// Makes `expr` the step's value, or its outputs the step's values.
  void Define(const Step& step, const Expr& expr) {
    for (ValueId i = 0; i < step.values.count; ++i) {
      values_[step.values.first + i] =
          step.values.count == 1 ? expr : MakeTupleGetItem(expr, static_cast<std::int32_t>(i));
    }
  }

  /// The usual case of those two.
  void Keep(const Step& step) {
    Define(step, Copy(step, [&](ValueId id) { return values_[id]; }));
  }

  /// Lists as unused what the old function did.
  void KeepUnused() {
    for (const Expr& unused : index_->function()->unused) {
      const GraphIndex::Range range = index_->Find(unused.get());
      if (range.count != 0 && values_[range.first].defined()) unused_.push_back(values_[range.first]);
    }
  }

  /// A function of the steps since the last one. What only inner functions read stays outside them.
  Function Finish(Array<Var> params, const Array<Expr>& results, const Array<String>& names, Map<String, Any> attrs) {
    attrs.Set("output_names", names);
    const Expr body = results.size() == 1 ? results[0] : MakeTuple(results);
    return Tidied(
        MakeFunction(std::move(params), body, {.unused = std::exchange(unused_, {}), .attrs = std::move(attrs)}));
  }

  /// One with the interface of the old function, whose results are `read(id)`.
  template <class Read>
  Function FinishWhole(Read read) {
    KeepUnused();
    Array<Expr> results;
    Array<String> names;
    for (const auto& [name, id] : index_->results()) {
      results.push_back(read(id));
      names.push_back(name);
    }
    return Finish(index_->function()->params, results, names, index_->function()->attrs);
  }

 private:
  const GraphIndex* index_;
  std::vector<Expr> values_;
  Array<Expr> unused_;
};

/// A parameter with the name and the type of a value.
inline Var ParamFor(const GraphIndex& index, ValueId id) {
  const Type type = index.TypeOfValue(id);
  return MakeVar(index.values()[id].name, type->IsInstance<UnknownTypeNode>() ? nullptr : type);
}

}  // namespace reflir::detail
