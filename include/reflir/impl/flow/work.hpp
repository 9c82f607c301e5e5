// The base of the stock passes: a Body that has been verified, with its Cfg and the hooks of the user's InstructionSet.
//
// Each pass makes one Work from a function, edits it, and calls Finish. See body.hpp for the tables.
#pragma once

#include <optional>
#include <reflir/flow/instruction_set.hpp>
#include <reflir/impl/flow/require.hpp>

namespace reflir::detail::flow {

class Work : public Body {
 public:
  /// Reads the function, checks its jumps, and erases its unreachable blocks. With `needs_ssa`, it also throws a
  /// DiagnosticError unless the function is in SSA form.
  Work(const ObjectRef& function, const Hooks& hooks, bool needs_ssa) : Body(function), hooks(hooks) {
    RequireJumps(*this);
    RefuseHiddenUses();
    RemoveUnreached();
    if (needs_ssa) {
      Require(*this, [&](Checks& checks) {
        checks.Assignments();
        checks.Dominance(cfg(), true);
      });
    }
  }

  /// Returns the Cfg, which is built on first use. After changing an edge, call ForgetEdges to get a new one.
  const Cfg& cfg() { return cfg_ ? *cfg_ : cfg_.emplace(*this); }
  void ForgetEdges() { cfg_.reset(); }

  void RemoveUnreached() {
    const Cfg& graph = cfg();
    for (const Id block : IdsOf(blocks)) {
      if (!graph.tree.Has(block) && blocks[block].region != kNone) EraseBlock(block);
    }
  }

  /// Returns the hook, or throws a TypeError if the InstructionSet does not have it.
  template <class Hook>
  static const Hook& Needed(const Hook& hook, const char* name) {
    if (!hook) throw TypeError("it needs the function `", name, "` of the InstructionSet");
    return hook;
  }

  [[nodiscard]] ObjectRef VariableOf(Id value) const { return Share(values[value].node); }

  /// Calls a hook with the current node of an instruction.
  template <class Hook, class... Rest>
  auto Ask(const Hook& hook, Id id, const Rest&... rest) {
    return hook(Borrowed<>(NodeOf(id)).handle, rest...);
  }

  /// Inserts the instruction `made`, which the hook of this name returned. Throws a TypeError unless it has exactly one
  /// result and no successor. If `result` is not null, the result must be that variable.
  Id InsertDefinition(const char* hook, const ObjectRef& made, const Object* result, Id block, Id before) {
    const Id id = made.defined() ? Insert(made, block, before) : kNone;
    if (id == kNone || ResultsOf(id).size() != 1 || !instructions[id].edges.empty() ||
        (result != nullptr && values[ResultsOf(id)[0]].node != result)) {
      throw TypeError("the function `", hook, "` of the InstructionSet must give an instruction with one result",
                      result != nullptr ? ", the one that it is given" : "");
    }
    return id;
  }

  /// Returns the field with the expression that the instruction's result `stands_for`, or null if it has none.
  static const FieldInfo* MeaningField(const Object* instruction) {
    const FieldTable& table = FieldsOf(instruction->GetTypeInfo());
    const FieldInfo* result =
        FindIf(table.links(), [](const FieldInfo& field) { return !field.options.stands_for.empty(); });
    return result != nullptr ? &table[result->partner] : nullptr;
  }

  /// Returns the expression that the instruction's only result stands for, or null. It is also null if the
  /// instruction's own node is impure, but the expression may still have effects.
  const Object* ExpressionOf(Id id) {
    if (instructions[id].results.count != 1 || !IsComputation(id) || !instructions[id].is_plain()) return nullptr;
    const FieldInfo* field = MeaningField(instructions[id].node);
    return field != nullptr && !IsImpure(instructions[id].node) ? ChildOf(field->Read(NodeOf(id))) : nullptr;
  }

  /// Appends an unconditional jump to `block`, made by the hook `jump`.
  void AddJump(Id block, Id target, LeanSpan<const Id> arguments) {
    const ObjectRef made = Needed(hooks.jump, "jump")(VariableOf(blocks[target].label));
    const Id id = made.defined() ? Insert(made, block, kNone) : kNone;
    if (id == kNone || !IsJump(id))
      throw TypeError(
          "the function `jump` of the InstructionSet must give an instruction with one successor, and no operand or "
          "effect");
    Redirect(instructions[id].edges.first, target, arguments);
  }

  /// Splits an edge by a new block, and returns that block's jump, which passes `arguments` to the edge's target.
  Id SplitEdge(Id edge, Id target, LeanSpan<const Id> arguments) {
    const Id between = InsertBlockLike(target, target);
    AddJump(between, target, arguments);
    Redirect(edge, between, {});
    return blocks[between].last;
  }

  /// Returns the new function. First it splits each edge that has been given arguments and has no field for them.
  ObjectRef Finish() {
    for (const Id id : IdsOf(instructions)) {
      if (!instructions[id].is_changed || instructions[id].block == kNone) continue;
      for (const Id edge : Ids(instructions[id].edges)) {
        if (!edges[edge].takes_arguments && !edges[edge].arguments.empty())
          SplitEdge(edge, TargetOf(edge), ArgumentsOf(edge));
      }
    }
    return Body::Finish();
  }

  /// Replaces a terminator by an unconditional jump along this one of its edges.
  void KeepOnly(Id edge) {
    const auto [block, target] = std::pair(SourceOf(edge), TargetOf(edge));
    const LeanVector<Id> arguments = ArgumentsOf(edge);
    Erase(JumpOf(edge));
    AddJump(block, target, arguments);
  }

  /// Counts the instructions of a block, but stops at `most` + 1.
  [[nodiscard]] std::size_t SizeOf(Id block, std::size_t most) const {
    std::size_t size = 0;
    for (Id id = blocks[block].first; id != kNone && size <= most; id = instructions[id].next) ++size;
    return size;
  }

  const Hooks& hooks;

 private:
  /// Throws a TypeError for the uses that a pass could not keep correct: a label outside a `successor` field, as in a
  /// phi, and a local value inside the fields of another variable.
  void RefuseHiddenUses() {
    struct Finder : PartVisitor {
      const Object* Variable(const Object* variable, Role /*role*/) {
        const Id id = body.Find(variable);
        if (id != kNone && body.values[id].is_local() && body.BlockOf(id) != 0) found = id;
        return variable;
      }
      const Body& body;
      Id found = kNone;
    } finder{{}, *this};
    for (const Value& value : values) {
      if (value.kind == Value::kLabel) {
        for (const Id use : UsesOf(value.origin)) {
          if (uses[use].edge != kNone && edges[uses[use].edge].label == use) continue;
          throw TypeError(NameOfBlock(*this, value.origin),
                          " is named outside a `successor` field, as by a phi; give it parameters instead");
        }
      } else if (value.is_local() && !Has(value.node, kIsLeaf)) {
        PartWalk(finder).Run(value.node);
        if (finder.found != kNone)
          throw TypeError("a field of ", NameOf(*this, value.origin), " holds ", NameOf(*this, finder.found),
                          ", which is no operand");
      }
    }
  }

  std::optional<Cfg> cfg_;
};

/// A base for a visitor of Cfg::Walk, whose callbacks do nothing.
struct BlockVisitor {
  static void Enter(Id /*block*/) {}
  static void Before(Id /*instruction*/) {}
  static void After(Id /*instruction*/) {}
  static void Leave(Id /*block*/) {}
};

}  // namespace reflir::detail::flow
