// The graph of a function's blocks, with its dominators, frontiers and loops.
#pragma once

#include <reflir/impl/flow/tree.hpp>

namespace reflir::detail::flow {

/// It has the blocks of all regions. The block of an instruction leads to the entries of that one's regions, and
/// nothing leads back. It holds until an edge changes.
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

  /// The instruction itself, or the one around it that is at this level.
  [[nodiscard]] Id AtLevel(Id instruction, Id level) const {
    const Id block = body.instructions[instruction].block;
    return levels[block] <= level ? instruction
                                  : body.OwnerOf(tree.Highest(block, [&](Id above) { return levels[above] > level; }));
  }

  /// For each block, those where its dominance ends. By Cooper, Harvey and Kennedy.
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

  /// Visits each block after its dominators, and a region between the Before and the After of its instruction. The
  /// visitor has Enter(block), Before(instruction), After(instruction) and Leave(block). After may erase its
  /// instruction.
  template <class Visitor>
  void Walk(Visitor& visitor) const {
    struct Frame {
      Id block;
      Id instruction;
      Id region;  ///< How many of that one's have been begun, or none before its Before.
      Id child;   ///< The next place in the tree's order.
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
        if (levels[child] == levels[frame.block]) inner = child;
      }
      inner != kNone ? enter(inner) : visitor.Leave(frames.Pop().block);
    }
  }

  const Body& body;
  std::size_t count;
  Adjacency successors;
  Adjacency predecessors;  ///< Only those that are reached.
  LeanVector<Id> levels;   ///< How many regions are around a block.
};

/// The natural loops, each by its header. Block 0 stands for no loop.
struct Loops {
  /// A region for whose owner `repeats` holds is a loop too.
  explicit Loops(const Cfg& cfg, Callback<bool(Id)> repeats = {}) : of(cfg.count, kNone) {
    LeanVector<Id> parents(cfg.count, kNone);
    LeanVector<Id> outermost(cfg.count);  // A union-find forest over the loops so far.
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
        (of[block] == kNone ? of : parents)[block] = outermost[block] = header;
        pending.Append(cfg.predecessors[block].begin(), cfg.predecessors[block].end());
      }
    }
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

  [[nodiscard]] bool Holds(Id header, Id block) const { return tree.IsAncestor(header, of[block]); }
  [[nodiscard]] Id DepthOf(Id block) const { return tree.DepthOf(of[block]); }

  LeanVector<Id> of;  ///< The innermost, for each block that is reached.
  Tree tree;
};

/// Where one value is live, by a search from its uses back to its definitions. Only its own region's blocks count.
class LiveSearch {
 public:
  explicit LiveSearch(const Cfg& cfg)
      : cfg_(cfg), in_(cfg.count, kNone), out_(cfg.count, kNone), kills_(cfg.count, kNone) {}

  /// Says that the block defines the value that is searched next.
  void Kill(Id value, Id block) { kills_[block] = value; }

  /// The value is live at the start of this block. It calls `on_in(block)` and `on_out(block)` where that is news.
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
  LeanVector<Id> in_, out_, kills_;  ///< By block, the last value for which it held.
  LeanVector<Id> pending_;
};

}  // namespace reflir::detail::flow
