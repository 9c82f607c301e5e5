// Repairs a randomly generated function so that it is valid SSA, for Generate.
//
// First each jump is pointed at a block of its region, and unreachable blocks are erased. Then a walk of the dominator
// tree keeps a stack of the values that are visible. A use of any other value is replaced by a random visible value of
// the same type, and each edge gets arguments in the same way. So `%b = neg(%z)`, where `%z` is defined later, may
// become `%b = neg(%a)`. If no value fits, the instruction is erased, unless it ends its block.
#pragma once

#include <cstdint>
#include <reflir/impl/flow/cfg.hpp>

namespace reflir::detail::flow {

/// Any fault that this class cannot repair is left for Diagnose to find.
class Mender {
 public:
  Mender(Body& body, std::uint64_t seed) : body_(body), seed_(seed) {}

  void Run() {
    for (const Id region : Ids{1, static_cast<Id>(body_.regions.size() - 1)}) MendJumps(region);
    const Cfg cfg(body_);
    for (const Id block : IdsOf(body_.blocks)) {
      if (!cfg.tree.Has(block) && body_.blocks[block].region != kNone) body_.EraseBlock(block);
    }
    cfg.Walk(*this);
  }

  // For Cfg::Walk.

  void Enter(Id block) {
    marks_.push_back(visible_.size());
    Show(body_.blocks[block].parameters);
  }
  void Leave(Id /*block*/) { visible_.PopTo(marks_.Pop()); }

  void Before(Id id) {
    bool is_sound = true;
    for (const Id use : body_.instructions[id].operands) {
      const Value& value = body_.values[body_.ValueAt(use)];
      if (IsSeen(body_.ValueAt(use)) || (value.kind == Value::kParameter && value.owner == id)) continue;
      const Id other = Like(body_.ValueAt(use));
      other != kNone ? body_.SetUse(use, other) : void(is_sound = false);
    }
    is_sound_.push_back(is_sound);
    marks_.push_back(visible_.size());
    Show(body_.ParametersOf(id));
  }

  void After(Id id) {
    visible_.PopTo(marks_.Pop());
    if (!is_sound_.Pop() && body_.instructions[id].next != kNone) return body_.Erase(id);
    for (const Id edge : body_.instructions[id].edges) {
      const Id target = body_.TargetOf(edge);
      if (target == kNone) continue;
      LeanVector<Id> arguments;
      for (const Id parameter : body_.blocks[target].parameters) arguments.push_back(Like(parameter));
      if (!Contains(arguments, kNone)) body_.Redirect(edge, target, arguments);
    }
    Show(body_.ResultsOf(id));
  }

 private:
  /// Returns a pseudo-random number below `count`.
  std::size_t RandomBelow(std::size_t count) { return (seed_ = HashMix(seed_, count)) % count; }
  void Show(LeanSpan<const Id> values) { visible_.Append(values.begin(), values.end()); }
  bool IsSeen(Id value) { return body_.values[value].kind == Value::kOuter || Contains(visible_, value); }

  /// Returns a random visible value whose type is that of `value` or a subtype, or kNone.
  Id Like(Id value) {
    LeanVector<Id> fitting = visible_;
    fitting.EraseIf([&](Id other) {
      return !body_.values[other].node->GetTypeInfo().IsSubtypeOf(body_.values[value].node->GetTypeInfo());
    });
    return fitting.empty() ? kNone : fitting[RandomBelow(fitting.size())];
  }

  /// Erases the empty blocks of a region, and leaves each other block at most one instruction with successors, at its
  /// end. The edges are pointed at the blocks in order, so that most become reachable, or else at random ones.
  void MendJumps(Id region) {
    LeanVector<Id> targets;
    for (const Id block : body_.BlocksOf(region)) {
      if (body_.blocks[block].first == kNone && body_.blocks[block].label != kNone) {
        body_.EraseBlock(block);
      } else if (!body_.IsEntry(block)) {
        targets.push_back(block);
      }
    }
    std::size_t reached = 0;
    for (const Id block : body_.BlocksOf(region)) {
      const Block& own = body_.blocks[block];
      const bool has_field = own.node != nullptr && body_.FieldsOfBlock(own.node).terminator != nullptr;
      LeanVector<Id> jumps;
      for (const Id id : body_.InstructionsOf(block)) {
        if (!body_.instructions[id].edges.empty()) jumps.push_back(id);
      }
      const bool keeps_one = !jumps.empty() && !targets.empty() && (!has_field || jumps.back() == own.last);
      if (keeps_one) body_.Move(jumps.Pop(), block, kNone);
      for (const Id id : jumps) {
        if (!has_field || id != own.last) body_.Erase(id);
      }
      for (const Id edge : keeps_one ? body_.EdgesFrom(block) : Ids()) {
        const bool is_new = reached < targets.size() && (edge == body_.EdgesFrom(block).first || RandomBelow(2) == 0);
        body_.Redirect(edge, targets[is_new ? reached++ : RandomBelow(targets.size())], {});
      }
    }
  }

  Body& body_;
  std::uint64_t seed_;
  LeanVector<Id> visible_;
  LeanVector<std::size_t> marks_;  ///< The size of `visible_` at the start of each open block and instruction.
  LeanVector<bool> is_sound_;      ///< For each open instruction, whether all its operands could be repaired.
};

}  // namespace reflir::detail::flow
