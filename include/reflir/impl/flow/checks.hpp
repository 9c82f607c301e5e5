// The verifier: finds faulty jumps, repeated definitions, and uses that their definitions do not dominate.
//
// Dominance is checked in one walk of the dominator tree (Cfg::Walk). A value is visible from its definition until the
// walk leaves that block, and a use of a value that is not visible is an error. If `^then` defines `%x` and the join
// block after `^then` and `^else` uses it, the walk has not entered `^then`, or has left it, when it meets that use.
#pragma once

#include <reflir/impl/flow/cfg.hpp>
#include <string>

namespace reflir::detail::flow {

/// Calls `visit(use)` for each use of a local value that its definition does not dominate. In an unreachable block, it
/// reports only a use that comes before its definition in that same block.
template <class Visit>
void ForEachUndominated(const Cfg& cfg, Visit visit) {
  struct Visitor {
    void Enter(Id block) { Set(body.blocks[block].parameters, true); }
    void Before(Id id) {
      Set(body.ParametersOf(id), true);
      // An instruction with a label among its operands is taken for a phi. Its operands are really used at the ends of
      // the predecessors, so they are not checked.
      bool is_sound = true, is_phi = false;
      for (const Id use : body.instructions[id].operands) {
        is_sound = is_sound && Sees(use);
        is_phi = is_phi || body.values[body.ValueAt(use)].kind == Value::kLabel;
      }
      for (const Id use : is_sound || is_phi ? Ids() : body.instructions[id].operands) Check(use);
    }
    void After(Id id) {
      Set(body.ParametersOf(id), false);
      Set(body.ResultsOf(id), true);
      for (const Id edge : body.instructions[id].edges) {
        for (const Id use : body.edges[edge].arguments) Check(use);
      }
    }
    void Leave(Id block) {
      Set(body.blocks[block].parameters, false);
      for (const Id id : body.InstructionsOf(block)) Set(body.ResultsOf(id), false);
    }

    void Set(LeanSpan<const Id> values, bool is_seen) {
      for (const Id value : values) seen[value] = is_seen;
    }
    bool Sees(Id use) {
      const Id value = body.ValueAt(use);
      if (seen[value] || !body.values[value].is_local() || body.values[value].kind == Value::kLabel) return true;
      return body.values[value].owner == Body::kRoot || (only != kNone && body.BlockOf(value) != only);
    }
    void Check(Id use) {
      if (!Sees(use)) visit(use);
    }

    const Body& body;
    Visit& visit;
    LeanVector<bool> seen = LeanVector<bool>(body.values.size());
    Id only = kNone;  ///< The unreachable block that is being checked, if any.
  } visitor{cfg.body, visit};
  cfg.Walk(visitor);
  for (const Id block : IdsOf(cfg.body.blocks)) {
    if (cfg.tree.Has(block) || cfg.body.blocks[block].region == kNone) continue;
    visitor.Enter(visitor.only = block);
    for (const Id id : cfg.body.InstructionsOf(block)) {
      visitor.Before(id);
      visitor.After(id);
    }
  }
}

inline std::string NameOf(const Body& body, Id value) { return VariableLabel(body.values[value].node); }

inline std::string NameOfBlock(const Body& body, Id label) {
  const String name = VariableName(body.values[label].node);
  return name.empty() ? "a block" : "the block " + Quoted(name);
}

/// Each check adds its errors to the Diagnostics.
class Checks {
 public:
  Checks(const Body& body, Diagnostics& diagnostics) : body_(body), diagnostics_(diagnostics) {}

  /// Checks that no labelled block is empty, and that each jump ends its block, goes to a block of its region other
  /// than the entry, and has one argument for each parameter. Without `with_unbound`, a label that nothing defines is
  /// left for the scope check to report.
  void Jumps(bool with_unbound) {
    for (const Id block : IdsOf(body_.blocks)) {
      const Block& own = body_.blocks[block];
      if (own.region == kNone || own.label == kNone || own.first != kNone) continue;
      Focus(own.node, block);
      diagnostics_.Error(NameOfBlock(body_, own.label), " has no terminator");
    }
    for (const Id edge : IdsOf(body_.edges)) {
      const Instruction& jump = body_.instructions[body_.JumpOf(edge)];
      if (jump.block == kNone) continue;
      const Id use = body_.edges[edge].label;
      const Id label = body_.ValueAt(use);
      const Id target = body_.TargetOf(edge);
      const std::size_t count = body_.edges[edge].arguments.size();
      if (jump.next != kNone) {
        if (edge == jump.edges.first) At(use, "an instruction with successors must be the last of its block");
      } else if (target == kNone) {
        if (with_unbound || body_.values[label].is_local())
          At(use, "this jumps to ", NameOfBlock(body_, label), ", which its region does not have");
      } else if (body_.IsEntry(target)) {
        At(use, "this jumps to ", NameOfBlock(body_, label), ", which is the entry of its region");
      } else if (const std::size_t wanted = body_.blocks[target].parameters.size(); wanted != count) {
        At(use, NameOfBlock(body_, label), " takes ", wanted, wanted == 1 ? " argument" : " arguments",
           ", but is given ", count)
            .Note(Share(body_.blocks[target].node), "it is defined here");
      }
    }
  }

  /// Reports each value that is still used though its definition was erased. A jump to an erased block is left to
  /// Jumps.
  void ErasedValues() {
    for (const Id value : IdsOf(body_.values)) {
      const Value& own = body_.values[value];
      if (own.kind != Value::kErased || own.use_count == 0) continue;
      const Use& use = body_.uses[own.first_use];
      if (use.edge == kNone || body_.edges[use.edge].label != own.first_use)
        At(own.first_use, NameOf(body_, value), " is used, but its definition has been erased");
    }
  }

  /// Reports each variable that has more than one definition.
  void Assignments() {
    for (const Id value : body_.assignments) {
      if (!body_.values[value].is_local() || !body_.values[body_.values[value].origin].is_local()) continue;
      Focus(DefinerOf(value), body_.BlockOf(value));
      diagnostics_.Error(NameOf(body_, value), " is defined more than once")
          .Note(Share(DefinerOf(body_.values[value].origin)), "it is first defined here");
    }
  }

  /// Reports each use that its definition does not dominate, for the variables with one definition. Without
  /// `in_assigned`, it skips the variables of regions that allow assignment.
  void Dominance(const Cfg& cfg, bool in_assigned) {
    LeanVector<bool> is_assigned(body_.values.size());
    for (const Id value : body_.assignments) is_assigned[body_.values[value].origin] = true;
    ForEachUndominated(cfg, [&](Id use) {
      const Id value = body_.ValueAt(use);
      const RegionKind* kind = body_.regions[body_.blocks[body_.BlockOf(value)].region].kind;
      if (is_assigned[value] || (!in_assigned && kind != nullptr && kind->allows_assignment)) return;
      At(use, NameOf(body_, value), " is used where its definition does not dominate")
          .Note(Share(DefinerOf(value)), "it is defined here");
    });
  }

 private:
  [[nodiscard]] const Object* DefinerOf(Id id) const {
    const Value& value = body_.values[id];
    return value.kind >= Value::kBlockParameter ? body_.blocks[value.owner].node : body_.instructions[value.owner].node;
  }

  /// Makes the next errors point at the node. If it has no span, that of its block or of the function is used.
  void Focus(const Object* node, Id block) {
    Span span = SpanOf(Share(node));
    for (const Object* around : {body_.blocks[block].node, body_.instructions[Body::kRoot].node}) {
      if (!span.defined()) span = SpanOf(Share(around));
    }
    diagnostics_.Focus(Share(node), std::move(span));
  }

  /// Adds an error at a use. The parser records the span of a use in the node whose field holds the variable, which may
  /// lie inside the instruction, so this looks for that node.
  template <class... Pieces>
  Diagnostic& At(Id use, const Pieces&... pieces) {
    const Instruction& user = body_.instructions[body_.uses[use].instruction];
    const ObjectRef variable = Share(body_.values[body_.ValueAt(use)].node);
    Focus(user.node, user.block);
    Diagnostic& error = diagnostics_.Error(pieces...);
    const auto narrow = [&](const ObjectRef& holder) {
      const Span own = UseSpan(holder, variable);
      const bool is_use = own.defined() && own != SpanOf(variable);
      if (is_use) error.span = own;
      return is_use;
    };
    if (user.is_plain())
      PostOrderVisit(Share(user.node),
                     [&](const ObjectRef& node) { return narrow(node) ? WalkAction::kStop : WalkAction::kContinue; });
    return error;
  }

  const Body& body_;
  Diagnostics& diagnostics_;
};

}  // namespace reflir::detail::flow
