// Running a pattern's program on a class, whose nodes are more choices to backtrack over.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/members.hpp>
#include <reflir/impl/egraph/view.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/matcher.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::egraph {

/// It sees the classes as Members lists them, so the graph may grow and merge meanwhile.
class Matcher {
 public:
  Matcher(Terms& graph, const Members& members, View& view) : graph_(graph), members_(members), view_(view) {}

  /// A class stays open until the pattern looks into it. Then one of its nodes is chosen, and each other in turn.
  struct Register {
    enum Kind : std::uint8_t { kValue, kClass, kList };
    Kind kind = kValue;
    Id root = kNone;
    const Members::Member* chosen = nullptr;
    const Part* part = nullptr;  ///< Where it lies in the node that the register `owner` has chosen.
    std::uint32_t owner = 0;
    Any value{};  ///< For the other kinds, what Read gave at the time `read_at`.
    std::uint64_t read_at = 0;
  };

  /// Calls `accept()` for each way to match, and `tick()` at each step back. Returns false as soon as one of them does.
  template <class Accept, class Tick>
  bool Run(const Program& program, Id root, bool chooses_root, const Accept& accept, const Tick& tick) {
    if (registers_.size() < program.registers) registers_.resize(program.registers);
    choices_.PopTo(0);
    Undo(0);
    registers_[0].kind = Register::kClass;
    registers_[0].root = root;
    for (const Instruction* step = program.code.data();;) {
      bool holds = true;
      if (step->op < Instruction::kChoice) {
        holds = Do(*step);
        ++step;
      } else if (step->op == Instruction::kChoice) {
        choices_.Emplace(&program.code[step->operand], trail_.size(), kNone, 0U, 0U, nullptr);
        ++step;
      } else if (step->op == Instruction::kJump) {
        step = &program.code[step->operand];
      } else {
        if (chooses_root) Choose(*step, 0, nullptr);
        view_.scope = graph_.nodes[node()].scope;
        if ((!program.has_guards || GuardsHold()) && !accept()) return false;
        holds = false;
      }
      if (holds) continue;
      view_.Clear();
      if (!tick()) return false;
      if (step = Backtrack(); step == nullptr) return true;
    }
  }

  /// The matched e-node.
  [[nodiscard]] Id node() const {
    return registers_[0].chosen != nullptr ? registers_[0].chosen->id : registers_[0].root;
  }

  /// The class that a capture holds, or kNone if it holds anything else.
  [[nodiscard]] REFLIR_INLINE Id ClassOf(const PatternNode& capture) const {
    const std::uint32_t held = Find(capture);
    return held != kNone && registers_[held].kind == Register::kClass ? registers_[held].root : kNone;
  }

  /// The match as terms. Each has the nodes that were chosen for it, and below them some term of each class.
  const Matched& Publish() {
    if (Exchange(published_at_, clock_) == clock_) return matched_;
    matched_.captures_.PopTo(0);
    matched_.root_ = Read(0).cast<ObjectRef>();
    for (const Step& step : trail_) {
      if (step.binds != nullptr && step.binds->op != Instruction::kGuard) {
        matched_.captures_.push_back({step.binds->node, step.binds->operand, Read(step.binds->to)});
      }
    }
    return matched_;
  }

 private:
  /// A capture or a guard that has been passed, or else a register for which a node has been chosen.
  struct Step {
    const Instruction* binds;
    std::uint32_t chooses;
  };
  /// With a register, its other nodes of this type are the members from `at` to `end`.
  struct Choice {
    const Instruction* step;
    std::size_t trail;
    std::uint32_t index;
    std::uint32_t at;
    std::uint32_t end;
    const TypeInfo* type;
  };

  [[nodiscard]] const Operator& OperatorOf(const Register& place) const {
    return *graph_.outlines[place.chosen->outline];
  }

  REFLIR_INLINE bool Do(const Instruction& step) {
    Register& to = registers_[step.to];
    switch (step.op) {
      case Instruction::kChild:
      case Instruction::kNumber:
      case Instruction::kField: return LoadField(step), true;
      case Instruction::kChildOfType: return (to.chosen != nullptr || (LoadField(step), true)) && HasType(step);
      case Instruction::kType: return HasType(step);
      case Instruction::kOwner: return step.CheckOwner(TypeAt(step, step.to)), true;
      case Instruction::kInteger: return to.value.bits() == step.operand;
      case Instruction::kRebind:
        if (const std::uint32_t held = Find(*step.node); held != kNone) {
          if (to.kind == Register::kClass && registers_[held].kind == to.kind) return to.root == registers_[held].root;
          return AreEqual(held, step.to);
        }
        [[fallthrough]];
      case Instruction::kBind:
        if (to.kind == Register::kValue && !to.value.defined()) return false;
        [[fallthrough]];
      case Instruction::kGuard: return trail_.Emplace(&step, 0U), true;
      default: return DoOther(step);
    }
  }

  REFLIR_NOINLINE bool AreEqual(std::uint32_t a, std::uint32_t b) {
    const Any first = Read(a);
    return StructuralEqual(first, Read(b));
  }

  REFLIR_NOINLINE bool DoOther(const Instruction& step) {
    const PatternNode& node = *step.node;
    const std::uint32_t index = step.op == Instruction::kCheck ? step.to : step.from;
    const Register& place = registers_[index];
    // All forms are kept, so no rewrite takes a user away or makes another compute something twice.
    if (node.kind == PatternNode::kSingleUse) return place.kind != Register::kValue || place.value.object() != nullptr;
    if (node.kind == PatternNode::kItems && place.kind == Register::kList) return DoList(step, place);
    const bool needs_plain = node.kind == PatternNode::kLiteral && ChildOf(node.literal) == nullptr;
    if (place.kind == Register::kClass && (needs_plain || node.kind == PatternNode::kItems)) return false;
    Choose(step, index, nullptr);
    const Any value = Read(index);
    view_.scope = graph_.nodes[this->node()].scope;
    if (step.op == Instruction::kCheck) return Passes(node, value, {none_, nullptr});
    if (step.op == Instruction::kCompute) return Set(step.to, node.function(value, {none_, nullptr})), true;
    const std::vector<Any>& items = ItemsOf(value.object());
    return Set(step.to, step.operand < items.size() ? items[step.operand] : Any()), true;
  }

  bool DoList(const Instruction& step, const Register& list) {
    const bool is_check = step.op == Instruction::kCheck;
    if (list.part->kind != Part::kList) return false;
    const Part* item = list.part + 1;
    for (std::size_t i = is_check ? step.node->parts.size() : step.operand; i != 0 && item != list.part->next(); --i) {
      item = item->next();
    }
    if (!is_check) return item != list.part->next() ? Load(step.to, list.owner, *item) : Set(step.to, {}), true;
    return std::all_of(item, list.part->next(),
                       [](const Part& part) { return part.kind == Part::kValue && !part.value.defined(); });
  }

  REFLIR_INLINE bool HasType(const Instruction& step) {
    const Register& place = registers_[step.to];
    const TypeInfo& type = *step.node->type;
    if (place.kind == Register::kClass && place.chosen == nullptr) {
      if (!step.node->is_exact && graph_.FitOf(place.root).common->IsSubtypeOf(type)) return true;
      if (!Choose(step, step.to, &type)) return false;
    }
    if (place.chosen != nullptr) return step.Admits(*OperatorOf(place).type);
    const Any value = Read(step.to);
    return value.object() != nullptr && step.Admits(value.object()->GetTypeInfo());
  }

  /// For a register that holds a node or a class.
  REFLIR_NOINLINE const TypeInfo& TypeAt(const Instruction& step, std::uint32_t index) {
    Choose(step, index, nullptr);
    const Register& place = registers_[index];
    return place.chosen != nullptr ? *OperatorOf(place).type : Read(index).object()->GetTypeInfo();
  }

  REFLIR_INLINE void LoadField(const Instruction& step) {
    Choose(step, step.from, nullptr);
    const Register& from = registers_[step.from];
    const Part* part = from.chosen != nullptr ? OperatorOf(from).PartAt(step.offset) : nullptr;
    if (part != nullptr) {
      Load(step.to, step.from, *part);
    } else {
      ReadField(step);
    }
  }

  /// An ignored field, or one of a variable, of a binder or of what is in no class.
  REFLIR_NOINLINE void ReadField(const Instruction& step) {
    const Any node = Read(step.from);
    const void* field = reinterpret_cast<const char*>(node.object()) + step.offset;
    const bool is_child = step.op <= Instruction::kChildOfType;
    Set(step.to, is_child ? Any(*static_cast<const ObjectRef*>(field)) : step.node->field->Read(node.object()));
  }

  REFLIR_INLINE void Load(std::uint32_t index, std::uint32_t owner, const Part& part) {
    if (part.kind == Part::kValue) return Set(index, part.value);
    Register& to = registers_[index];
    to.kind = part.kind == Part::kOperand ? Register::kClass : Register::kList;
    to.root = graph_.all_slots[registers_[owner].chosen->first_slot + part.operand].now;
    to.part = &part;
    to.owner = owner;
    to.read_at = 0;
  }

  void Set(std::uint32_t index, Any value) {
    registers_[index].kind = Register::kValue;
    registers_[index].value = std::move(value);
  }

  /// For an open class. False if it has no node of this type, unless that is null. The others are tried from `step`.
  REFLIR_INLINE bool Choose(const Instruction& step, std::uint32_t index, const TypeInfo* type) {
    const Register& place = registers_[index];
    if (place.kind != Register::kClass || place.chosen != nullptr) return true;
    choices_.Emplace(&step, trail_.size(), index, members_.begin(place.root), members_.end(place.root), type);
    return TakeNext();
  }

  /// Of the latest choice, which goes once it has no more to give.
  REFLIR_INLINE bool TakeNext() {
    Choice& choice = choices_.back();
    while (choice.at != choice.end && choice.type != nullptr &&
           !graph_.outlines[members_.all[choice.at].outline]->type->IsSubtypeOf(*choice.type)) {
      choice.at = members_.all[choice.at].run_end;
    }
    const bool has_one = choice.at != choice.end;
    if (has_one) {
      registers_[choice.index].chosen = &members_.all[choice.at++];
      trail_.Emplace(nullptr, choice.index);
      ++clock_;
    }
    if (choice.at == choice.end) choices_.Drop(1);
    return has_one;
  }

  /// Where to go on, or null.
  REFLIR_INLINE const Instruction* Backtrack() {
    while (!choices_.empty()) {
      const Instruction* step = choices_.back().step;
      Undo(choices_.back().trail);
      if (choices_.back().index == kNone) return choices_.Drop(1), step;
      if (TakeNext()) return step;
    }
    return nullptr;
  }

  REFLIR_INLINE void Undo(std::size_t size) {
    for (; trail_.size() > size; trail_.Drop(1)) {
      if (trail_.back().binds == nullptr) registers_[trail_.back().chooses].chosen = nullptr;
    }
    ++clock_;
  }

  [[nodiscard]] REFLIR_INLINE std::uint32_t Find(const PatternNode& capture) const {
    for (const Step& step : trail_) {
      if (step.binds != nullptr && step.binds->node == &capture) return step.binds->to;
    }
    return kNone;
  }

  REFLIR_NOINLINE bool GuardsHold() {
    return AllOf(trail_, [&](const Step& step) {
      const bool is_guard = step.binds != nullptr && step.binds->op == Instruction::kGuard;
      return !is_guard || step.binds->node->function({}, {Publish(), nullptr}).bits() != 0;
    });
  }

  /// A leaf if the class has one, since code that looks at a capture mostly asks whether it is a constant.
  ObjectRef TermOfClass(Id root) {
    for (std::uint32_t at = members_.begin(root); at != members_.end(root); at = members_.all[at].run_end) {
      if (graph_.nodes[members_.all[at].id].arity == 0) return graph_.Term(members_.all[at].id);
    }
    return graph_.Term(root);
  }

  ObjectRef OperandOf(std::uint32_t owner, std::uint32_t operand) {
    for (const Step& step : trail_) {
      const Register& place = registers_[step.chooses];
      if (step.chooses != 0 && place.owner == owner && place.part->operand == operand) {
        return Read(step.chooses).cast<ObjectRef>();
      }
    }
    const Id root = graph_.all_slots[registers_[owner].chosen->first_slot + operand].now;
    return view_.Show(TermOfClass(root), root);
  }

  ObjectRef TermOfChosen(std::uint32_t index) {
    const Id id = registers_[index].chosen->id;
    if (graph_.OperatorOf(id).binds) return graph_.Term(id);
    LeanVector<ObjectRef> operands;
    bool is_as_given = graph_.origins[id].is_exact;
    for (std::uint32_t i = 0; i < graph_.nodes[id].arity; ++i) {
      operands.push_back(OperandOf(index, i));
      is_as_given = is_as_given && operands.back().same_as(graph_.Term(graph_.SlotsOf(id)[i].given));
    }
    return is_as_given ? graph_.Term(id) : graph_.With(id, operands);
  }

  /// Its depth is at most the pattern's.
  REFLIR_NOINLINE Any Read(std::uint32_t index) {
    Register& place = registers_[index];
    if (place.kind == Register::kValue || place.read_at == clock_) return place.value;
    if (place.kind == Register::kList) {
      place.value = Outline::ValueOf(*place.part, [&](std::uint32_t i) { return OperandOf(place.owner, i); });
    } else {
      place.value = view_.Show(place.chosen != nullptr ? TermOfChosen(index) : TermOfClass(place.root), place.root);
    }
    place.read_at = clock_;
    return place.value;
  }

  Terms& graph_;
  const Members& members_;
  View& view_;
  LeanVector<Register> registers_;
  Stack<Step> trail_;
  Stack<Choice> choices_;
  std::uint64_t clock_ = 0;  ///< It goes on with each choice.
  std::uint64_t published_at_ = 0;
  Matched matched_;
  Matched none_;
};

}  // namespace reflir::detail::egraph
