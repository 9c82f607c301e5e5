// Defines what <reflir/backend/cost.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <reflir/backend/cost.hpp>
#include <reflir/impl/tensor/backend/lifetimes.hpp>
#include <reflir/impl/tensor/ir/dim_algebra.hpp>
#include <reflir/impl/tensor/ir/einsum.hpp>
#include <set>
#include <string_view>
#include <vector>

namespace reflir {
namespace detail {

/// The product of the sizes of all labels, which is the cost unless there are more than two operands.
inline Dim EinsumMacs(const TypeContext& c, const String& text) {
  const EinsumEquation equation(text);
  std::map<int, Dim> sizes;
  for (std::size_t i = 0; i < c.num_inputs(); ++i) {
    const std::vector<int> labels = EinsumEquation::Labels(equation.inputs[i], c.shape(i).size());
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      Dim& size = sizes[labels[axis]];
      if (!size.defined() || ProvablyEqual(size, 1)) size = c.shape(i)[axis];
    }
  }
  Dim product = c.num_inputs() - 1;
  for (const auto& entry : sizes) product = product * entry.second;
  return product;
}

/// `c` holds the call, and `result` is the type of its first output.
inline Dim MacsOf(const TypeContext& c, std::string_view op, const ObjectRef& attrs, const Type& result) {
  const auto product = [](const Array<Dim>& shape, std::int64_t first, std::int64_t last = 0) {
    Dim size = 1;
    const std::int64_t rank = std::ssize(shape);
    for (std::int64_t i = first < 0 ? first + rank : first; i < rank + last; ++i) size = size * shape[i];
    return size;
  };
  const auto attr = [&](std::string_view name) { return GetAttr(attrs, name); };
  const auto results = [&](std::int64_t last = 0) {
    if (!CountOf(result).defined()) throw UnknownTypeError("the result's shape is unknown");
    return product(result.as<TensorTypeNode>()->shape, 0, last);
  };
  if (IsAmong(op, "Conv ConvInteger QLinearConv")) return results() * product(c.shape(op == "QLinearConv" ? 3 : 1), 1);
  if (op == "ConvTranspose") return product(c.shape(0), 0) * product(c.shape(1), 1);
  if (IsAmong(op, "MatMul MatMulInteger QLinearMatMul")) return results() * c.shape(0).back();
  if (op == "Gemm") return results() * c.shape(0)[attr("transA").cast<bool>() ? 0 : 1];
  if (op == "Dense") return results() * product(c.shape(0), attr("axis").cast<std::int64_t>());
  if (op == "Einsum") return EinsumMacs(c, attr("equation").cast<String>());
  if (IsAmong(op, "GRU LSTM RNN"))
    return product(c.shape(0), 0, -1) * (product(c.shape(1), 0) + product(c.shape(2), 0));
  if (op != "Attention") return 0;
  const Dim keys = c.shape(1)[c.shape(1).size() - 2] + (c.has_input(4) ? c.shape(4)[2] : 0);
  return (product(c.shape(0), 0) + results()) * keys;
}

/// Null for a call of a function, one that takes a function, and one of another's operator.
inline Dim MacsOf(const GraphIndex& index, const GraphIndex::Step& step) {
  const auto* call = ExprAs<CallNode>(step.expr);
  if (call == nullptr) return 0;
  const OpNode* op = call->op.as<OpNode>();
  if (op == nullptr || IsAmong(op->name, "If Loop Opaque Scan") || op->name.view().find('.') != std::string_view::npos)
    return nullptr;
  try {
    const ObjectRef attrs = AttrsOrDefault(*call);
    return MacsOf(TypeContext(*call, attrs), op->name, attrs, index.TypeOfValue(step.values.first));
  } catch (const UnknownTypeError&) {
    return nullptr;
  }
}

/// The largest of many sizes, of which most are at most another.
class Largest {
 public:
  void Add(const Dim& size) {
    const auto at_most = [](const Dim& a, const Dim& b) { return DimProver(1).AtMost(a, b); };
    if (std::ranges::any_of(rivals_, [&](const Dim& rival) { return at_most(size, rival); })) return;
    std::erase_if(rivals_, [&](const Dim& rival) { return at_most(rival, size); });
    rivals_.push_back(size);
  }

  [[nodiscard]] Dim Formula() const {
    Dim largest = rivals_[0];
    for (std::size_t i = 1; i < rivals_.size(); ++i) largest = RawDim(DimOp::kMax, largest, rivals_[i]);
    return largest;
  }

 private:
  std::vector<Dim> rivals_{0};
};

/// Unlike a long Dim, it goes on cancelling what is taken away again. What is unknown counts as 0.
class Tally {
 public:
  void Add(const Dim& size, std::int64_t times = 1) {
    if (size.defined()) sum_.Add(Polynomial::Of(size), {times, {}});
  }
  [[nodiscard]] Dim Formula() const { return sum_.ToDim(); }

 private:
  Polynomial sum_;
};

inline Dim PeakOf(const std::vector<Lifespan>& spans, const std::vector<ValueCost>& costs) {
  std::multimap<ValueId, ValueId> live;  // By the last time.
  std::vector<bool> overwritten(costs.size());
  Tally now;
  Largest peak;
  for (const Lifespan& span : spans) {
    for (; !live.empty() && live.begin()->first < span.first; live.erase(live.begin())) {
      if (!overwritten[live.begin()->second]) now.Add(costs[live.begin()->second].bytes, -1);
    }
    live.emplace(span.last, span.value);
    if (span.reuses != kNoValue) {
      overwritten[spans[span.reuses].value] = true;
      now.Add(costs[spans[span.reuses].value].bytes, -1);
    }
    now.Add(costs[span.value].bytes);
    peak.Add(now.Formula());
  }
  return peak.Formula();
}

/// What the functions that "main" calls add to its cost.
class Callees {
 public:
  explicit Callees(const Module& module) : module_(module) {}

  /// Null unless the step calls a function of the module, with the types that this declares.
  Dim MacsOfCall(const GraphIndex::Step& step) {
    const String name = CalleeOf(step);
    if (name.empty()) return nullptr;
    // A function is met a second time after those that it calls. One that leads back to itself stays unknown.
    for (std::vector pending{name}; !pending.empty();) {
      const auto [entry, is_new] = entries_.try_emplace(pending.back(), Entry{});
      std::optional<GraphIndex>& index = entry->second.index;
      if (is_new) {
        for (const GraphIndex::Step& inner : index.emplace(module_->Lookup(entry->first)).steps()) {
          if (const String callee = CalleeOf(inner); !callee.empty() && !entries_.contains(callee))
            pending.push_back(callee);
        }
        continue;
      }
      if (index) entry->second.macs = Sum(*index), index.reset();
      pending.pop_back();
    }
    return entries_[name].macs;
  }

  /// False if another function holds the same constant.
  bool IsFirst(const GraphIndex::Step& step) {
    const auto* constant = ExprAs<ConstantNode>(step.expr);
    return constant == nullptr || counted_.insert(constant).second;
  }

  Tally weights;

 private:
  struct Entry {
    std::optional<GraphIndex> index;  ///< While it is open.
    Dim macs;
  };

  [[nodiscard]] String CalleeOf(const GraphIndex::Step& step) const {
    const auto* call = ExprAs<CallNode>(step.expr);
    const GlobalVarNode* global = call != nullptr ? call->op.as<GlobalVarNode>() : nullptr;
    const auto is_declared = [](const Expr& argument, const Var& param) {
      return argument.defined() && StructuralEqual(argument->checked_type_, param->checked_type_);
    };
    return global != nullptr && std::ranges::equal(call->args, module_->Lookup(global->name)->params, is_declared)
               ? global->name
               : String();
  }

  Dim Sum(const GraphIndex& index) {
    const std::vector<bool> needed = NeededByResults(index);
    Tally macs;
    for (const GraphIndex::Step& step : index.steps()) {
      if (!AnyOf(needed, step)) continue;
      const String callee = CalleeOf(step);
      macs.Add(callee.empty() ? MacsOf(index, step) : entries_[callee].macs);
      if (step.expr->IsInstance<ConstantNode>() && IsFirst(step))
        weights.Add(ByteCountOf(index.TypeOfValue(step.values.first)));
    }
    return macs.Formula();
  }

  Module module_;
  std::map<String, Entry> entries_;
  std::set<const ConstantNode*> counted_;
};

}  // namespace detail

REFLIR_TENSOR_API GraphCost CostOf(const Reflector& graph) {
  const detail::GraphIndex& index = detail::IndexOf(graph);
  const std::vector<detail::Lifespan> spans = detail::Lifespans(index, true);
  const std::vector<bool> needed = detail::NeededByResults(index);
  std::vector<ValueCost> values;
  detail::Tally macs;
  detail::Callees callees(graph.module());
  detail::Tally others;
  auto span = spans.begin();
  for (detail::ValueId id = 0; id < needed.size(); ++id) {
    const detail::GraphIndex::Step& step = index.StepOf(id);
    values.push_back(
        {id == step.values.first ? detail::MacsOf(index, step) : 0, detail::ByteCountOf(index.TypeOfValue(id))});
    if (!detail::AnyOf(needed, step)) continue;
    if (!values.back().macs.defined()) values.back().macs = callees.MacsOfCall(step);
    const bool is_planned = span != spans.end() && span->value == id;
    macs.Add(values.back().macs);
    if (is_planned || callees.IsFirst(step)) (is_planned ? others : callees.weights).Add(values.back().bytes);
    span += is_planned ? 1 : 0;
  }
  return {values, macs.Formula(), callees.weights.Formula(), others.Formula(), detail::PeakOf(spans, values)};
}

}  // namespace reflir
