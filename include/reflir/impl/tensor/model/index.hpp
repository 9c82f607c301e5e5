// The values of one function in topological order, with their names and edges.
//
// An expression only points to its operands. A GraphIndex adds what queries and back ends need: an order, unique names,
// and the users of each value. A *value* is one tensor or other result, and a ValueId is its position. A *step* is an
// expression that defines one or more consecutive values. For
//
//     main(x) { a, b = Split(x);  return Add(a, b) }
//
// in which the Add has no name, the index is:
//
//     step   expression   values             inputs   users (steps)
//     0      x            0 "x"              none     1
//     1      Split        1 "a" and 2 "b"    0        2, for both
//     2      Add          3 "%3"             1, 2     none
//
// The TupleGetItems through which the Add reads `a` and `b` are not steps, but aliases of the values 1 and 2.
// Operators, GlobalVars and the tuple of a function's results are not steps either.
//
// The parameters come first, and every step comes after its inputs. So a forward analysis is one loop over the steps,
// and a backward analysis is one loop in reverse; see parts.hpp. An index never changes. An edit (edit.hpp) or a
// transformation (step_copier.hpp) builds a new function, which gets a new index.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/impl/structure/adjacency.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/ir/operands.hpp>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail {

using ValueId = std::uint32_t;
inline constexpr ValueId kNoValue = UINT32_MAX;

template <class T>
const T* ExprAs(const ExprNode* expr) {
  return expr->IsInstance<T>() ? static_cast<const T*>(expr) : nullptr;
}

/// Whether the expression has a field for its name.
inline bool HoldsName(const ExprNode* expr) {
  const auto* call = ExprAs<CallNode>(expr);
  return call != nullptr ? call->num_outputs > 0 : expr->IsInstance<VarNode>() || expr->IsInstance<ConstantNode>();
}

/// Returns the name that the expression itself stores for this output. It may be empty, and need not be unique.
inline String OwnName(const ExprNode* expr, std::size_t output) {
  if (const auto* call = ExprAs<CallNode>(expr)) return output == 0 ? call->name : call->output_name(output);
  if (const auto* var = ExprAs<VarNode>(expr)) return var->name;
  const auto* constant = ExprAs<ConstantNode>(expr);
  return constant != nullptr ? constant->name : String();
}

/// The index of one function, which is immutable once built. A nested function is not a value. Instead, the values that
/// it captures from this scope count as inputs of the call that takes it.
class GraphIndex {
 public:
  /// Consecutive values.
  struct Range {
    ValueId first = 0;
    ValueId count = 0;
    bool operator==(const Range&) const = default;
  };

  /// An expression that makes values: a call makes one for each output, and anything else makes one.
  struct Step {
    const ExprNode* expr;
    Range values;
    /// The end of the step's inputs in `inputs_`. They begin where those of the previous step end.
    std::size_t inputs_end;
    /// The untyped parameter that causes this step's type to be unknown, or kNoValue.
    ValueId untyped_input;
  };

  struct Value {
    String name;
    std::uint32_t step;
    bool is_result = false;
    /// For one output among several, the TupleGetItem through which the graph reads it, if any.
    const ExprNode* item = nullptr;
  };

  /// The values of `outer`, and of its own outer scopes, appear here as values without inputs.
  explicit GraphIndex(Function function, const GraphIndex* outer = nullptr)
      : function_(std::move(function)), outer_(outer) {
    const std::vector<const ExprNode*> order = Order();
    steps_.reserve(order.size());
    values_.reserve(order.size());
    for (const ExprNode* expr : order) Add(expr);
    LinkUsers();
    NameValues();
    NameResults();
  }

  [[nodiscard]] const Function& function() const { return function_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }
  [[nodiscard]] const Step& StepOf(ValueId id) const { return steps_[values_[id].step]; }
  [[nodiscard]] const std::vector<std::pair<String, ValueId>>& results() const { return results_; }
  /// The parameters are the first values.
  [[nodiscard]] ValueId num_params() const { return num_params_; }
  /// Whether the index generated a name for a call, a constant or a variable whose own name was empty or taken.
  [[nodiscard]] bool renames() const { return renames_; }

  /// The values that the step reads, in the order of its operands. A value that is read twice is listed twice.
  [[nodiscard]] std::span<const ValueId> InputsOf(const Step& step) const {
    const std::size_t begin = &step == steps_.data() ? 0 : (&step - 1)->inputs_end;
    return {inputs_.data() + begin, step.inputs_end - begin};
  }

  /// The positions of the steps that read the value, each once.
  [[nodiscard]] std::span<const std::uint32_t> UsersOf(ValueId id) const { return users_[id]; }

  [[nodiscard]] ValueId FindValue(std::string_view name) const { return Look(by_name_, name); }
  [[nodiscard]] ValueId FindResult(std::string_view name) const { return Look(by_result_name_, name); }

  /// Finds a value by its name, or else by the name of a result. Throws a KeyError that suggests the nearest name.
  [[nodiscard]] ValueId Lookup(std::string_view name) const {
    for (const ValueId id : {FindValue(name), FindResult(name)}) {
      if (id != kNoValue) return id;
    }
    std::vector<std::string_view> names;
    names.reserve(values_.size());
    for (const Value& value : values_) names.push_back(value.name);
    throw KeyError("the graph has no value ", Quoted(name), Suggestion(name, names));
  }

  /// The values that an expression defines. The range is empty if the expression is not in this scope.
  [[nodiscard]] Range Find(const Object* expr) const {
    const Range* range = expr != nullptr ? ranges_.Find(expr) : nullptr;
    return range != nullptr ? *range : Range{};
  }

  /// The innermost enclosing scope that has the expression, or null.
  [[nodiscard]] const GraphIndex* OuterScopeOf(const ExprNode* expr) const {
    const GraphIndex* scope = outer_;
    while (scope != nullptr && scope->Find(expr).count == 0) scope = scope->outer_;
    return scope;
  }

  [[nodiscard]] Expr ExprOf(ValueId id) const {
    const Step& step = StepOf(id);
    if (step.values.count == 1) return GetRef(step.expr);
    if (values_[id].item != nullptr) return GetRef(values_[id].item);
    Expr item = MakeTupleGetItem(GetRef(step.expr), static_cast<std::int32_t>(id - step.values.first));
    if (step.expr->checked_type_.defined()) item->checked_type_ = TypeOfValue(id);
    return item;
  }

  [[nodiscard]] Type TypeOfValue(ValueId id) const {
    const Step& step = StepOf(id);
    const TupleTypeNode* tuple = step.values.count > 1 ? step.expr->checked_type_.as<TupleTypeNode>() : nullptr;
    return tuple != nullptr ? tuple->fields[id - step.values.first] : step.expr->checked_type();
  }

  /// The name of the buffer (in Caffe2, the blob) that the source file wrote the value to. For an input or a constant
  /// it is the value's own name.
  [[nodiscard]] String StorageOf(ValueId id) const {
    const Step& step = StepOf(id);
    const auto* call = ExprAs<CallNode>(step.expr);
    if (call == nullptr) return OwnName(step.expr, 0);
    return call->num_outputs == 0 ? String() : call->output_storage(id - step.values.first);
  }

  /// A token that the indexes of one graph share before and after edits. Edits keep even generated names, so a name
  /// from one such index means the same value in another.
  std::shared_ptr<const void> history;

 private:
  using Names = std::unordered_map<std::string_view, ValueId>;

  static ValueId Look(const Names& names, std::string_view name) {
    const auto found = names.find(name);
    return found != names.end() ? found->second : kNoValue;
  }

  static bool IsOperator(const ExprNode* expr) {
    return expr->IsInstance<OpNode>() || expr->IsInstance<GlobalVarNode>();
  }

  [[nodiscard]] Array<Expr> ResultExprs() const {
    const TupleNode* tuple = function_->body.as<TupleNode>();
    return tuple != nullptr ? tuple->fields : Array<Expr>{function_->body};
  }

  /// Appends the expressions under `roots` to `order`, operands first. `enter` is called each time that an expression
  /// is met, and returns whether to visit it. It must not return true twice for one expression.
  template <class Enter>
  void PostOrder(std::span<const Any> roots, std::vector<const ExprNode*>& order, Enter enter) const {
    const auto open = [&](const ExprNode* expr, auto push) {
      if (expr == nullptr || IsOperator(expr) || !enter(expr)) return false;
      if (OuterScopeOf(expr) != nullptr) return true;
      if (const auto* let = ExprAs<LetNode>(expr)) push(let->value.get());
      ForEachOperand(*expr, push);
      return true;
    };
    for (const Any& root : roots)
      DepthFirst(root.as<ExprNode>(), open, [&](const ExprNode* expr) { order.push_back(expr); });
  }

  /// The expressions of this scope: the parameters, then those under the results, then the unused ones.
  std::vector<const ExprNode*> Order() {
    std::vector<const ExprNode*> order;
    const auto from_roots = [&](auto enter) {
      order.clear();
      PostOrder(function_->params.items(), order, enter);
      num_params_ = static_cast<ValueId>(order.size());
      PostOrder(ResultExprs().items(), order, enter);
      PostOrder(function_->unused.items(), order, enter);
    };
    bool nested = false;
    from_roots([&](const ExprNode* expr) {
      if (const auto* let = ExprAs<LetNode>(expr)) let_values_[let->var.get()] = let->value.get();
      if (!expr->IsInstance<FunctionNode>()) return std::exchange(ranges_[expr].first, kNoValue) != kNoValue;
      nested = true;
      return false;
    });
    if (!nested) return order;
    // What an inner function reads must come before the call that takes it.
    PointerMap<bool> met;
    from_roots([&](const ExprNode* expr) { return !std::exchange(met[expr], true); });
    std::erase_if(order, [&](const ExprNode* expr) { return ranges_.Find(expr) == nullptr; });
    return order;
  }

  /// Adds the values of an operand to the current step's inputs. For a nested function, adds the values that it
  /// captures.
  void AddInput(const ExprNode* operand) {
    const auto append = [&](const ExprNode* expr) {
      const Range range = Find(expr);
      for (ValueId i = 0; i < range.count; ++i) inputs_.push_back(range.first + i);
      return range.count != 0;
    };
    if (IsOperator(operand) || append(operand)) return;
    PointerMap<bool> met;
    std::vector<const ExprNode*> inner;
    const Any root = GetRef(operand);
    PostOrder({&root, 1}, inner, [&](const ExprNode* expr) {
      if (std::exchange(met[expr], true)) return false;
      if (const auto* item = ExprAs<TupleGetItemNode>(expr)) Alias(item);
      return !append(expr);
    });
  }

  /// If the item selects an output of a call with several, records it as an alias of that value and returns true.
  bool Alias(const TupleGetItemNode* item) {
    const Range outputs = item->tuple->IsInstance<CallNode>() ? Find(item->tuple.get()) : Range{};
    if (outputs.count < 2 || static_cast<ValueId>(item->index) >= outputs.count) return false;
    const ValueId id = outputs.first + item->index;
    ranges_[item] = {id, 1};
    if (values_[id].item == nullptr) values_[id].item = item;
    return true;
  }

  void Add(const ExprNode* expr) {
    if (const auto* item = ExprAs<TupleGetItemNode>(expr); item != nullptr && Alias(item)) return;
    Range range{static_cast<ValueId>(values_.size()), 1};
    if (const auto* call = ExprAs<CallNode>(expr); call != nullptr && call->num_outputs > 1) {
      constexpr std::size_t kMostUnnamed = 1 << 16;
      range.count = call->num_outputs;
      if (range.count > call->other_names.size() + kMostUnnamed) {
        throw ValueError("the call ", Quoted(call->name), " claims to have ", range.count, " outputs");
      }
    }
    if (OuterScopeOf(expr) == nullptr) {
      if (const ExprNode* const* value = let_values_.Find(expr)) AddInput(*value);
      ForEachOperand(*expr, [&](const ExprNode* operand) { AddInput(operand); });
    }
    ranges_[expr] = range;
    values_.insert(values_.end(), range.count, {{}, static_cast<std::uint32_t>(steps_.size())});
    steps_.push_back({expr, range, inputs_.size(), kNoValue});
    steps_.back().untyped_input = UntypedInputOf(steps_.back());
  }

  /// Finds Step::untyped_input. Inference propagates the first unknown type among the operands, so this follows that
  /// operand. If no operand's type is unknown, it takes the earliest cause among the inputs, which may be tuples with
  /// an unknown field.
  [[nodiscard]] ValueId UntypedInputOf(const Step& step) const {
    if (!step.expr->checked_type_.defined() || step.expr->checked_type_->IsInstance<TensorTypeNode>()) return kNoValue;
    if (step.values.first < num_params_) {
      return step.expr->checked_type_->IsInstance<UnknownTypeNode>() ? step.values.first : kNoValue;
    }
    const auto* call = ExprAs<CallNode>(step.expr);
    const OpNode* op = call != nullptr ? call->op.as<OpNode>() : nullptr;
    if (op != nullptr && (!op->type_rule || op->name == "Opaque")) return kNoValue;
    ValueId in_tuple = kNoValue;
    for (const ValueId input : InputsOf(step)) {
      if (TypeOfValue(input)->IsInstance<UnknownTypeNode>()) return StepOf(input).untyped_input;
      in_tuple = std::min(in_tuple, StepOf(input).untyped_input);
    }
    return in_tuple;
  }

  void LinkUsers() {
    const auto each_use = [&](auto visit) {
      std::vector<std::uint32_t> last_user(values_.size(), kNoValue);
      for (std::uint32_t step = 0; step < steps_.size(); ++step) {
        for (const ValueId input : InputsOf(steps_[step])) {
          if (std::exchange(last_user[input], step) != step) visit(input, step);
        }
      }
    };
    // Adjacency stores the users of all values in one array.
    users_ = Adjacency(values_.size(), each_use);
  }

  /// Gives each value a unique name. If its own is empty or belongs to an earlier value, "%" and its position are
  /// appended.
  void NameValues() {
    by_name_.reserve(values_.size());
    std::vector<ValueId> nameless;
    for (ValueId id = 0; id < values_.size(); ++id) {
      const Step& step = StepOf(id);
      const GraphIndex* outer = OuterScopeOf(step.expr);
      const ValueId output = id - step.values.first;
      String& name = values_[id].name;
      name = outer != nullptr ? outer->values_[outer->Find(step.expr).first + output].name : OwnName(step.expr, output);
      if (name.empty() || !by_name_.emplace(name, id).second) nameless.push_back(id);
    }
    for (const ValueId id : nameless) {
      String& name = values_[id].name;
      for (name = StrCat(name, '%', id); !by_name_.emplace(name, id).second;) name = StrCat(name, '\'');
      renames_ = renames_ || HoldsName(StepOf(id).expr);
    }
  }

  void NameResults() {
    for (const Expr& result : ResultExprs()) {
      const Range range = Find(result.get());
      for (ValueId id = range.first; id - range.first < range.count; ++id) results_.emplace_back(values_[id].name, id);
    }
    const Any listed = function_->attrs.Get("output_names").value_or(nullptr);
    const auto names = listed.is<Array<String>>() ? listed.cast<Array<String>>() : Array<String>();
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (names.size() == results_.size() && !names[i].empty()) results_[i].first = names[i];
      by_result_name_.emplace(results_[i].first, results_[i].second);
      values_[results_[i].second].is_result = true;
    }
  }

  Function function_;
  const GraphIndex* outer_;
  std::vector<Step> steps_;
  std::vector<Value> values_;
  std::vector<ValueId> inputs_;
  Adjacency users_;
  std::vector<std::pair<String, ValueId>> results_;
  mutable PointerMap<Range> ranges_;  ///< Mutable only because Find is not const.
  PointerMap<const ExprNode*> let_values_;
  Names by_name_;
  Names by_result_name_;
  ValueId num_params_ = 0;
  bool renames_ = false;
};

}  // namespace reflir::detail
