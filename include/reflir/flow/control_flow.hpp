// The control-flow graph of a function: block order, dominators, dominance frontiers, loops and live variables.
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

/// The part of a ControlFlow that does not depend on the type of its blocks.
class AnyControlFlow {
 public:
  enum List : std::uint8_t { kOrder, kHeaders, kSuccessors, kPredecessors, kFrontier, kLoopBlocks, kLiveIn, kLiveOut };
  enum Link : std::uint8_t { kSelf, kDominator, kPostDominator, kLoop, kOuterLoop };

  REFLIR_API AnyControlFlow(const ObjectRef& function, std::size_t region);

  REFLIR_API void ForEach(List list, const ObjectRef& block, AddNode add) const;
  REFLIR_API [[nodiscard]] ObjectRef Follow(Link link, const ObjectRef& block) const;
  /// Whether `above` dominates, post-dominates or is the header of a loop around `block`, for a `link` of kDominator,
  /// kPostDominator or kLoop.
  REFLIR_API [[nodiscard]] bool Covers(Link link, const ObjectRef& above, const ObjectRef& block) const;
  REFLIR_API [[nodiscard]] std::size_t LoopDepth(const ObjectRef& block) const;

  [[nodiscard]] Index& index() const { return *index_; }

 private:
  std::shared_ptr<Index> index_;
};

}  // namespace detail::flow

/// The control-flow graph of one region of a function, or of an instruction with regions.
///
///     const ControlFlow<Block> flow(function);
///     for (const Ref<Block>& header : flow.loops()) std::cout << flow.LoopBlocks(header).size() << '\n';
///
/// A member that takes a block also accepts its label, and throws a KeyError if the region has no such block. A block
/// that the entry does not reach has its successors listed, but appears in no other list and dominates nothing.
///
/// Each analysis is computed when it is first asked for. The object keeps the function alive, and threads may share it.
template <class Block = Object>
class ControlFlow {
  using Any = detail::flow::AnyControlFlow;
  using Blocks = std::vector<Ref<Block>>;

 public:
  /// Reads the region with this index among those of `function`. Throws a DiagnosticError for a faulty jump.
  explicit ControlFlow(const ObjectRef& function, std::size_t region = 0) : flow_(function, region) {}

  /// `order` lists the reachable blocks in reverse post-order: the entry first, and each block before its successors,
  /// except along back edges. BlockOf returns the block with a label, and Reaches says whether the entry reaches a
  /// block.
  [[nodiscard]] Blocks order() const { return ListOf<Block>(Any::kOrder, nullptr); }
  [[nodiscard]] Ref<Block> BlockOf(const ObjectRef& label) const { return Follow(Any::kSelf, label); }
  [[nodiscard]] bool Reaches(const ObjectRef& block) const { return Dominates(block, block); }

  /// The successors or predecessors of a block. Each is listed once for each edge.
  [[nodiscard]] Blocks Successors(const ObjectRef& block) const { return ListOf<Block>(Any::kSuccessors, block); }
  [[nodiscard]] Blocks Predecessors(const ObjectRef& block) const { return ListOf<Block>(Any::kPredecessors, block); }

  /// Whether `above` is on every path from the entry to `block`. A block dominates itself. This takes constant time.
  [[nodiscard]] bool Dominates(const ObjectRef& above, const ObjectRef& block) const {
    return flow_.Covers(Any::kDominator, above, block);
  }
  /// Returns the nearest other block that dominates this one, or null for the entry.
  [[nodiscard]] Ref<Block> ImmediateDominator(const ObjectRef& block) const { return Follow(Any::kDominator, block); }
  /// Returns the dominance frontier: the blocks that `block` does not strictly dominate, though it dominates one of
  /// their predecessors.
  [[nodiscard]] Blocks Frontier(const ObjectRef& block) const { return ListOf<Block>(Any::kFrontier, block); }

  /// Whether `below` is on every path from `block` to an exit, which is a block without successors. It is false if
  /// `block` reaches no exit.
  [[nodiscard]] bool PostDominates(const ObjectRef& below, const ObjectRef& block) const {
    return flow_.Covers(Any::kPostDominator, below, block);
  }
  /// Returns the nearest other block that post-dominates this one, or null if there is none.
  [[nodiscard]] Ref<Block> ImmediatePostDominator(const ObjectRef& block) const {
    return Follow(Any::kPostDominator, block);
  }

  /// Returns the headers of the natural loops, outer ones first. A cycle with two entries is not a natural loop.
  [[nodiscard]] Blocks loops() const { return ListOf<Block>(Any::kHeaders, nullptr); }
  /// LoopOf returns the header of the innermost loop that contains the block, and OuterLoopOf that of the next loop
  /// around that one. Each returns null if there is no such loop.
  [[nodiscard]] Ref<Block> LoopOf(const ObjectRef& block) const { return Follow(Any::kLoop, block); }
  [[nodiscard]] Ref<Block> OuterLoopOf(const ObjectRef& block) const { return Follow(Any::kOuterLoop, block); }
  /// LoopBlocks returns the blocks of a loop, including those of inner loops, with the header first. It returns none
  /// for a block that is not a header. LoopContains tests for one block, and LoopDepth counts the loops around a block.
  [[nodiscard]] Blocks LoopBlocks(const ObjectRef& header) const { return ListOf<Block>(Any::kLoopBlocks, header); }
  [[nodiscard]] bool LoopContains(const ObjectRef& header, const ObjectRef& block) const {
    return flow_.Covers(Any::kLoop, header, block);
  }
  [[nodiscard]] std::size_t LoopDepth(const ObjectRef& block) const { return flow_.LoopDepth(block); }

  /// Returns the function's variables that are live at the start or at the end of a block: those that may be used later
  /// before they are defined again. A block defines its parameters. It uses the arguments of its jumps, and all that
  /// the regions of its instructions use.
  [[nodiscard]] std::vector<ObjectRef> LiveIn(const ObjectRef& block) const {
    return ListOf<Object>(Any::kLiveIn, block);
  }
  [[nodiscard]] std::vector<ObjectRef> LiveOut(const ObjectRef& block) const {
    return ListOf<Object>(Any::kLiveOut, block);
  }

  /// The untyped graph, which the library's dataflow solver reads.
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
