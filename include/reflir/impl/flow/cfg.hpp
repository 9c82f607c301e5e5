// The control-flow graph of a Body, with its dominators, dominance frontiers, natural loops and liveness.
//
// One graph has the blocks of all regions. Beside the edges of jumps, it has an edge from the block of each instruction
// with regions to the entry of each of those regions, and no edge back. So block 0 leads to the function's entry, and
// the blocks around a region dominate those in it. The level of a block is the number of regions around it, not
// counting region 0.
//
// This is the graph of a function with one `while` loop:
//
//     Block       Successors   Immediate dominator   Frontier   Innermost loop   Level
//     0           1            None                  None       0, for none      0
//     1  entry    2            0                     None       0                1
//     2  test     3, 4         1                     2          2                1
//     3  step     2            2                     2          2                1
//     4  done     None         2                     None       0                1
//
// The edge from 3 to 2 is a back edge, since its target dominates its source. That makes block 2 the header of a loop.
#pragma once

#include <reflir/impl/flow/tree.hpp>

namespace reflir::detail::flow {

/// The graph and its dominators. It is valid until an edge of the Body changes.
struct Cfg : Dominance {
  explicit Cfg(const Body& body) : body(body), count(body.blocks.size()), levels(count) {
    LeanVector<std::pair<Id, Id>> all;
    for (const Id block : IdsOf(body.blocks)) {
      for (const Id edge : body.EdgesFrom(block)) {
        if (const Id target = body.TargetOf(edge); target != kNone) all.push_back({block, target});
      }
    }
    for (const Region& region : body.regions) {
      if (region.owner != kNone && region.first != kNone)
        all.push_back({body.instructions[region.owner].block, region.first});
    }
    successors = Adjacency(count, [&](auto add) {
      for (const auto& [from, to] : all) add(from, to);
    });
    static_cast<Dominance&>(*this) = Dominance(count, successors);
    predecessors = Adjacency(count, [&](auto add) {
      for (const auto& [from, to] : all) {
        if (tree.Has(from)) add(to, from);
      }
    });
    for (const Id block : LeanSpan<const Id>(order).From(1))
      levels[block] = levels[body.instructions[body.OwnerOf(block)].block] + 1;
  }

  /// Returns the instruction itself if it is no deeper than `level`, and otherwise the instruction at that level whose
  /// regions contain it.
  [[nodiscard]] Id AtLevel(Id instruction, Id level) const {
    const Id block = body.instructions[instruction].block;
    return levels[block] <= level ? instruction
                                  : body.OwnerOf(tree.Highest(block, [&](Id above) { return levels[above] > level; }));
  }

  /// Returns the dominance frontier of each block, by the method of Cooper, Harvey and Kennedy. A block is in the
  /// frontier of all blocks on the way from one of its predecessors up to, but excluding, its immediate dominator.
  [[nodiscard]] Adjacency Frontiers() const {
    return {count, [&](auto add) {
              LeanVector<Id> last(count, kNone);
              for (const Id block : order) {
                for (Id runner : predecessors[block]) {
                  for (; runner != tree.ParentOf(block) && Exchange(last[runner], block) != block;
                       runner = tree.ParentOf(runner))
                    add(runner, block);
                }
              }
            }};
  }

  /// Walks the dominator tree in preorder, without recursion. For each block it calls the visitor's `Enter(block)`,
  /// then `Before(instruction)` and `After(instruction)` for each instruction, then visits the blocks that this one
  /// dominates, and last calls `Leave(block)`. The regions of an instruction are visited between its Before and its
  /// After. After may erase its instruction.
  template <class Visitor>
  void Walk(Visitor& visitor) const {
    struct Frame {
      Id block;
      Id instruction;
      Id region;  ///< How many regions of `instruction` have been started, or kNone until its Before.
      Id child;   ///< The position in `tree.order` of the next child to visit.
    };
    Stack<Frame> frames;
    const auto enter = [&](Id block) {
      visitor.Enter(block);
      frames.push_back({block, body.blocks[block].first, kNone, tree.SubtreeOf(block).first + 1});
    };
    for (enter(0); !frames.empty();) {
      Frame& frame = frames.back();
      Id inner = kNone;
      while (frame.instruction != kNone && inner == kNone) {
        if (frame.region == kNone) {
          visitor.Before(frame.instruction);
          frame.region = 0;
        }
        const Instruction& own = body.instructions[frame.instruction];
        if (frame.region < own.regions.count) {
          inner = body.regions[own.regions.first + frame.region++].first;
        } else {
          frame.region = kNone;
          visitor.After(Exchange(frame.instruction, Id{own.next}));
        }
      }
      for (const Ids below = tree.SubtreeOf(frame.block); inner == kNone && frame.child < below.first + below.count;) {
        const Id child = tree.order[frame.child];
        frame.child += tree.SubtreeOf(child).count;
        // A child at a deeper level is the entry of a region, and has been visited with its instruction.
        if (levels[child] == levels[frame.block]) inner = child;
      }
      inner != kNone ? enter(inner) : visitor.Leave(frames.Pop().block);
    }
  }

  const Body& body;
  std::size_t count;
  Adjacency successors;
  Adjacency predecessors;  ///< Only the reachable predecessors are listed.
  LeanVector<Id> levels;   ///< The level of each block.
};

/// The natural loops, as a tree. A loop is named by its header, and block 0 is the root, which stands for no loop.
///
/// Headers are visited inner ones first. A search backwards from the sources of a header's back edges finds the blocks
/// of its loop, and a union-find lets it step over a whole inner loop at once, as in Tarjan's method.
struct Loops {
  /// If `repeats(instruction)` is true, each region of that instruction is a loop too, with its entry as the header.
  explicit Loops(const Cfg& cfg, Callback<bool(Id)> repeats = {}) : of(cfg.count, kNone) {
    LeanVector<Id> parents(cfg.count, kNone);
    LeanVector<Id> outermost(cfg.count);  // A union-find from each block to its outermost loop so far.
    for (const Id block : IdsOf(of)) outermost[block] = block;
    LeanVector<Id> pending;
    for (std::size_t i = cfg.tree.order.size(); i-- > 1;) {
      const Id header = cfg.tree.order[i];
      for (const Id from : cfg.predecessors[header]) {
        if (cfg.tree.IsAncestor(header, from)) {
          of[header] = header;
          pending.push_back(from);
        }
      }
      while (!pending.empty()) {
        Id block = pending.Pop();
        while (outermost[block] != block) block = outermost[block] = outermost[outermost[block]];
        if (block == header) continue;
        // The block is either in no loop yet, or is the header of an inner loop, which gets this one as its parent.
        (of[block] == kNone ? of : parents)[block] = outermost[block] = header;
        pending.Append(cfg.predecessors[block].begin(), cfg.predecessors[block].end());
      }
    }
    // A block or a loop that is in no loop of its own region belongs to the loop around that region.
    LeanVector<Id> headers{of[0] = 0};
    for (const Id block : LeanSpan<const Id>(cfg.order).From(1)) {
      const Id owner = cfg.body.OwnerOf(block);
      const bool is_entry = cfg.body.IsEntry(block);
      const Id around =
          of[is_entry ? cfg.body.instructions[owner].block : cfg.body.regions[cfg.body.blocks[block].region].first];
      if (of[block] == kNone)
        of[block] = is_entry && owner != Body::kRoot && repeats && repeats(owner) ? block : around;
      if (of[block] != block) continue;
      headers.push_back(block);
      if (parents[block] == kNone) parents[block] = around;
    }
    tree = Tree(headers, parents);
  }

  /// Whether the block is in the loop with this header, or in a loop inside that.
  [[nodiscard]] bool Holds(Id header, Id block) const { return tree.IsAncestor(header, of[block]); }
  [[nodiscard]] Id DepthOf(Id block) const { return tree.DepthOf(of[block]); }

  LeanVector<Id> of;  ///< The header of the innermost loop of each reachable block.
  Tree tree;
};

/// Finds where one value at a time is live, by searching backwards from its uses to its definitions. The search stops
/// at the entry of a region. Its marks are value ids, so nothing needs clearing between values.
class LiveSearch {
 public:
  explicit LiveSearch(const Cfg& cfg)
      : cfg_(cfg), in_(cfg.count, kNone), out_(cfg.count, kNone), kills_(cfg.count, kNone) {}

  /// Records that the block defines the value. Call it before searching for that value.
  void Kill(Id value, Id block) { kills_[block] = value; }

  /// Marks the value as live at the start of the block `start`, and follows that backwards. It calls `on_in(block)` and
  /// `on_out(block)` once for each block at whose start or end the value is newly found to be live.
  template <class OnIn, class OnOut>
  void From(Id value, Id start, OnIn on_in, OnOut on_out) {
    for (pending_.push_back(start); !pending_.empty();) {
      const Id block = pending_.Pop();
      if (Exchange(in_[block], value) == value) continue;
      on_in(block);
      for (const Id from : cfg_.body.IsEntry(block) ? LeanSpan<const Id>() : cfg_.predecessors[block]) {
        if (Exchange(out_[from], value) != value) on_out(from);
        if (kills_[from] != value) pending_.push_back(from);
      }
    }
  }

 private:
  const Cfg& cfg_;
  /// For each block, the last value that was live at its start, live at its end, and defined in it.
  LeanVector<Id> in_, out_, kills_;
  LeanVector<Id> pending_;
};

}  // namespace reflir::detail::flow
