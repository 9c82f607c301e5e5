// Dead code elimination, by mark and sweep.
//
// Marking starts from the instructions that have effects or have no results, and from the terminators of each region
// whose owner is needed. A needed instruction needs the definitions of its operands. The argument of a jump is needed
// only if its parameter is, so a dead cycle goes too. In `^loop(%i): %j = add(%i, %one); jump ^loop(%j)`, if nothing
// else uses `%i` or `%j`, the parameter, its arguments and the addition are all erased. Branches are never removed from
// a region that stays.
#pragma once

#include <reflir/impl/flow/work.hpp>

namespace reflir::detail::flow {

class DeadCode {
 public:
  explicit DeadCode(Work& work) : work_(work), is_needed_(work.instructions.size()), is_used_(work.values.size()) {}

  void Run() {
    const Cfg& cfg = work_.cfg();
    LeanVector<bool> is_past(cfg.count);
    for (const Id block : cfg.order) {
      is_past[block] = true;
      for (const Id id : work_.InstructionsOf(block)) {
        const Instruction& own = work_.instructions[id];
        // A region with a cycle may never end, so a jump backwards is needed, and keeps the region's owner.
        const auto goes_back = [&](Id next) { return is_past[next]; };
        const bool is_silent = own.results.empty() && own.next != kNone;
        if (own.effects.any() || is_silent || (own.next == kNone && AnyOf(cfg.successors[block], goes_back))) Need(id);
      }
    }
    Need(Body::kRoot);
    while (!instructions_.empty() || !values_.empty())
      instructions_.empty() ? VisitValue(values_.Pop()) : Visit(instructions_.Pop());
    for (const Id block : cfg.order) {
      if (work_.blocks[block].region == kNone) continue;
      for (const Id id : work_.InstructionsOf(block)) {
        if (!is_needed_[id]) work_.Erase(id);
      }
      if (!work_.IsEntry(block)) work_.EraseParametersIf(block, [&](Id value) { return !is_used_[value]; });
    }
  }

 private:
  void Need(Id id) {
    if (id != kNone && !Exchange(is_needed_[id], true)) instructions_.push_back(id);
  }
  void Use(Id use) {
    if (const Id value = work_.ValueAt(use); !Exchange(is_used_[value], true)) values_.push_back(value);
  }

  /// Marks what a needed instruction needs: the instruction around it, its operands, and the terminators in its
  /// regions.
  void Visit(Id id) {
    const Instruction& own = work_.instructions[id];
    Need(work_.OwnerOf(own.block));
    for (const Id use : own.operands) Use(use);
    for (const Id region : own.regions) {
      for (const Id block : work_.BlocksOf(region)) {
        const Id last = work_.blocks[block].last;
        if (last != kNone && !work_.IsComputation(last)) Need(last);
      }
    }
  }

  /// Marks what a used value needs: its instruction, or for a block's parameter the argument on each edge.
  void VisitValue(Id id) {
    const Value& value = work_.values[id];
    if (value.kind == Value::kResult) Need(value.owner);
    if (value.kind != Value::kBlockParameter) return;
    if (positions_.empty()) {
      positions_.resize(work_.values.size());
      for (const Block& block : work_.blocks) {
        for (const Id i : IdsOf(block.parameters)) positions_[block.parameters[i]] = i;
      }
    }
    for (const Id use : work_.UsesOf(work_.blocks[value.owner].label))
      Use(work_.edges[work_.uses[use].edge].arguments[positions_[id]]);
  }

  Work& work_;
  LeanVector<bool> is_needed_, is_used_;
  Stack<Id> instructions_, values_;  ///< The two worklists: marked, but not yet visited.
  LeanVector<Id> positions_;         ///< The index of each parameter in its block. It is filled on first use.
};

}  // namespace reflir::detail::flow
