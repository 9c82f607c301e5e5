// Defines what <reflir/backend/partition.hpp> declares.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <reflir/backend/partition.hpp>
#include <reflir/impl/tensor/backend/partitioner.hpp>
#include <reflir/impl/tensor/ir/specialise.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

inline bool CallsOperator(const GraphIndex::Step& step) {
  const auto* call = ExprAs<CallNode>(step.expr);
  return call != nullptr && call->op->IsInstance<OpNode>() && call->num_outputs > 0;
}

/// Partitions each function that is not a part already.
inline Reflector Partitioned(const Reflector& graph,
                             std::function<Leaders(const std::shared_ptr<const GraphIndex>&)> choose,
                             const PartitionOptions& options) {
  const Module& module = graph.module();
  Map<String, Any> attrs{{kDomainAttr, options.domain}};
  if (!options.target.empty()) attrs.Set(kTargetAttr, options.target);
  const std::string stem = !options.name.empty() ? options.name : (!options.target.empty() ? options.target : "part");
  Partitioner::Shared shared{std::move(choose),
                             stem,
                             attrs,
                             options.min_calls,
                             DefaultedInputsOf(module),
                             module->functions,
                             SmallDefaults(module).empty()};
  for (const auto& [name, function] : module->functions) {
    if (name != "main" && (function->attrs.contains(kDomainAttr) || function->attrs.contains(kTargetAttr))) continue;
    const Function split =
        Partitioner(shared, name == "main" ? IndexOf(graph) : std::make_shared<const GraphIndex>(function)).Run();
    shared.functions.Set(name, split);
  }
  const Module split = MakeModule(shared.functions, module->attrs);
  return Reflector(shared.folds_shapes ? split : WithPartsSpecialised(split));
}

/// Returns the pattern with a new capture on each call whose operator it tests, and appends the captures to `calls`.
/// This recurses as deep as the pattern.
inline Search WithCallsCaptured(const Search& search, std::vector<pattern::Capture<Call>>& calls) {
  if (search->kind == PatternNode::kCapture || search->parts.empty()) return search;
  PatternNode copy = *search;
  for (Search& part : copy.parts) part = WithCallsCaptured(part, calls);
  Search rebuilt = NewPattern(std::move(copy));
  const bool is_call = search->kind == PatternNode::kField && search->field == FieldAt(&CallNode::op);
  return is_call ? MatchAll({rebuilt, calls.emplace_back().search()}) : rebuilt;
}

/// Chooses the steps of one match, with the last as their leader. Does nothing if a step other than the last is read
/// outside the match.
inline void Choose(const GraphIndex& index, std::vector<std::uint32_t> steps, Leaders& leaders) {
  std::ranges::sort(steps);
  const auto is_inside = [&](std::uint32_t step) { return std::ranges::binary_search(steps, step); };
  for (const std::uint32_t step : steps) {
    const auto [first, count] = index.steps()[step].values;
    for (ValueId id = first; step != steps.back() && id < first + count; ++id) {
      if (index.values()[id].is_result || !std::ranges::all_of(index.UsersOf(id), is_inside)) return;
    }
  }
  for (const std::uint32_t step : steps)
    leaders[step] = leaders[step] == kNotChosen ? steps.back() : std::max(leaders[step], steps.back());
}

/// Finds the matches by running the patterns as rules that record each match and then decline to rewrite it.
inline Leaders LeadersByPatterns(const GraphIndex& index, const std::vector<pattern::Pattern<Any>>& supported) {
  Leaders leaders(index.steps().size(), kNotChosen);
  std::vector<Rule> rules;
  for (const pattern::Pattern<Any>& pattern : supported) {
    std::vector<pattern::Capture<Call>> calls;
    const pattern::Pattern<Any> capturing(WithCallsCaptured(pattern.search(), calls));
    rules.push_back({"supported", capturing, [&, calls](const Matched& m) {
                       std::vector<ObjectRef> members{m.root()};
                       for (const pattern::Capture<Call>& call : calls) members.emplace_back(m[call]);
                       // A match in a body is chosen when that body is partitioned.
                       if (index.Find(members[0].get()).count == 0) return nullptr;
                       std::vector<std::uint32_t> steps;
                       for (const ObjectRef& member : members) {
                         const auto [first, count] = index.Find(member.get());
                         if (count != 0 && CallsOperator(index.StepOf(first)))
                           steps.push_back(index.values()[first].step);
                       }
                       if (!steps.empty()) Choose(index, std::move(steps), leaders);
                       return nullptr;
                     }});
  }
  static_cast<void>(ExprRewriter(std::move(rules))(index.function()));
  return leaders;
}

}  // namespace detail

REFLIR_TENSOR_API Reflector Partition(const Reflector& graph,
                                      const std::function<bool(const ReflectorNode&)>& supported,
                                      const PartitionOptions& options) {
  const auto choose = [&](const std::shared_ptr<const detail::GraphIndex>& index) {
    detail::Leaders leaders(index->steps().size(), detail::kNotChosen);
    for (std::uint32_t i = 0; i < leaders.size(); ++i) {
      const detail::GraphIndex::Step& step = index->steps()[i];
      if (detail::CallsOperator(step) && supported(detail::Partitioner::NodeOf(index, step.values.first)))
        leaders[i] = i;
    }
    return leaders;
  };
  return detail::Partitioned(graph, choose, options);
}

REFLIR_TENSOR_API Reflector Partition(const Reflector& graph, const std::vector<pattern::Pattern<Any>>& supported,
                                      const PartitionOptions& options) {
  const auto choose = [&](const auto& index) { return detail::LeadersByPatterns(*index, supported); };
  return detail::Partitioned(graph, choose, options);
}

}  // namespace reflir
