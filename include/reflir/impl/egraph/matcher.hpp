// E-matching: runs a pattern's program on a class, and backtracks over the e-nodes of each class that it looks into.
//
// This is a backtracking machine in the style of de Moura and Bjorner. It runs the same programs as the rewriter's
// PatternMatcher, but a register may hold a whole class. An e-node of that class is chosen only when an instruction
// needs one, to test its type or to load a field. A capture needs none, and a repeated capture compares class ids.
//
// Two stacks drive the search. `choices_` has the choice points that still have candidates. `trail_` has the captures,
// guards and chosen e-nodes of the current attempt, which backtracking undoes. Here the pattern `?a * 1` runs on class
// 2 of the graph 0: {x}, 1: {1}, 2: {Mul(0, 1), Mul(1, 0)}:
//
//     Step                         What happens
//     Test that r0 is a Mul        Mul(0, 1) is chosen. A choice point remembers that Mul(1, 0) is left.
//     Load the left operand        r1 is class 0, and ?a captures it. No e-node is chosen.
//     Load and test the right one  r2 is class 1. Its e-node `1` is chosen, and passes.
//     Accept                       The match is reported, and the search backtracks to look for more.
//     Test that r0 is a Mul        Mul(1, 0) is chosen, and the choice point is used up.
//     Load the left operand        ?a captures class 1.
//     Load and test the right one  r2 is class 0, which has no number. No choice point is left, so the search ends.
//
// Terms are built only when they are needed, as for a guard or a rule that is a function (see Read). Such a term has
// the chosen e-nodes at its top, and one term of each class below them.
//
// A search can be limited to new matches: those that choose at least one member whose stamp is later than `since`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/joins.hpp>
#include <reflir/impl/egraph/state.hpp>
#include <reflir/impl/egraph/view.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/matcher.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::egraph {

/// The matcher reads the classes from Members, so the graph may grow and merge classes during a search.
class Matcher {
 public:
  Matcher(State& state, View& view)
      : graph_(state.graph), members_(state.members), smallest_(state.smallest), view_(view) {}

  /// Set this if Smallest is up to date, and the user's code then sees the smallest term of a class. Otherwise it sees
  /// a leaf of the class, or else its oldest term.
  bool shows_smallest = false;
  /// Frontier::Roots::reached, or null. An e-node that is not marked there is tried at the root only if it is new.
  const std::uint32_t* reached = nullptr;

  /// Holds a plain value, a class, or a list or map that has operands in it. For a class, `chosen` is null until the
  /// pattern looks into the class, and is then each of its members in turn.
  struct Register {
    enum Kind : std::uint8_t { kValue, kClass, kList };
    Kind kind = kValue;
    Id root = kNone;
    const Members::Member* chosen = nullptr;
    const Part* part = nullptr;  ///< The part that was loaded, of the e-node chosen in the register `owner`.
    std::uint32_t owner = 0;
    Any value{};  ///< For kClass and kList, this caches what Read built when `clock_` was `read_at`.
    std::uint64_t read_at = 0;
  };

  /// Calls `accept()` for each match at the class `root` that has an e-node with a stamp after `since`, and `tick()`
  /// each time that it backtracks. Returns false as soon as either returns false. With `chooses_root`, an e-node is
  /// chosen for the root even if the pattern does not look into it.
  template <class Accept, class Tick>
  bool Run(Query& query, Id root, std::uint32_t since, bool chooses_root, const Accept& accept, const Tick& tick) {
    const Program& program = (query_ = &query)->program;
    others_.clear();
    since_ = since;
    if (registers_.size() < program.registers) registers_.resize(program.registers);
    choices_.PopTo(0);
    Undo(0);
    registers_[0].kind = Register::kClass;
    registers_[0].root = root;
    for (Query::Step* step = query.code.data();;) {
      bool holds = true;
      if (step->op < Instruction::kChoice) {
        holds = Do(*step);
        ++step;
      } else if (step->op == Instruction::kChoice) {
        choices_.Emplace(&query.code[step->operand], trail_.size(), kNone, 0U, 0U, nullptr, Choice::kMembers);
        ++step;
      } else if (step->op == Instruction::kJump) {
        step = &query.code[step->operand];
      } else {
        if (chooses_root) Choose(*step, 0, nullptr);
        if ((since == 0 || registers_[0].chosen == nullptr || HasNewNode()) && (!program.has_guards || GuardsHold()) &&
            !accept())
          return false;
        holds = false;
      }
      if (holds) continue;
      view_.Clear();
      if (!tick()) return false;
      if (step = Backtrack(); step == nullptr) return true;
    }
  }

  /// The e-node at the root of the current match, or its class if none was chosen.
  [[nodiscard]] Id node() const {
    return registers_[0].chosen != nullptr ? registers_[0].chosen->id : registers_[0].root;
  }

  /// Whether one of the chosen e-nodes is a binder.
  [[nodiscard]] bool HasEnteredBinder() const {
    return AnyOf(trail_,
                 [&](const Step& step) { return step.binds == nullptr && OperatorOf(registers_[step.chooses]).binds; });
  }

  /// Returns the class that a capture holds, or kNone if it holds anything else.
  [[nodiscard]] REFLIR_INLINE Id ClassOf(const PatternNode& capture) const { return ClassIn(Find(capture)); }

  /// A faster ClassOf for a complete match. `held` starts as kNone and caches the capture's register, which is the same
  /// in each match unless the pattern has alternatives.
  [[nodiscard]] REFLIR_INLINE Id ClassOf(const PatternNode& capture, std::uint32_t& held) const {
    if (held == kNone || query_->has_choices) held = Find(capture);
    return ClassIn(held);
  }

  [[nodiscard]] REFLIR_INLINE Id ClassIn(std::uint32_t held) const {
    return held != kNone && registers_[held].kind == Register::kClass ? registers_[held].root : kNone;
  }

  /// Returns the current match as terms. Each term has the chosen e-nodes, and below them one term of each class.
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
  /// An entry of the trail. If `binds` is set, it is a capture or a guard that has been passed. Otherwise `chooses` is
  /// a register in which an e-node has been chosen.
  struct Step {
    const Instruction* binds;
    std::uint32_t chooses;
  };
  /// A choice point. Backtracking cuts the trail back to the size `trail`, puts the next candidate from `at` to `end`
  /// in the register `index`, and resumes at `step`. For an alternative of the pattern, `index` is kNone.
  struct Choice {
    /// What `at` and `end` count: indices into Members::all, Joins::entries or `others_`, or else class ids.
    enum Kind : std::uint8_t { kMembers, kJoined, kOthers, kAllClasses };
    Query::Step* step;
    std::size_t trail;
    std::uint32_t index;
    std::uint32_t at;
    std::uint32_t end;
    const TypeInfo* type;
    Kind kind;
    std::uint32_t since = 0;    ///< Only members with a later stamp are tried, but see `reached`.
    std::uint32_t run_end = 0;  ///< The members before this index are known to be of `type`.
  };

  [[nodiscard]] REFLIR_INLINE bool HasNewNode() const { return first_new_ < trail_.size(); }

  [[nodiscard]] const InternedOperator& OperatorOf(const Register& reg) const {
    return *graph_.operators[reg.chosen->op_id];
  }

  /// Runs one load or test, and returns whether it holds.
  REFLIR_INLINE bool Do(Query::Step& step) {
    Register& to = registers_[step.to];
    switch (step.op) {
      case Instruction::kChild:
      case Instruction::kNumber:
      case Instruction::kField: LoadField(step); return true;
      case Instruction::kChildOfType:
        if (to.chosen == nullptr) LoadField(step);
        return HasType(step);
      case Instruction::kType: return HasType(step);
      case Instruction::kOwner: step.CheckOwner(TypeAt(step, step.to)); return true;
      case Instruction::kInteger: return to.value.bits() == step.operand;
      case Instruction::kRebind:
        if (const std::uint32_t held = Find(*step.node); held != kNone) {
          if (to.kind == Register::kClass && registers_[held].kind == to.kind) return to.root == registers_[held].root;
          return AreEqual(step, held, step.to);
        }
        [[fallthrough]];
      case Instruction::kBind:
        if (to.kind == Register::kValue && !to.value.defined()) return false;
        [[fallthrough]];
      case Instruction::kGuard: trail_.Emplace(&step, 0U); return true;
      default: return DoOther(step);
    }
  }

  /// Compares the two registers of a repeated capture as terms, when they are not both classes. For example, one may be
  /// a class and the other the variable that a binder defines.
  REFLIR_NOINLINE bool AreEqual(Query::Step& step, std::uint32_t a, std::uint32_t b) {
    for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
      if (registers_[one].kind != Register::kClass) continue;
      const Object* node = registers_[other].kind == Register::kValue ? ChildOf(registers_[other].value) : nullptr;
      if (node == nullptr || !Choose(step, one, &node->GetTypeInfo())) return false;
    }
    const Any first = Read(a);
    return StructuralEqual(first, Read(b));
  }

  /// Runs the rarer instructions: Elsewhere, list patterns, and the checks and computed parts that need a term.
  REFLIR_NOINLINE bool DoOther(Query::Step& step) {
    const PatternNode& node = *step.node;
    const std::uint32_t index = step.op == Instruction::kCheck ? step.to : step.from;
    const Register& reg = registers_[index];
    if (node.is_elsewhere) return LookElsewhere(step);
    if (node.kind == PatternNode::kItems && reg.kind == Register::kList) return DoList(step, reg);
    const bool needs_plain = node.kind == PatternNode::kLiteral && ChildOf(node.literal) == nullptr;
    if (reg.kind == Register::kClass && (needs_plain || node.kind == PatternNode::kItems)) return false;
    Choose(step, index, nullptr);
    const Any value = Read(index);
    if (step.op == Instruction::kCheck) return Passes(node, value, {none_, nullptr});
    if (step.op == Instruction::kCompute) {
      Set(step.to, node.function(value, {none_, nullptr}));
      return true;
    }
    const ArrayItems& items = ItemsOf(value.object());
    Set(step.to, step.operand < items.size() ? items[step.operand] : Any());
    return true;
  }

  /// Loads an item of a list register, or checks that the list has only nulls after the items of the pattern.
  bool DoList(Query::Step& step, const Register& list) {
    const bool is_check = step.op == Instruction::kCheck;
    if (list.part->kind != Part::kList) return false;
    const Part* item = list.part->ItemAt(is_check ? step.node->parts.size() : step.operand);
    if (!is_check) {
      item != nullptr ? Load(step.to, list.owner, *item) : Set(step.to, {});
      return true;
    }
    return item == nullptr || std::all_of(item, list.part->next(), [](const Part& part) {
             return part.kind == Part::kValue && !part.value.defined();
           });
  }

  /// Runs Elsewhere, which tries every class of the graph. If its pattern repeats a capture that already holds a class,
  /// only the classes at the right height above that one are tried.
  bool LookElsewhere(Query::Step& step) {
    Choice choice{&step + 1, trail_.size(), step.to, 0, members_.size(), nullptr, Choice::kAllClasses};
    for (const Query::Join& join : query_->JoinsAfter(step)) {
      const Id root = ClassOf(*join.capture);
      if (root == kNone) continue;
      const Choice* outer = FindLast(choices_, [](const Choice& one) { return one.kind == Choice::kOthers; });
      others_.PopTo(outer != nullptr ? outer->end : 0);
      choice.at = static_cast<std::uint32_t>(others_.size());
      joins_.AddUsers(root, join.levels, others_);
      choice.end = static_cast<std::uint32_t>(others_.size());
      choice.kind = Choice::kOthers;
      break;
    }
    choices_.push_back(choice);
    return TakeNext();
  }

  /// Tests the type of a register. No e-node is chosen if all members of the class are sure to pass.
  REFLIR_INLINE bool HasType(Query::Step& step) {
    const Register& reg = registers_[step.to];
    const TypeInfo& type = *step.node->type;
    if (reg.kind == Register::kClass && reg.chosen == nullptr) {
      if (!step.node->is_exact && graph_.CommonTypeOf(reg.root).IsSubtypeOf(type)) return true;
      if (!Choose(step, step.to, &type)) return false;
    }
    if (reg.chosen != nullptr) return step.Admits(*OperatorOf(reg).type);
    const Any value = Read(step.to);
    return value.object() != nullptr && step.Admits(value.object()->GetTypeInfo());
  }

  /// Returns the type of the node in a register. For a class, an e-node is chosen first.
  REFLIR_NOINLINE const TypeInfo& TypeAt(Query::Step& step, std::uint32_t index) {
    Choose(step, index, nullptr);
    const Register& reg = registers_[index];
    return reg.chosen != nullptr ? *OperatorOf(reg).type : Read(index).object()->GetTypeInfo();
  }

  REFLIR_INLINE void LoadField(Query::Step& step) {
    Choose(step, step.from, nullptr);
    const Register& from = registers_[step.from];
    if (from.chosen != nullptr && Exchange(step.op_id, from.chosen->op_id) != from.chosen->op_id)
      step.part = OperatorOf(from).PartAt(step.offset);
    if (from.chosen != nullptr && step.part != nullptr) {
      Load(step.to, step.from, *step.part);
    } else {
      ReadField(step);
    }
  }

  /// Loads a field from a term, when no operator has a part for it. That is an ignored field, or a field of an opaque
  /// node such as a variable, or of a node that is in no class.
  REFLIR_NOINLINE void ReadField(Query::Step& step) {
    const Any node = Read(step.from);
    const void* field = reinterpret_cast<const char*>(node.object()) + step.offset;
    const bool is_child = step.op <= Instruction::kChildOfType;
    Set(step.to, is_child ? Any(*static_cast<const ObjectRef*>(field)) : step.node->field->Read(node.object()));
  }

  REFLIR_INLINE void Load(std::uint32_t index, std::uint32_t owner, const Part& part) {
    if (part.kind == Part::kValue) return Set(index, part.value);
    Register& to = registers_[index];
    to.kind = part.kind == Part::kOperand ? Register::kClass : Register::kList;
    to.root =
        part.kind == Part::kOperand ? members_.operands[registers_[owner].chosen->first_slot + part.operand] : kNone;
    to.part = &part;
    to.owner = owner;
    to.read_at = 0;
  }

  void Set(std::uint32_t index, Any value) {
    registers_[index].kind = Register::kValue;
    registers_[index].value = std::move(value);
  }

  /// If the register holds a class and no e-node is chosen yet, chooses the first member of `type`, or of any type if
  /// that is null. The other members are tried later, by resuming at `step`. Returns false if there is no such member.
  REFLIR_INLINE bool Choose(Query::Step& step, std::uint32_t index, const TypeInfo* type) {
    const Register& reg = registers_[index];
    if (reg.kind != Register::kClass || reg.chosen != nullptr) return true;
    Choice& choice = choices_.Emplace(&step, trail_.size(), index, members_.begin(reg.root), members_.end(reg.root),
                                      type, Choice::kMembers);
    if (choice.end - choice.at >= Joins::kLeastIndexed && index != 0 && step.op <= Instruction::kType &&
        type != nullptr)
      Narrow(choice);
    if (index == 0 && reached != nullptr) choice.since = since_;
    // The last choice must be new if no earlier one was. This shortcut is off in a graph with binders, since AreEqual
    // may choose later still, for a binder's variable that the pattern repeats.
    if (step.is_last_choice && since_ != 0 && index == step.to && graph_.binders.empty() && !HasNewNode())
      choice.since = since_;
    return TakeNext();
  }

  /// Replaces the candidates of a choice point by a range of a join index, if a repeated capture allows that.
  REFLIR_INLINE void Narrow(Choice& choice) {
    for (const Query::Join& join : query_->JoinsAfter(*choice.step)) {
      const Id operand = join.levels == 1 ? ClassOf(*join.capture) : kNone;
      std::pair<std::uint32_t, std::uint32_t> range;
      if (operand == kNone || !joins_.Narrow(*choice.step, registers_[choice.index].root, join, operand, range))
        continue;
      choice = {choice.step, choice.trail, choice.index, range.first, range.second, nullptr, Choice::kJoined};
      return;
    }
  }

  /// Puts the next candidate of the latest choice point in its register, or returns false if there is none. The choice
  /// point is popped once it has no more candidates.
  REFLIR_INLINE bool TakeNext() {
    Choice& choice = choices_.back();
    if (choice.kind >= Choice::kOthers) return TakeNextClass(choice);
    const Members::Member* next = nullptr;
    while (choice.at != choice.end && next == nullptr) {
      next = &members_.all[choice.kind == Choice::kJoined ? joins_.entries[choice.at].second : choice.at];
      if (choice.at >= choice.run_end && choice.type != nullptr) {
        choice.run_end = next->run_end;
        if (!graph_.operators[next->op_id]->type->IsSubtypeOf(*choice.type)) {
          choice.at = next->run_end - 1;
          next = nullptr;
        }
      }
      ++choice.at;
      if (next == nullptr || next->stamp > choice.since) continue;
      if (choice.index != 0 || reached == nullptr || reached[next->id] != members_.epoch) next = nullptr;
    }
    const bool has_one = next != nullptr;
    if (has_one) {
      registers_[choice.index].chosen = next;
      if (next->stamp > since_ && !HasNewNode()) first_new_ = trail_.size();
      trail_.Emplace(nullptr, choice.index);
      ++clock_;
    }
    if (choice.at == choice.end) choices_.Drop(1);
    return has_one;
  }

  REFLIR_NOINLINE bool TakeNextClass(Choice& choice) {
    while (choice.at != choice.end) {
      const Id root = choice.kind == Choice::kOthers ? others_[choice.at++] : choice.at++;
      if (members_.Of(root).empty() || graph_.nodes[root].is_impure) continue;
      registers_[choice.index] = {.kind = Register::kClass, .root = root, .owner = kNone};
      ++clock_;
      return true;
    }
    choices_.Drop(1);
    return false;
  }

  /// Takes the next candidate of the latest choice point that has one. Returns the step to resume at, or null.
  REFLIR_INLINE Query::Step* Backtrack() {
    while (!choices_.empty()) {
      Query::Step* step = choices_.back().step;
      Undo(choices_.back().trail);
      if (choices_.back().index == kNone) {
        choices_.Drop(1);
        return step;
      }
      if (TakeNext()) return step;
    }
    return nullptr;
  }

  /// Cuts the trail back to this size, and clears the e-nodes that were chosen since.
  REFLIR_INLINE void Undo(std::size_t size) {
    if (first_new_ >= size) first_new_ = SIZE_MAX;
    for (; trail_.size() > size; trail_.Drop(1)) {
      if (trail_.back().binds == nullptr) registers_[trail_.back().chooses].chosen = nullptr;
    }
    ++clock_;
  }

  /// Returns the register that a capture holds, or kNone.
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

  ObjectRef TermOfClass(Id root) {
    if (shows_smallest) return smallest_.TermOfClass(root);
    for (std::uint32_t at = members_.begin(root); at != members_.end(root); at = members_.all[at].run_end) {
      if (graph_.nodes[members_.all[at].id].arity == 0) return graph_.Term(members_.all[at].id);
    }
    return graph_.Term(root);
  }

  /// Returns a term for one operand of the e-node that is chosen in the register `owner`.
  ObjectRef OperandOf(std::uint32_t owner, std::uint32_t operand) {
    for (const Step& step : trail_) {
      const Register& reg = registers_[step.chooses];
      if (step.chooses != 0 && reg.owner == owner && reg.part->operand == operand) {
        return Read(step.chooses).cast<ObjectRef>();
      }
    }
    const Id root = members_.operands[registers_[owner].chosen->first_slot + operand];
    return view_.Show(TermOfClass(root), root);
  }

  ObjectRef TermOfChosen(std::uint32_t index) {
    const Id id = registers_[index].chosen->id;
    LeanVector<ObjectRef> operands;
    bool is_as_given = graph_.origins[id].is_exact;
    for (std::uint32_t i = 0; i < graph_.nodes[id].arity; ++i) {
      operands.push_back(OperandOf(index, i));
      is_as_given = is_as_given && operands.back().same_as(graph_.Term(graph_.GivenTo(id)[i]));
    }
    return is_as_given ? graph_.Term(id) : graph_.With(id, operands);
  }

  /// Returns the content of a register as a value or a term. The recursion is no deeper than the pattern.
  REFLIR_NOINLINE Any Read(std::uint32_t index) {
    Register& reg = registers_[index];
    if (reg.kind == Register::kValue || reg.read_at == clock_) return reg.value;
    if (reg.kind == Register::kList) {
      reg.value = Operator::ValueOf(*reg.part, [&](std::uint32_t i) { return OperandOf(reg.owner, i); });
    } else {
      reg.value = view_.Show(reg.chosen != nullptr ? TermOfChosen(index) : TermOfClass(reg.root), reg.root);
    }
    reg.read_at = clock_;
    return reg.value;
  }

  Terms& graph_;
  const Members& members_;
  Smallest& smallest_;
  View& view_;
  Joins joins_{graph_, members_};
  Query* query_ = nullptr;
  std::uint32_t since_ = 0;
  std::size_t first_new_ = SIZE_MAX;  ///< The index in the trail of the first e-node that is newer than `since_`.
  Stack<Id> others_;                  ///< The candidate classes of the choice points for Elsewhere.
  LeanVector<Register> registers_;
  Stack<Step> trail_;
  Stack<Choice> choices_;
  std::uint64_t clock_ = 0;  ///< Advances whenever a choice is made or undone, which invalidates the cached terms.
  std::uint64_t published_at_ = 0;
  Matched matched_;
  Matched none_;
};

/// Calls `accept(class, matcher)` for each match of the pattern at the class of `only`, or at all classes if that is
/// kNone. Returns false as soon as `accept` does.
template <class Accept>
bool SearchFor(State& state, const PatternNode& pattern, Id only, const Accept& accept) {
  Query query(pattern);
  Registry::Get().Sync();
  state.Rebuild(true);
  state.UpdateFacts();
  state.members.Update(state.graph);
  View view(state, state.graph);
  Matcher matcher(state, view);
  matcher.shows_smallest = true;
  std::size_t steps = 0;
  const auto tick = [&] {
    if (++steps % 4096 == 0) CheckInterrupt();
    return true;
  };
  const Id first = only != kNone ? state.graph.Find(only) : 0;
  for (Id root = first; root < (only != kNone ? first + 1 : state.members.size()); ++root) {
    if (state.members.Of(root).empty() || state.graph.nodes[root].is_impure) continue;
    if (!matcher.Run(
            query, root, 0, query.program.has_guards, [&] { return accept(root, matcher); }, tick))
      return false;
  }
  return true;
}

}  // namespace reflir::detail::egraph
