// Moving pure instructions to where they run less often.
#pragma once

#include <reflir/impl/flow/work.hpp>

namespace reflir::detail::flow {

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
  [[nodiscard]] bool IsOutside(Id value, Id loop) const {
    if (homes_[value] != kNone) return !loops_.tree.IsAncestor(loop, homes_[value]);
    const Id block = work_.BlockOf(value);
    if (work_.values[value].kind != Value::kParameter) return !loops_.Holds(loop, block);
    return cfg_.levels[loop] > cfg_.levels[block] + (work_.IsEntry(loop) ? 1 : 0);
  }

  /// An instruction that runs once each time that the loop is entered. It may be the jump of a new block.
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
  LeanVector<Id> homes_;           ///< By value: its loop, if it has moved.
  LeanVector<Id> preheader_ends_;  ///< By header.
};

/// To the lowest block that dominates all uses, and is in no other loop than the instruction was.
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
