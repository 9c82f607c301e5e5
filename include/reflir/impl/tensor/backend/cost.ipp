// Defines what <reflir/backend/cost.hpp> declares.
//
// A MAC is one multiply-accumulate. Each operator has a formula for its MACs: a MatMul of [n, 4] and [4, 8] has `n * 8`
// results of 4 MACs each. Routines are counted callees first (see call_graph.hpp), so a call costs what its callee
// does. The peak of memory comes from a sweep over the live ranges of lifetimes.hpp. All sums are polynomials in the
// symbolic dimensions.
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
#include <reflir/impl/tensor/ir/loop_types.hpp>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace reflir {
namespace detail {

/// Returns the product of the dimensions of all labels, times the number of operands after the first. That is exact for
/// two operands.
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

/// Returns the MACs of the call that `c` describes. `result` is the type of its first output.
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

/// Returns the MACs of a step. The result is null if a shape is unknown, or if the call runs other code: a function, a
/// body, or an operator of another domain.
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

/// The maximum of many symbolic amounts. It keeps only the candidates that are not provably at most another.
class Largest {
 public:
  void Add(const Dim& size) {
    const auto at_most = [](const Dim& a, const Dim& b) { return DimProver(1).AtMost(a, b); };
    if (std::ranges::any_of(candidates_, [&](const Dim& candidate) { return at_most(size, candidate); })) return;
    std::erase_if(candidates_, [&](const Dim& candidate) { return at_most(candidate, size); });
    candidates_.push_back(size);
  }

  [[nodiscard]] Dim Formula() const {
    Dim largest = candidates_[0];
    for (std::size_t i = 1; i < candidates_.size(); ++i) largest = RawDim(DimOp::kMax, largest, candidates_[i]);
    return largest;
  }

 private:
  std::vector<Dim> candidates_{0};
};

/// A sum of symbolic amounts, in which null counts as 0. A Dim stops simplifying once it is long, but in this
/// polynomial a term that is subtracted always cancels.
class Tally {
 public:
  void Add(const Dim& size, std::int64_t times = 1) {
    if (size.defined()) sum_.Add(Polynomial::Of(size), {times, {}});
  }
  [[nodiscard]] Dim Formula() const { return sum_.ToDim(); }

 private:
  Polynomial sum_;
};

/// Returns the most bytes that are live at one time. `bytes` has the byte count of each span, or null.
inline Dim PeakOf(const std::vector<Lifespan>& spans, const std::vector<Dim>& bytes) {
  std::multimap<ValueId, std::size_t> live;  // The positions of spans, by their last time.
  std::vector<bool> overwritten(spans.size());
  Tally now;
  Largest peak;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    for (; !live.empty() && live.begin()->first < spans[i].first; live.erase(live.begin())) {
      if (!overwritten[live.begin()->second]) now.Add(bytes[live.begin()->second], -1);
    }
    live.emplace(spans[i].last, i);
    if (spans[i].reuses != kNoValue) {
      overwritten[spans[i].reuses] = true;
      now.Add(bytes[spans[i].reuses], -1);
    }
    now.Add(bytes[i]);
    peak.Add(now.Formula());
  }
  return peak.Formula();
}

/// How often a call of Loop or Scan runs its body. Where that is not known it is the symbol "<name>.iterations".
inline Dim IterationsOf(const GraphIndex& index, const GraphIndex::Step& step) {
  const CallNode& call = *ExprAs<CallNode>(step.expr);
  const ObjectRef attrs = AttrsOrDefault(call);
  Dim count;
  if (call.op.as<OpNode>()->name == "Loop") {
    count = KnownTripCount(call);
  } else if (const TensorTypeNode* scanned = call.args[call.args.size() - 2]->checked_type_.as<TensorTypeNode>();
             scanned != nullptr && scanned->ranked) {
    const auto axes = GetAttr(attrs, "scan_input_axes").cast<std::vector<std::int64_t>>();
    const std::int64_t axis = axes.empty() ? 0 : axes.back();
    count = scanned->shape[axis < 0 ? axis + std::ssize(scanned->shape) : axis];
  }
  return count.defined() ? count : Dim(StrCat(index.values()[step.values.first].name, ".iterations"));
}

/// Adds up the cost of each routine from those of its callees.
class CostCounter {
 public:
  explicit CostCounter(const Reflector& graph)
      : graph_(graph.module(), IndexOf(graph), CallGraph::Reach::kWhatMainRuns), costs_(graph_.routines().size()) {}

  GraphCost Run() {
    for (const std::size_t routine : graph_.CalleesFirst()) costs_[routine] = Count(graph_.routines()[routine]);
    GraphCost total = std::move(*costs_[0]);
    total.weight_bytes = weights_.Formula();
    total.value_bytes = values_.Formula();
    return total;
  }

 private:
  /// Returns the largest `member` among the callees of one step, or null for a recursive call.
  [[nodiscard]] Dim LargestOf(std::span<const Routine::Site> sites, Dim GraphCost::*member) const {
    Largest largest;
    for (const Routine::Site& site : sites) {
      if (!costs_[site.callee]) return nullptr;
      largest.Add((*costs_[site.callee]).*member);
    }
    return largest.Formula();
  }

  [[nodiscard]] Dim MacsOfStep(const Routine& routine, const GraphIndex::Step& step) const {
    const std::span<const Routine::Site> sites = routine.SitesOf(step);
    if (sites.empty()) return MacsOf(*routine.index, step);
    const Dim once = LargestOf(sites, &GraphCost::macs);
    const bool repeats = graph_.routines()[sites[0].callee].kind == Routine::Kind::kLoopBody;
    return repeats && once.defined() ? once * IterationsOf(*routine.index, step) : once;
  }

  GraphCost Count(const Routine& routine) {
    const GraphIndex& index = *routine.index;
    const std::vector<bool> needed = NeededByResults(index);
    const std::vector<bool> held = HeldElsewhere(routine);
    GraphCost cost;
    Tally macs;
    for (ValueId id = 0; id < needed.size(); ++id) {
      const GraphIndex::Step& step = index.StepOf(id);
      cost.values.push_back(
          {id == step.values.first ? MacsOfStep(routine, step) : 0, ByteCountOf(index.TypeOfValue(id))});
      if (!AnyOf(needed, step)) continue;
      macs.Add(cost.values.back().macs);
      const auto* constant = ExprAs<ConstantNode>(step.expr);
      if (constant != nullptr ? counted_.insert(constant->data.get()).second : held[id] && routine.parent == nullptr)
        weights_.Add(cost.values.back().bytes);
    }
    const std::vector<Lifespan> spans = Lifespans(graph_, routine, true);
    std::vector<Dim> bytes;
    bytes.reserve(spans.size());
    for (const Lifespan& span : spans) {
      bytes.push_back(span.sites.empty() ? cost.values[span.value].bytes
                                         : LargestOf(span.sites, &GraphCost::peak_bytes));
      if (span.sites.empty()) values_.Add(bytes.back());
    }
    cost.macs = macs.Formula();
    cost.peak_bytes = PeakOf(spans, bytes);
    return cost;
  }

  CallGraph graph_;
  /// By routine.
  std::vector<std::optional<GraphCost>> costs_;
  Tally weights_;
  Tally values_;
  /// The tensors that `weights_` has counted. The constants of several functions may share a tensor.
  std::unordered_set<const Object*> counted_;
};

}  // namespace detail

REFLIR_TENSOR_API GraphCost CostOf(const Reflector& graph) { return detail::CostCounter(graph).Run(); }

}  // namespace reflir
