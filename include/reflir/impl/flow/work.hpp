// What the stock passes share: a function that has been checked, and the language's hooks.
#pragma once

#include <optional>
#include <reflir/flow/instruction_set.hpp>
#include <reflir/impl/flow/require.hpp>

namespace reflir::detail::flow {

class Work : public Body {
 public:
  /// It drops the blocks that are not reached.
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

  /// Call ForgetEdges after a change to those.
  const Cfg& cfg() { return cfg_ ? *cfg_ : cfg_.emplace(*this); }
  void ForgetEdges() { cfg_.reset(); }

  void RemoveUnreached() {
    const Cfg& graph = cfg();
    for (const Id block : IdsOf(blocks)) {
      if (!graph.tree.Has(block) && blocks[block].region != kNone) EraseBlock(block);
    }
  }

  template <class Hook>
  static const Hook& Needed(const Hook& hook, const char* name) {
    if (!hook) throw TypeError("it needs the function `", name, "` of the InstructionSet");
    return hook;
  }

  [[nodiscard]] ObjectRef VariableOf(Id value) const { return Share(values[value].node); }

  template <class Hook, class... Rest>
  auto Ask(const Hook& hook, Id id, const Rest&... rest) {
    return hook(Borrowed<>(NodeOf(id)).handle, rest...);
  }

  /// What a hook has made, which must define just this variable.
  Id InsertDefinition(const char* hook, const ObjectRef& made, const Object* result, Id block, Id before) {
    const Id id = made.defined() ? Insert(made, block, before) : kNone;
    if (id == kNone || ResultsOf(id).size() != 1 || !instructions[id].edges.empty() ||
        (result != nullptr && values[ResultsOf(id)[0]].node != result)) {
      throw TypeError("the function `", hook, "` of the InstructionSet must give an instruction with one result",
                      result != nullptr ? ", the one that it is given" : "");
    }
    return id;
  }

  /// Null unless its result stands for an expression.
  static const FieldInfo* MeaningField(const Object* instruction) {
    const FieldTable& table = FieldsOf(instruction->GetTypeInfo());
    const FieldInfo* result =
        FindIf(table.links(), [](const FieldInfo& field) { return !field.options.stands_for.empty(); });
    return result != nullptr ? &table[result->partner] : nullptr;
  }

  /// The pure expression that its one result stands for, or null.
  const Object* ExpressionOf(Id id) {
    if (instructions[id].results.count != 1 || !IsComputation(id) || !instructions[id].is_plain()) return nullptr;
    const FieldInfo* field = MeaningField(instructions[id].node);
    return field != nullptr && !IsImpure(instructions[id].node) ? ChildOf(field->Read(NodeOf(id))) : nullptr;
  }

  /// At the end of the block.
  void AddJump(Id block, Id target, LeanSpan<const Id> arguments) {
    const ObjectRef made = Needed(hooks.jump, "jump")(VariableOf(blocks[target].label));
    const Id id = made.defined() ? Insert(made, block, kNone) : kNone;
    if (id == kNone || !IsJump(id))
      throw TypeError(
          "the function `jump` of the InstructionSet must give an instruction with one successor, and no operand or "
          "effect");
    Redirect(instructions[id].edges.first, target, arguments);
  }

  /// The terminator becomes a jump along this one of its edges.
  void KeepOnly(Id edge) {
    const auto [block, target] = std::pair(SourceOf(edge), TargetOf(edge));
    const LeanVector<Id> arguments = ArgumentsOf(edge);
    Erase(JumpOf(edge));
    AddJump(block, target, arguments);
  }

  /// It counts only up to one more than `most`.
  [[nodiscard]] std::size_t SizeOf(Id block, std::size_t most) const {
    std::size_t size = 0;
    for (Id id = blocks[block].first; id != kNone && size <= most; id = instructions[id].next) ++size;
    return size;
  }

  const Hooks& hooks;

 private:
  /// A pass could not keep these right.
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

/// A base for a visitor of Cfg::Walk.
struct BlockVisitor {
  static void Enter(Id /*block*/) {}
  static void Before(Id /*instruction*/) {}
  static void After(Id /*instruction*/) {}
  static void Leave(Id /*block*/) {}
};

}  // namespace reflir::detail::flow
