// A backtracking machine that runs a pattern's program on a node. program.hpp describes the programs.
//
// The state is an array of registers, a trail of the captures and guards that have been passed, and a stack of choice
// points. When a test fails, the machine pops a choice point, cuts the trail back to its length at that point, and
// resumes at the next alternative. For `Commutative<Add>(x, Of<Int>(0))` on `0 + y`:
//
//     Step                                   Trail    Choice points
//     The root is an Add.
//     kChoice                                         one
//     Load a, and bind x to 0.               x        one
//     Load b. It is not an Int: backtrack.
//     Load b, and bind x to y.               x
//     Load a. It is an Int, and it is 0.     x
//     kAccept: run guards, then `accept`.    x
//
// If a guard or `accept` returns false, that is a failure like any other, and the machine looks for another way to
// match.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/literals.hpp>
#include <reflir/impl/rules/program.hpp>
#include <reflir/impl/structure/use_counts.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Runs the test of an Instruction::kCheck. The caller handles kSingleUse itself.
inline bool Passes(const PatternNode& node, const Any& value, const MatchContext& context) {
  switch (node.kind) {
    case PatternNode::kHolds: return node.holds(value);
    case PatternNode::kLiteral: return EqualsLiteral(value, node.literal);
    case PatternNode::kTest: return node.function(value, context).bits() != 0;
    case PatternNode::kItems: {
      if (value.as<ArrayNode>() == nullptr) return false;
      const LeanSpan<const Any> items = ItemsOf(value.object());
      return !AnyOf(items.From(Min(node.parts.size(), items.size())), [](const Any& item) { return item.defined(); });
    }
    default: return false;
  }
}

/// An engine's own implementation of StructuralEqual, for two nodes of one type. See term_equality.hpp.
struct TermEquality {
  bool (*compare)(TermEquality& self, const Object* a, const Object* b);
};

/// Lets a pattern look through variables, in a language such as SSA whose operands are the names of results.
struct Names {
  /// Returns the expression that a variable stands for, or null.
  Callback<const Object*(const Object*)> meaning_of;
  /// Whether a variable has one use. Given an expression, it asks that of the variable that stands for it.
  Callback<bool(const Object*)> is_single;
};

/// One matcher can be reused for many matches, one at a time.
class PatternMatcher {
 public:
  /// The counts for SingleUse. A pattern that counts uses needs either these or `names`.
  UseCounts* uses = nullptr;
  /// If set, it compares the terms of a repeated capture. That helps an engine that sees the same terms many times.
  TermEquality* equality = nullptr;
  /// If set, a variable that fails a test of its type is replaced by the expression that it stands for.
  const Names* names = nullptr;
  /// Set when a match has failed because a node had other users. A later rewrite may remove those.
  bool blocked = false;

  /// Calls `accept()` for each way to match, until it returns true. The captures then stay available until Clear.
  /// `on_failure(instruction, value, steps)` is called for each test that fails, with the number of steps on its path.
  template <class Accept, class OnFailure = std::nullptr_t>
  REFLIR_INLINE bool Run(const Program& program, const ObjectRef& node, Accept accept, OnFailure on_failure = nullptr) {
    registers_.MakeRoom(program.registers);
    Register* const registers = registers_.begin();
    registers[0] = Register::Of(node.get());
    std::uint32_t steps = 0;
    for (const Instruction* next = program.code.data();;) {
      const Instruction* step = next++;
      bool holds = true;
      if (step->op < Instruction::kChoice) {
        holds = Do(*step, registers[step->from], registers[step->to]);
        ++steps;
      } else if (step->op == Instruction::kAccept) {
        Publish(node);
        const Instruction* guard = program.has_guards ? FailingGuard() : nullptr;
        if (guard == nullptr && accept()) return true;
        Withdraw();
        step = guard != nullptr ? guard : step;
        holds = false;
      } else if (step->op == Instruction::kChoice) {
        choices_.Emplace(&program.code[step->operand], static_cast<std::uint32_t>(trail_.size()), steps);
      } else {
        next = &program.code[step->operand];
      }
      if (holds) continue;
      if constexpr (!std::is_null_pointer_v<OnFailure>) on_failure(*step, registers[step->to].Shared(), steps);
      if (choices_.empty()) {
        Reset();
        return false;
      }
      next = choices_.back().next;
      steps = choices_.back().steps;
      trail_.PopTo(choices_.back().trail);
      choices_.Drop(1);
    }
  }

  [[nodiscard]] const Matched& matched() const { return matched_; }
  [[nodiscard]] const Stack<Captured>& captures() const { return matched_.captures_; }

  /// Returns what a capture holds at this point of a match, or null.
  [[nodiscard]] Any Held(const PatternNode& capture) const {
    const Register* held = Find(capture);
    return held != nullptr ? held->Shared() : Any();
  }

  /// Returns the nodes that the pattern has spelt out, as opposed to only captured or skipped. Call it while `accept`
  /// runs. A node is named if the pattern has it as a literal. It is also named if the pattern tests for its own type,
  /// and either reads one of its fields or does not capture it.
  [[nodiscard]] LeanVector<const Object*> NamedNodes(const Program& program) const {
    enum Mark : std::uint8_t { kGiven = 1, kTyped = 2, kOpened = 4, kCaptured = 8 };
    LeanVector<unsigned> marks(program.registers);
    // Retrace the path that has matched. A kChoice took its first alternative if its choice point is still there.
    const Choice* taken = choices_.begin();
    for (const Instruction* step = program.code.data(); step->op != Instruction::kAccept;) {
      const Instruction* next = step + 1;
      if (step->op == Instruction::kChoice && taken != choices_.end() && taken->next == &program.code[step->operand]) {
        ++taken;
      } else if (step->op >= Instruction::kChoice) {
        next = &program.code[step->operand];
      }
      if (step->op <= Instruction::kField) marks[step->from] |= kOpened;
      if (step->op == Instruction::kBind || step->op == Instruction::kRebind) marks[step->to] |= kCaptured;
      if (step->op == Instruction::kCheck && step->node->kind == PatternNode::kLiteral) marks[step->to] |= kGiven;
      if (step->op == Instruction::kType || step->op == Instruction::kChildOfType) {
        // A test for a base with effects counts too, but not for the base of a whole language, which fits any node.
        const TypeInfo& asked = *step->node->type;
        const bool is_own = asked.depth == registers_[step->to].object()->GetTypeInfo().depth;
        if (is_own || (asked.effects != nullptr && asked.depth > 1)) marks[step->to] |= kTyped;
      }
      step = next;
    }
    LeanVector<const Object*> named;
    for (std::size_t i = 0; i < marks.size(); ++i) {
      const bool is_spelt = (marks[i] & kTyped) != 0 && (marks[i] & (kOpened | kCaptured)) != kCaptured;
      if ((is_spelt || (marks[i] & kGiven) != 0) && registers_[i].kind == Any::Kind::kObject) {
        named.push_back(registers_[i].object());
      }
    }
    return named;
  }

  REFLIR_INLINE void Clear() {
    Withdraw();
    Reset();
  }

 private:
  /// The contents of an Any, without a reference count.
  struct Register {
    std::uint64_t bits;
    Any::Kind kind;

    static Register Of(const Object* node) {
      return {reinterpret_cast<std::uintptr_t>(node), node != nullptr ? Any::Kind::kObject : Any::Kind::kNull};
    }
    /// The register must hold an object.
    [[nodiscard]] const Object* object() const {
      return reinterpret_cast<const Object*>(static_cast<std::uintptr_t>(bits));  // NOLINT(performance-no-int-to-ptr)
    }
    [[nodiscard]] REFLIR_INLINE Any Shared() const {
      if (kind == Any::Kind::kObject) Lifetime::Retain(object());
      return {Adopt{}, kind, bits};
    }
  };
  /// A choice point: where to resume, and the length of the trail and the number of steps to go back to.
  struct Choice {
    const Instruction* next;
    std::uint32_t trail;
    std::uint32_t steps;
  };

  REFLIR_INLINE bool Do(const Instruction& step, const Register& from, Register& to) {
    const auto field = [&] { return reinterpret_cast<const char*>(from.object()) + step.offset; };
    const auto has_type = [&](const Object* node) { return step.Admits(node->GetTypeInfo()); };
    switch (step.op) {
      case Instruction::kChild: to = Register::Of(reinterpret_cast<const ObjectRef*>(field())->get()); return true;
      case Instruction::kChildOfType: {
        const Object* child = reinterpret_cast<const ObjectRef*>(field())->get();
        to = Register::Of(child);
        return child != nullptr && (has_type(child) || (names != nullptr && SeeThrough(step, to)));
      }
      case Instruction::kNumber: to = {ReadAs<std::uint64_t>(field()), static_cast<Any::Kind>(step.depth)}; return true;
      case Instruction::kType:
        return to.kind == Any::Kind::kObject && (has_type(to.object()) || (names != nullptr && SeeThrough(step, to)));
      case Instruction::kOwner: step.CheckOwner(to.object()->GetTypeInfo()); return true;
      case Instruction::kInteger: return to.bits == step.operand;
      case Instruction::kBind: return Bind(step, to);
      case Instruction::kRebind: {
        const Register* held = Find(*step.node);
        if (held == nullptr) return Bind(step, to);
        if (held->kind != to.kind) return false;
        return held->bits == to.bits || IsRepeat(*step.node, *held, to);
      }
      case Instruction::kGuard: trail_.push_back(&step); return true;
      default: return DoOther(step, from, to);
    }
  }

  /// Replaces a variable in the register by its expression, if that has the type which `step` asks for.
  REFLIR_NOINLINE bool SeeThrough(const Instruction& step, Register& value) const {
    const Object* meaning = names->meaning_of(value.object());
    if (meaning == nullptr || !step.Admits(meaning->GetTypeInfo())) return false;
    value = Register::Of(meaning);
    return true;
  }

  REFLIR_INLINE bool Bind(const Instruction& step, const Register& value) {
    if (value.kind == Any::Kind::kNull) return false;
    trail_.push_back(&step);
    return true;
  }

  [[nodiscard]] REFLIR_INLINE const Register* Find(const PatternNode& capture) const {
    for (const Instruction* step : trail_) {
      if (step->node == &capture) return &registers_[step->to];
    }
    return nullptr;
  }

  /// Copies the captures into `matched_`. Only now are references counted, so a failed match does not pay for that.
  REFLIR_INLINE void Publish(const ObjectRef& node) {
    matched_.root_ = node;
    for (const Instruction* step : trail_) {
      if (step->op != Instruction::kGuard)
        matched_.captures_.push_back({step->node, step->operand, registers_[step->to].Shared()});
    }
  }

  REFLIR_INLINE void Withdraw() {
    matched_.captures_.PopTo(0);
    matched_.root_ = nullptr;
  }

  REFLIR_INLINE void Reset() {
    trail_.PopTo(0);
    choices_.PopTo(0);
    made_.PopTo(0);
  }

  REFLIR_NOINLINE bool DoOther(const Instruction& step, const Register& from, Register& to) {
    const PatternNode& node = *step.node;
    switch (step.op) {
      case Instruction::kField: return Hold(node.field->Read(from.object()), to);
      case Instruction::kCompute: return Hold(node.function(from.Shared(), {matched_, uses}), to);
      case Instruction::kItem: {
        const ArrayItems& items = ItemsOf(from.object());
        to = step.operand < items.size() ? Register{items[step.operand].bits(), items[step.operand].kind()}
                                         : Register::Of(nullptr);
        return true;
      }
      default: return Check(node, to.Shared());
    }
  }

  bool Hold(Any value, Register& to) {
    to = {value.bits(), value.kind()};
    if (value.object() != nullptr) made_.push_back(std::move(value));
    return true;
  }

  /// Whether the second value of a repeated capture equals the first. Both have the same kind, but different bits.
  [[nodiscard]] bool IsRepeat(const PatternNode& capture, const Register& held, const Register& value) const {
    if (value.kind != Any::Kind::kObject) return held.Shared() == value.Shared();
    const auto means = [&](const Register& a, const Register& b) {
      return names->meaning_of(a.object()) == b.object();
    };
    if (names != nullptr && (means(held, value) || means(value, held))) return true;
    const TypeInfo& type = value.object()->GetTypeInfo();
    if (type.hash() != held.object()->GetTypeInfo().hash() || type.kind >= NodeKind::kVariable) return false;
    if (!capture.equal_terms && IsNode(value.object())) return false;
    return equality != nullptr ? equality->compare(*equality, held.object(), value.object())
                               : EqualNodes(held.object(), value.object());
  }

  bool Check(const PatternNode& node, const Any& value) {
    if (node.kind != PatternNode::kSingleUse) return Passes(node, value, {matched_, uses});
    if (value.object() != nullptr &&
        (names != nullptr ? names->is_single(value.object()) : uses->IsSingle(value.object())))
      return true;
    blocked = true;
    return false;
  }

  REFLIR_NOINLINE const Instruction* FailingGuard() {
    for (const Instruction* step : trail_) {
      if (step->op == Instruction::kGuard && step->node->function({}, {matched_, uses}).bits() == 0) return step;
    }
    return nullptr;
  }

  Matched matched_;
  Stack<Register> registers_;        ///< Only its capacity is used. Its size stays 0.
  Stack<const Instruction*> trail_;  ///< The captures and guards that have been passed.
  Stack<Choice> choices_;
  Stack<Any> made_;  ///< Owns the objects that a register holds and the graph may not.
};

/// A matcher for one match outside a rewriter. It counts uses in `graph`, or in `node` if that is null.
class StandaloneMatcher : public PatternMatcher {
 public:
  StandaloneMatcher(const PatternNode& pattern, const ObjectRef& node, const ObjectRef& graph) {
    if (pattern.counts_uses) counts_.Add((graph.defined() ? graph : node).get());
    uses = &counts_;
  }

 private:
  UseCounts counts_;
};

}  // namespace reflir::detail
