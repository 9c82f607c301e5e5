// The graph of a function's blocks: order, dominators, frontiers and loops; and which values are live.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/flow/region.hpp>
#include <reflir/impl/node/callback.hpp>
#include <reflir/pass/any_pass.hpp>
#include <vector>

namespace reflir {
namespace detail::flow {

struct Index;
using AddNode = Callback<void(const ObjectRef&)>;

/// The part of a ControlFlow that does not depend on its type.
class AnyControlFlow {
 public:
  enum List : std::uint8_t { kOrder, kHeaders, kSuccessors, kPredecessors, kFrontier, kLoopBlocks, kLiveIn, kLiveOut };
  enum Link : std::uint8_t { kSelf, kDominator, kPostDominator, kLoop, kOuterLoop };

  REFLIR_API AnyControlFlow(const ObjectRef& function, std::size_t region);

  REFLIR_API void ForEach(List list, const ObjectRef& block, AddNode add) const;
  REFLIR_API [[nodiscard]] ObjectRef Follow(Link link, const ObjectRef& block) const;
  /// For kDominator, kPostDominator or kLoop.
  REFLIR_API [[nodiscard]] bool Covers(Link link, const ObjectRef& above, const ObjectRef& block) const;
  REFLIR_API [[nodiscard]] std::size_t LoopDepth(const ObjectRef& block) const;

  [[nodiscard]] Index& index() const { return *index_; }

 private:
  std::shared_ptr<Index> index_;
};

}  // namespace detail::flow

/// Of one region of a function or of an instruction. Wherever it takes a block, its label will do, and one that the
/// region does not have is a KeyError. A block that the entry does not reach is in no list but its own successors, and
/// dominates nothing.
///
/// Each part is worked out when it is first asked for. This keeps the function alive, and threads may share it.
template <class Block = Object>
class ControlFlow {
  using Any = detail::flow::AnyControlFlow;
  using Blocks = std::vector<Ref<Block>>;

 public:
  /// Throws a DiagnosticError for a faulty jump.
  explicit ControlFlow(const ObjectRef& function, std::size_t region = 0) : flow_(function, region) {}

  /// Reverse post-order: the entry first, and each block before its successors but along back edges.
  [[nodiscard]] Blocks order() const { return ListOf<Block>(Any::kOrder, nullptr); }
  [[nodiscard]] Ref<Block> BlockOf(const ObjectRef& label) const { return Follow(Any::kSelf, label); }
  [[nodiscard]] bool Reaches(const ObjectRef& block) const { return Dominates(block, block); }

  /// Both have a block once for each edge.
  [[nodiscard]] Blocks Successors(const ObjectRef& block) const { return ListOf<Block>(Any::kSuccessors, block); }
  [[nodiscard]] Blocks Predecessors(const ObjectRef& block) const { return ListOf<Block>(Any::kPredecessors, block); }

  /// In constant time. Each block dominates itself.
  [[nodiscard]] bool Dominates(const ObjectRef& above, const ObjectRef& block) const {
    return flow_.Covers(Any::kDominator, above, block);
  }
  /// Null for the entry.
  [[nodiscard]] Ref<Block> ImmediateDominator(const ObjectRef& block) const { return Follow(Any::kDominator, block); }
  /// The blocks that it does not strictly dominate, but one of whose predecessors it dominates.
  [[nodiscard]] Blocks Frontier(const ObjectRef& block) const { return ListOf<Block>(Any::kFrontier, block); }

  /// Whether `below` is on every path from the block to an exit, which is a block without successors. False if there
  /// is no such path.
  [[nodiscard]] bool PostDominates(const ObjectRef& below, const ObjectRef& block) const {
    return flow_.Covers(Any::kPostDominator, below, block);
  }
  /// Null if it has none but itself.
  [[nodiscard]] Ref<Block> ImmediatePostDominator(const ObjectRef& block) const {
    return Follow(Any::kPostDominator, block);
  }

  /// The headers of the natural loops, outer ones first. A cycle with two entries is no loop.
  [[nodiscard]] Blocks loops() const { return ListOf<Block>(Any::kHeaders, nullptr); }
  /// The header of the innermost loop that has the block, and that of the loop around this one. Or null.
  [[nodiscard]] Ref<Block> LoopOf(const ObjectRef& block) const { return Follow(Any::kLoop, block); }
  [[nodiscard]] Ref<Block> OuterLoopOf(const ObjectRef& block) const { return Follow(Any::kOuterLoop, block); }
  /// The header first, and with those of inner loops. There are none if it is no header.
  [[nodiscard]] Blocks LoopBlocks(const ObjectRef& header) const { return ListOf<Block>(Any::kLoopBlocks, header); }
  [[nodiscard]] bool LoopContains(const ObjectRef& header, const ObjectRef& block) const {
    return flow_.Covers(Any::kLoop, header, block);
  }
  [[nodiscard]] std::size_t LoopDepth(const ObjectRef& block) const { return flow_.LoopDepth(block); }

  /// The function's variables that may be used later without being defined again. A block defines its parameters, and
  /// uses the arguments of its jumps and all that its regions use.
  [[nodiscard]] std::vector<ObjectRef> LiveIn(const ObjectRef& block) const {
    return ListOf<Object>(Any::kLiveIn, block);
  }
  [[nodiscard]] std::vector<ObjectRef> LiveOut(const ObjectRef& block) const {
    return ListOf<Object>(Any::kLiveOut, block);
  }

  /// For the engines.
  [[nodiscard]] const Any& erased() const { return flow_; }

 private:
  template <class T>
  [[nodiscard]] std::vector<Ref<T>> ListOf(Any::List list, const ObjectRef& block) const {
    std::vector<Ref<T>> all;
    flow_.ForEach(list, block, [&](const ObjectRef& node) { all.push_back(Downcast<T>(node)); });
    return all;
  }
  [[nodiscard]] Ref<Block> Follow(Any::Link link, const ObjectRef& block) const {
    return Downcast<Block>(flow_.Follow(link, block));
  }

  Any flow_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/flow/control_flow.ipp>
#endif
