// Code motion: moves pure instructions out of loops, or down into the branch that needs them.
#pragma once

#include <reflir/impl/flow/work.hpp>

namespace reflir::detail::flow {

/// Loop-invariant code motion. An instruction moves to the preheader of the outermost loop that defines none of its
/// operands. Blocks are visited in reverse post-order, so the operands have moved first. If a loop has
/// `%t = mul(%a, %b)` and `%u = add(%t, %a)`, with `%a` and `%b` from outside, then `%t` moves out and `%u` follows it.
class Hoisting {
 public:
  explicit Hoisting(Work& work)
      : work_(work),
        cfg_(work.cfg()),
        loops_(LoopsOf(work)),
        homes_(work.values.size(), kNone),
        preheader_ends_(cfg_.count, kNone) {}

  static Loops LoopsOf(Work& work) {
    return Loops(work.cfg(), [&](Id owner) {
      return work.hooks.is_loop && work.hooks.is_loop(Borrowed<>(work.instructions[owner].node).handle);
    });
  }

  void Run() {
    for (const Id block : cfg_.order) {
      for (const Id id :
           Chain<Instruction>{&work_.instructions, loops_.of[block] != 0 ? work_.blocks[block].first : kNone}) {
        const auto may_leave = [&](Id loop) {
          bool may = loop != 0;
          for (const Id use : work_.instructions[id].operands) may = may && IsOutside(work_.ValueAt(use), loop);
          return may;
        };
        if (!work_.IsMovable(id) || !may_leave(loops_.of[block])) continue;
        const Id loop = loops_.tree.Highest(loops_.of[block], may_leave);
        const Id before = PreheaderEnd(loop);
        work_.Move(id, work_.instructions[before].block, before);
        for (const Id value : work_.ResultsOf(id)) homes_[value] = loops_.tree.ParentOf(loop);
      }
    }
  }

 private:
  /// Whether the value is defined outside the loop, given the moves so far.
  [[nodiscard]] bool IsOutside(Id value, Id loop) const {
    if (homes_[value] != kNone) return !loops_.tree.IsAncestor(loop, homes_[value]);
    const Id block = work_.BlockOf(value);
    if (work_.values[value].kind != Value::kParameter) return !loops_.Holds(loop, block);
    // A parameter of an instruction, such as the counter of a `for`, is outside only the loops within its regions.
    return cfg_.levels[loop] > cfg_.levels[block] + (work_.IsEntry(loop) ? 1 : 0);
  }

  /// Returns an instruction that runs once each time that the loop is entered, in front of which hoisted code goes. For
  /// a region that is its owner. Otherwise it is the jump of the preheader, which is made if the loop has none.
  Id PreheaderEnd(Id header) {
    if (preheader_ends_[header] != kNone) return preheader_ends_[header];
    if (work_.IsEntry(header)) return work_.OwnerOf(header);
    LeanVector<Id> entries = work_.EdgesInto(header);
    entries.EraseIf([&](Id edge) {
      return work_.SourceOf(edge) < cfg_.count && cfg_.tree.IsAncestor(header, work_.SourceOf(edge));
    });
    if (entries.size() == 1 && work_.IsJump(work_.JumpOf(entries[0])))
      return preheader_ends_[header] = work_.JumpOf(entries[0]);
    const Id block = work_.InsertBlockLike(header, header);
    LeanVector<Id> arguments = work_.ArgumentsOf(entries[0]);
    for (const Id i : entries.size() > 1 ? IdsOf(arguments) : Ids())
      arguments[i] = work_.AddParameter(block, work_.Fresh(work_.blocks[header].parameters[i]));
    work_.AddJump(block, header, arguments);
    for (const Id edge : entries)
      work_.Redirect(edge, block, entries.size() > 1 ? work_.ArgumentsOf(edge) : LeanVector<Id>());
    return preheader_ends_[header] = work_.blocks[block].last;
  }

  Work& work_;
  const Cfg& cfg_;
  const Loops loops_;
  LeanVector<Id> homes_;           ///< For each value that has moved, the loop that it is now in. Otherwise kNone.
  LeanVector<Id> preheader_ends_;  ///< The cache of PreheaderEnd, indexed by header.
};

/// Moves each movable instruction to the lowest block that dominates all its uses, but not into a loop that it was not
/// in. So a value that only the `then` branch uses is computed there. Instructions are visited last to first, so that
/// the operands of one that has moved can follow it.
inline void Sink(Work& work) {
  const Cfg& cfg = work.cfg();
  const Loops loops(cfg);
  for (std::size_t i = cfg.order.size(); i-- > 1;) {
    const Id block = cfg.order[i];
    for (Id id = work.blocks[block].last, previous = kNone; id != kNone; id = previous) {
      previous = work.instructions[id].previous;
      if (!work.IsMovable(id)) continue;
      Id target = kNone;
      for (const Id value : work.ResultsOf(id)) {
        for (Id use = work.values[value].first_use; use != kNone && target != block; use = work.uses[use].next) {
          const Id user = work.instructions[cfg.AtLevel(work.uses[use].instruction, cfg.levels[block])].block;
          target = target == kNone
                       ? user
                       : cfg.tree.Lowest(target, [&](Id above) { return cfg.tree.IsAncestor(above, user); });
        }
      }
      while (target != kNone && !loops.Holds(loops.of[target], block)) {
        target =
            cfg.tree.ParentOf(loops.tree.Highest(loops.of[target], [&](Id loop) { return !loops.Holds(loop, block); }));
      }
      if (target != kNone && target != block) work.Move(id, target, work.blocks[target].first);
    }
  }
}

}  // namespace reflir::detail::flow
