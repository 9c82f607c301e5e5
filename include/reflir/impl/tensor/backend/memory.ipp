// Defines what <reflir/backend/memory.hpp> declares.
//
// The plan is greedy by size: the largest block goes first, at the lowest address that is free for its live range. A
// block is a tensor with those that overwrite it in place, or the frame of a call. Callees are planned before their
// callers, so that the size of each frame is known.
//
// For `a = Relu(x); y = Softmax(a)`, where each tensor has 64 bytes:
//
//     block                  live    offset
//     x, overwritten by a    0..2    0
//     y                      2..3    64
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/backend/memory.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/tensor/backend/arena.hpp>
#include <reflir/impl/tensor/backend/lifetimes.hpp>
#include <reflir/impl/tensor/ir/polynomial.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

class MemoryPlanner {
 public:
  MemoryPlanner(const Reflector& graph, const MemoryOptions& options)
      : graph_(graph.module(), IndexOf(graph), CallGraph::Reach::kWhatMainRuns),
        options_(options),
        plans_(graph_.routines().size()) {}

  MemoryPlan Run() {
    const std::vector<std::size_t> order = graph_.CalleesFirst();
    std::vector<bool> has_frame(plans_.size());
    has_frame[0] = true;
    for (auto routine = order.rbegin(); routine != order.rend(); ++routine) {
      for (const Routine::Site& site : graph_.routines()[*routine].sites) {
        if (has_frame[*routine] && !RunsOnTarget(graph_.routines()[site.callee])) has_frame[site.callee] = true;
      }
    }
    for (const std::size_t routine : order) {
      if (has_frame[routine]) plans_[routine] = Plan(graph_.routines()[routine]);
    }
    MemoryPlan main = std::move(*plans_[0]);
    for (std::size_t i = 1; i < plans_.size(); ++i) {
      if (plans_[i]) main.callees.push_back(std::move(*plans_[i]));
    }
    return main;
  }

 private:
  struct Block {
    std::size_t first;
    std::size_t last;
    std::int64_t bytes = 0;
    /// The bytes that count towards the peak. For a frame this is the callee's peak, which may be less than `bytes`.
    std::int64_t live_bytes = 0;
    std::int64_t offset = 0;
  };

  /// Returns the bytes of a value. If that is not a constant, throws an error that names the value and the remedy.
  static std::int64_t FixedBytes(const Routine& routine, ValueId id) {
    const Type type = routine.index->TypeOfValue(id);
    const Dim bytes = ByteCountOf(type);
    if (as_const_int(bytes) != nullptr) return *as_const_int(bytes);
    const ValueId untyped = routine.index->StepOf(id).untyped_input;
    std::string remedy = "; cut the graph before it";
    if (untyped != kNoValue && routine.parent == nullptr) {
      remedy = StrCat("; set the type of the input ", Quoted(routine.index->values()[untyped].name), " first");
    } else if (bytes.defined()) {
      remedy = HasFreshDim(bytes) ? ": it depends on data" + remedy : "; fix the graph's sizes first";
    }
    throw ValueError("the value ", Quoted(routine.index->values()[id].name),
                     routine.parent != nullptr ? " in " + Quoted(routine.name) : "", " is ", Repr(type),
                     ", so its size is not known", remedy);
  }

  MemoryPlan Plan(const Routine& routine) {
    const std::vector<Lifespan> spans = Lifespans(graph_, routine, options_.in_place);
    const auto name_of = [&](const Lifespan& span) { return routine.index->values()[span.value].name; };
    std::vector<Block> blocks;
    std::vector<std::size_t> block_of;
    for (const Lifespan& span : spans) {
      block_of.push_back(span.reuses != kNoValue ? block_of[span.reuses] : blocks.size());
      Block& block =
          span.reuses != kNoValue ? blocks[block_of.back()] : blocks.emplace_back(Block{span.first, span.last});
      block.last = span.last;
      if (span.sites.empty()) block.bytes = block.live_bytes = FixedBytes(routine, span.value);
      for (const Routine::Site& site : span.sites) {
        if (!plans_[site.callee])
          throw ValueError("the function ", Quoted(graph_.routines()[site.callee].name),
                           " is recursive, so its memory has no bound");
        block.bytes = std::max(block.bytes, plans_[site.callee]->arena_bytes);
        block.live_bytes = std::max(block.live_bytes, plans_[site.callee]->peak_bytes);
      }
    }
    MemoryPlan plan = AssignOffsets(blocks, routine.index->values().size());
    plan.name = routine.name;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      const Lifespan& span = spans[i];
      const Block& block = blocks[block_of[i]];
      for (const Routine::Site& site : span.sites)
        plan.frames.push_back({plans_[site.callee]->name, span.first, block.offset});
      if (!span.sites.empty()) continue;
      plan.values.push_back({name_of(span), span.first, span.last, block.offset, block.bytes,
                             span.reuses != kNoValue ? name_of(spans[span.reuses]) : String()});
    }
    return plan;
  }

  /// Gives each block its offset, and returns a plan in which only the totals are set.
  [[nodiscard]] MemoryPlan AssignOffsets(std::vector<Block>& blocks, std::size_t times) const {
    const auto sum = [](std::int64_t a, std::int64_t b) { return FoldDims(DimOp::kAdd, a, b); };
    MemoryPlan plan;
    std::vector<std::int64_t> change(times + 2);
    std::vector<Block*> by_size;
    std::int64_t total = 0;
    for (Block& block : blocks) {
      total = sum(total, sum(block.bytes, options_.alignment));  // This throws if an offset could overflow.
      change[block.first] += block.live_bytes;
      change[block.last + 1] -= block.live_bytes;
      if (block.bytes != 0) by_size.push_back(&block);
    }
    std::int64_t live = 0;
    for (const std::int64_t bytes : change) plan.peak_bytes = std::max(plan.peak_bytes, live += bytes);

    std::ranges::stable_sort(by_size, std::greater(), &Block::bytes);
    Arena arena(times);
    for (Block* block : by_size) {
      CheckInterrupt();
      const std::int64_t rounded = (block->bytes + options_.alignment - 1) / options_.alignment * options_.alignment;
      block->offset = arena.Allocate(block->first, block->last, rounded);
      plan.arena_bytes = std::max(plan.arena_bytes, block->offset + rounded);
    }
    return plan;
  }

  CallGraph graph_;
  MemoryOptions options_;
  /// By routine.
  std::vector<std::optional<MemoryPlan>> plans_;
};

}  // namespace detail

REFLIR_TENSOR_API MemoryPlan PlanMemory(const Reflector& graph, const MemoryOptions& options) {
  if (options.alignment < 1) throw ValueError("the alignment must be at least 1, not ", options.alignment);
  return detail::MemoryPlanner(graph, options).Run();
}

}  // namespace reflir
