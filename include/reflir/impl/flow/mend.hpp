// Making valid SSA of a random function, for Generate.
#pragma once

#include <cstdint>
#include <reflir/impl/flow/cfg.hpp>

namespace reflir::detail::flow {

/// What it cannot mend is left for Diagnose to find.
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
  std::size_t RandomBelow(std::size_t count) { return (seed_ = HashMix(seed_, count)) % count; }
  void Show(LeanSpan<const Id> values) { visible_.Append(values.begin(), values.end()); }
  bool IsSeen(Id value) { return body_.values[value].kind == Value::kOuter || Contains(visible_, value); }

  /// A visible value of the same type, or none.
  Id Like(Id value) {
    LeanVector<Id> fitting = visible_;
    fitting.EraseIf([&](Id other) {
      return !body_.values[other].node->GetTypeInfo().IsSubtypeOf(body_.values[value].node->GetTypeInfo());
    });
    return fitting.empty() ? kNone : fitting[RandomBelow(fitting.size())];
  }

  /// Each block keeps one instruction with successors, and those reach the blocks in turn.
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
  LeanVector<std::size_t> marks_;
  LeanVector<bool> is_sound_;
};

}  // namespace reflir::detail::flow
