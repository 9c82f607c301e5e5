// Simplifies the control-flow graph, and chooses the order of its blocks.
#pragma once

#include <reflir/impl/flow/work.hpp>

namespace reflir::detail::flow {

/// Repeats four simplifications. Three of them apply in turn to this function, and leave one block:
///
///     ^a: branch %c, ^b, ^end      Bypass(^b) makes this `branch %c, ^end, ^end`.
///     ^b: jump ^end                FoldBranch(^a) then makes it `jump ^end`.
///     ^end: return                 JoinSuccessors(^a) then replaces the jump by `return`.
///
/// The fourth, DropTrivialParameters, removes the block parameters that always get the same value.
class BlockCleaner {
 public:
  explicit BlockCleaner(Work& work) : work_(work) {}

  /// Each simplification can enable another, so they run in rounds. The limit on rounds keeps the time linear even if
  /// each round would find only one change.
  void Run() {
    constexpr int kMostRounds = 8;
    const LeanVector<Id> order = work_.cfg().order;
    work_.ForgetEdges();
    has_changed_ = true;
    for (int round = 0; round < kMostRounds && Exchange(has_changed_, false); ++round) {
      DropTrivialParameters(order);
      for (std::size_t i = order.size(); i-- > 1;) {
        if (work_.blocks[order[i]].region != kNone) {
          FoldBranch(order[i]);
          Bypass(order[i]);
        }
      }
      for (const Id block : order) {
        if (work_.blocks[block].region != kNone) JoinSuccessors(block);
      }
    }
  }

 private:
  /// Replaces a parameter by a variable, if each edge passes either that variable or the parameter itself. Braun et al.
  /// call this a trivial phi. The blocks to which the parameter was passed on are then looked at again.
  void DropTrivialParameters(const LeanVector<Id>& order) {
    LeanVector<bool> is_queued(work_.blocks.size(), true);
    LeanVector<Id> pending = order, only;
    Reverse(pending.begin(), pending.end());
    while (!pending.empty()) {
      const Id block = pending.Pop();
      is_queued[block] = false;
      const IdList& parameters = work_.blocks[block].parameters;
      if (parameters.empty() || work_.blocks[block].region == kNone || work_.IsEntry(block)) continue;
      // `only[i]` is the parameter itself until another argument is seen, then that argument, and kNone after a second.
      only.clear();
      only.Append(parameters.begin(), parameters.end());
      for (const Id use : work_.UsesOf(work_.blocks[block].label)) {
        for (const Id i : IdsOf(only)) {
          const Id argument = work_.ValueAt(work_.edges[work_.uses[use].edge].arguments[i]);
          if (argument != parameters[i] && argument != only[i]) only[i] = only[i] == parameters[i] ? argument : kNone;
        }
      }
      for (const Id i : IdsOf(only)) {
        if (only[i] == kNone || only[i] == parameters[i] || !IsVariable(work_.values[only[i]].node)) continue;
        for (const Id use : work_.UsesOf(parameters[i])) {
          const Id next = work_.uses[use].edge != kNone ? work_.TargetOf(work_.uses[use].edge) : kNone;
          if (next != kNone && !Exchange(is_queued[next], true)) pending.push_back(next);
        }
        work_.ReplaceUses(parameters[i], only[i]);
        work_.values[parameters[i]].kind = Value::kErased;
        has_changed_ = true;
      }
      work_.EraseParametersIf(block, [&](Id value) { return !work_.values[value].is_local(); });
    }
  }

  /// Replaces a branch by a jump, if all its edges have the same target and the same arguments.
  void FoldBranch(Id block) {
    const Ids edges = work_.EdgesFrom(block);
    if (edges.count < 2 || !work_.hooks.jump || !work_.IsPureBranch(work_.blocks[block].last)) return;
    for (const Id edge : Ids{edges.first + 1, edges.count - 1}) {
      if (work_.TargetOf(edge) != work_.TargetOf(edges.first) ||
          work_.ArgumentsOf(edge) != work_.ArgumentsOf(edges.first))
        return;
    }
    work_.KeepOnly(edges.first);
    has_changed_ = true;
  }

  /// Erases a block that only jumps, and sends its predecessors straight to the target. The block stays if its
  /// parameters have uses other than in that jump, or if a predecessor could not pass the jump's arguments.
  void Bypass(Id block) {
    const Block& own = work_.blocks[block];
    if (work_.IsEntry(block) || own.first != own.last || !work_.IsJump(own.last)) return;
    const Id onward = work_.EdgesFrom(block).first;
    const Id target = work_.TargetOf(onward);
    if (target == block) return;
    for (const Id parameter : own.parameters) {
      for (const Id use : work_.UsesOf(parameter)) {
        if (work_.uses[use].edge != onward) return;
      }
    }
    const LeanVector<Id> incoming = work_.EdgesInto(block);
    const auto takes_arguments = [&](Id edge) { return work_.edges[edge].takes_arguments; };
    if (!work_.edges[onward].arguments.empty() && !AllOf(incoming, takes_arguments)) return;
    positions_.resize(work_.values.size());
    for (const Id i : IdsOf(own.parameters)) positions_[own.parameters[i]] = i;
    for (const Id edge : incoming) {
      const LeanVector<Id> given = work_.ArgumentsOf(edge);
      LeanVector<Id> arguments = work_.ArgumentsOf(onward);
      for (Id& value : arguments) {
        if (work_.values[value].kind == Value::kBlockParameter && work_.values[value].owner == block)
          value = given[positions_[value]];
      }
      work_.Redirect(edge, target, arguments);
    }
    work_.EraseBlock(block);
    has_changed_ = true;
  }

  /// While the block ends with a jump to a block that has no other predecessor, moves that block's instructions into
  /// it.
  void JoinSuccessors(Id block) {
    while (work_.blocks[block].last != kNone && work_.IsJump(work_.blocks[block].last)) {
      const Id edge = work_.EdgesFrom(block).first;
      const Id next = work_.TargetOf(edge);
      const LeanVector<Id> arguments = work_.ArgumentsOf(edge);
      const auto is_variable = [&](Id value) { return IsVariable(work_.values[value].node); };
      if (next == block || work_.values[work_.blocks[next].label].use_count != 1 || !AllOf(arguments, is_variable))
        return;
      work_.Erase(work_.JumpOf(edge));
      for (const Id i : IdsOf(arguments)) work_.ReplaceUses(work_.blocks[next].parameters[i], arguments[i]);
      for (const Id id : work_.InstructionsOf(next)) work_.Move(id, block, kNone);
      work_.EraseBlock(next);
      has_changed_ = true;
    }
  }

  Work& work_;
  LeanVector<Id> positions_;  ///< For Bypass: the index of each parameter in its block.
  bool has_changed_ = false;
};

/// Orders the blocks so that many jumps lead to the very next block. Like Pettis and Hansen, it links blocks into
/// chains along their unconditional jumps, the most frequent first, with the loop depth as the estimate of frequency.
/// The chains are then laid out in reverse post-order, except that those which end in an exit come last. The entry
/// stays first.
inline void OrderBlocks(Work& work) {
  const Cfg& cfg = work.cfg();
  const Loops loops(cfg);
  // The complement of each jump's loop depth, so that the deepest sorts first, and its block's index in the order.
  LeanVector<std::pair<Id, Id>> jumps;
  for (const Id place : IdsOf(cfg.order)) {
    const Id last = work.blocks[cfg.order[place]].last;
    if (last != kNone && work.IsJump(last)) jumps.push_back({~loops.DepthOf(cfg.order[place]), place});
  }
  Sort(jumps);
  // The chains. `other_end` maps the first block of each to its last, and the last to its first.
  LeanVector<Id> next(cfg.count, kNone), other_end(cfg.count);
  LeanVector<bool> follows(cfg.count);
  for (const Id block : IdsOf(other_end)) other_end[block] = block;
  for (const auto& jump : jumps) {
    const Id from = cfg.order[jump.second], to = work.TargetOf(work.EdgesFrom(from).first);
    const Id head = other_end[from], tail = other_end[to];
    if (follows[to] || head == to) continue;
    follows[next[from] = to] = true;
    other_end[head] = tail;
    other_end[tail] = head;
  }
  LeanVector<Id> cursors(work.regions.size(), kNone);  // For each region, the last block that has been placed.
  for (const bool takes_exits : {false, true}) {
    for (const Id head : LeanSpan<const Id>(cfg.order).From(1)) {
      if (follows[head] || takes_exits != (!work.IsEntry(head) && work.EdgesFrom(other_end[head]).empty())) continue;
      for (Id block = head; block != kNone; block = next[block]) {
        const Id previous = Exchange(cursors[work.blocks[block].region], block);
        if (previous != kNone && work.blocks[previous].next != block) work.MoveBlock(block, work.blocks[previous].next);
      }
    }
  }
}

}  // namespace reflir::detail::flow
