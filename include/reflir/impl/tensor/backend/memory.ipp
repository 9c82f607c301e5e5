// Defines what <reflir/backend/memory.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/backend/memory.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/tensor/backend/arena.hpp>
#include <reflir/impl/tensor/backend/lifetimes.hpp>
#include <reflir/impl/tensor/ir/polynomial.hpp>
#include <vector>

namespace reflir {
namespace detail {

inline std::int64_t FixedBytes(const String& name, const Type& type) {
  const Dim bytes = ByteCountOf(type);
  if (as_const_int(bytes) != nullptr) return *as_const_int(bytes);
  throw ValueError("the value ", Quoted(name), " is ", Repr(type), ", so its size is not known",
                   bytes.defined() && !HasFreshDim(bytes) ? "; fix the graph's sizes first" : "");
}

}  // namespace detail

REFLIR_TENSOR_API MemoryPlan PlanMemory(const Reflector& graph, const MemoryOptions& options) {
  if (options.alignment < 1) throw ValueError("the alignment must be at least 1, not ", options.alignment);
  const detail::GraphIndex& index = detail::IndexOf(graph);
  const std::vector<detail::Lifespan> spans = detail::Lifespans(index, options.in_place);
  const auto sum = [](std::int64_t a, std::int64_t b) { return detail::FoldDims(DimOp::kAdd, a, b); };
  MemoryPlan plan;
  std::vector<PlannedValue> blocks;  // A run of values that are written over each other is one block.
  std::vector<std::size_t> block_of;
  for (const detail::Lifespan& span : spans) {
    PlannedValue& value =
        plan.values.emplace_back(PlannedValue{index.values()[span.value].name, span.first, span.last});
    value.bytes = detail::FixedBytes(value.name, index.TypeOfValue(span.value));
    const bool reuses = span.reuses != detail::kNoValue;
    if (reuses) value.overwrites = plan.values[span.reuses].name;
    block_of.push_back(reuses ? block_of[span.reuses] : blocks.size());
    (reuses ? blocks[block_of.back()] : blocks.emplace_back(value)).last = value.last;
  }

  std::vector<std::int64_t> change(index.values().size() + 2);
  std::vector<PlannedValue*> by_size;
  std::int64_t total = 0;
  for (PlannedValue& block : blocks) {
    total = sum(total, sum(block.bytes, options.alignment));  // It throws if an offset could overflow.
    change[block.first] += block.bytes;
    change[block.last + 1] -= block.bytes;
    if (block.bytes != 0) by_size.push_back(&block);
  }
  std::int64_t live = 0;
  for (const std::int64_t bytes : change) plan.peak_bytes = std::max(plan.peak_bytes, live += bytes);

  std::ranges::stable_sort(by_size, std::greater(), &PlannedValue::bytes);
  detail::Arena arena(index.values().size());
  for (PlannedValue* block : by_size) {
    detail::CheckInterrupt();
    const std::int64_t rounded = (block->bytes + options.alignment - 1) / options.alignment * options.alignment;
    block->offset = arena.Allocate(block->first, block->last, rounded);
    plan.arena_bytes = std::max(plan.arena_bytes, block->offset + rounded);
  }
  for (std::size_t i = 0; i < plan.values.size(); ++i) plan.values[i].offset = blocks[block_of[i]].offset;
  return plan;
}

}  // namespace reflir
