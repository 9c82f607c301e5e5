// Prepares a pattern for matcher.hpp: its program, its joins, its depth, and what the graph must contain for a match.
//
// The program is the one that the rewriter runs (impl/rules/program.hpp). For `?a * 0`, a Query also notes that the
// graph needs a multiplication and the constant 0. Until both operators exist, MayMatch is false and the rule is not
// searched at all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/rules/matcher.hpp>

namespace reflir::detail::egraph {

class Query {
 public:
  /// A position below a register at which a capture appears again, whichever alternatives of the pattern are taken. See
  /// joins.hpp.
  struct Join {
    const PatternNode* capture;
    std::uint32_t levels;  ///< The number of fields on the path from the register to the capture.
    /// If `levels` is 1: the offset of the field, and the index in that field's list or kNone.
    std::int32_t offset;
    std::uint32_t item;
  };

  explicit Query(const PatternNode& pattern) : program(Program::Of(pattern)), root_type(NodeTypeOf(pattern)) {
    if (pattern.counts_uses) {
      throw ValueError(
          "an e-graph keeps all forms of a term, and so cannot count the uses of a node as this pattern "
          "asks; its extraction counts a shared term once");
    }
    Prepare();
    LeanVector<std::uint32_t> levels(program.registers);
    for (const Instruction& step : code) {
      const bool is_test = step.op == Instruction::kCheck && step.node->kind == PatternNode::kTest;
      calls_user = calls_user || is_test || step.op == Instruction::kGuard || step.op == Instruction::kCompute;
      if (step.op <= Instruction::kCompute) levels[step.to] = levels[step.from] + (step.op != Instruction::kItem);
      if (step.op == Instruction::kCompute && step.node->is_elsewhere) depth = kNone;
      const bool looks = step.op == Instruction::kChildOfType || step.op == Instruction::kType ||
                         step.op == Instruction::kCheck || step.op == Instruction::kRebind;
      if (looks) depth = std::max(depth, levels[step.to]);
      if (step.op <= Instruction::kField) depth = std::max(depth, levels[step.from]);
    }
    AddNeeds(pattern);
  }

  /// An instruction of the program, with what the matcher caches for it.
  struct Step : Instruction {
    /// True if no later step can choose an e-node. If the match has no new e-node yet, this step must supply one.
    bool is_last_choice = false;
    /// For a step that loads a field: the operator that it last read, and the part for the field in that operator.
    std::uint32_t op_id = kNone;
    const Part* part = nullptr;
    bool knows_joins = false;  ///< Whether JoinsAfter has filled `joins`.
    LeanVector<Join> joins{};
  };

  const Program& program;
  /// The instructions of `program`, without the type tests that a field's declared type already guarantees.
  LeanVector<Step> code;
  const TypeInfo* root_type;  ///< The type that the root of a match must have, or null for any.
  /// How many levels below its root the pattern looks at e-nodes. It is kNone for a pattern with Elsewhere.
  std::uint32_t depth = 0;
  bool calls_user = false;   ///< The pattern has a test, a guard or a computed part.
  bool has_choices = false;  ///< The pattern has alternatives.

  /// Returns the joins below the register that this step loads or tests, the nearest first.
  const LeanVector<Join>& JoinsAfter(Step& step) const {
    if (step.knows_joins) return step.joins;
    LeanVector<Join> paths(program.registers, {nullptr, kNone, 0, kNone});
    LeanVector<Join> found;
    paths[step.to].levels = 0;
    for (const Step* next = &step + 1; next->op < Instruction::kChoice; ++next) {
      if (next->op == Instruction::kRebind && paths[next->to].levels != kNone)
        found.push_back(paths[next->to]).capture = next->node;
      if (next->op > Instruction::kItem || paths[next->from].levels == kNone) continue;
      const Join& from = paths[next->from];
      if (next->op != Instruction::kItem) {
        paths[next->to] = {nullptr, from.levels + 1, next->offset, kNone};
      } else if (from.item == kNone) {
        paths[next->to] = {nullptr, from.levels, from.offset, static_cast<std::uint32_t>(next->operand)};
      }
    }
    Sort(found, [](const Join& a, const Join& b) { return a.levels < b.levels; });
    step.knows_joins = true;
    return step.joins = std::move(found);
  }

  /// Returns false while the graph lacks a type or a constant that every match contains. Each call looks only at the
  /// operators that are new since the last one.
  bool MayMatch(const Terms& graph) {
    for (; !needs_.empty() && seen_ < graph.operators.size(); ++seen_) {
      const InternedOperator& op = *graph.operators[seen_];
      // The nodes inside an opaque node have no operators, so their absence proves nothing.
      if (op.is_opaque && AnyOf(opened_, [&](const TypeInfo* type) { return op.type->IsSubtypeOf(*type); }))
        needs_.clear();
      needs_.EraseIf([&](const PatternNode* need) { return Meets(op, *need); });
    }
    return needs_.empty();
  }

 private:
  /// Copies the program to `code`, drops the redundant type tests, and finds the last step that chooses an e-node.
  void Prepare() {
    // For each register in which an e-node is sure to be chosen, its exact type.
    LeanVector<const TypeInfo*> exact(program.registers);
    has_choices = AnyOf(program.code, [](const Instruction& step) { return step.op == Instruction::kChoice; });
    std::size_t last_choice = 0;
    for (const Instruction& given : program.code) {
      Step& step = code.push_back({given});
      const TypeInfo* owner = step.op <= Instruction::kField && !has_choices ? exact[step.from] : nullptr;
      if (step.op == Instruction::kChildOfType && owner != nullptr && !step.node->is_exact && IsCaptured(given)) {
        const FieldInfo* field =
            FindIf(FieldsOf(*owner).compared(), [&](const FieldInfo& one) { return one.offset == step.offset; });
        if (field != nullptr && field->type->node_type->IsSubtypeOf(*step.node->type)) step.op = Instruction::kChild;
      }
      const bool is_test = step.op == Instruction::kType || step.op == Instruction::kChildOfType;
      if (is_test && step.node->is_exact) exact[step.to] = step.node->type;
      const bool is_plain = step.op == Instruction::kInteger || step.op == Instruction::kBind ||
                            step.op == Instruction::kRebind || step.op == Instruction::kAccept;
      if (is_test || (owner == nullptr && !is_plain)) last_choice = code.size() - 1;
    }
    code[last_choice].is_last_choice = !has_choices && code[last_choice].op <= Instruction::kType;
  }

  /// Whether the next instruction captures what this one loads. A capture rejects null, so the type test is not needed
  /// for that either.
  static bool IsCaptured(const Instruction& load) {
    const Instruction& next = (&load)[1];
    return (next.op == Instruction::kBind || next.op == Instruction::kRebind) && next.to == load.to;
  }

  static bool IsSingleton(const Any& value) {
    return value.object() != nullptr && value.object()->GetTypeInfo().kind == NodeKind::kSingleton;
  }

  /// Collects the types, singletons and constant fields that every match of the pattern contains.
  void AddNeeds(const PatternNode& node) {
    if (node.kind == PatternNode::kAll || node.kind == PatternNode::kCapture) {
      for (const Search& part : node.parts) AddNeeds(*part);
    } else if (node.kind == PatternNode::kType || (node.kind == PatternNode::kLiteral && IsSingleton(node.literal))) {
      needs_.push_back(&node);
    } else if (node.kind == PatternNode::kField && !node.field->options.ignored && !node.field->options.definition) {
      const PatternNode& part = *node.parts[0];
      const TypeInfo* held = NodeTypeOf(node.field->declared_type());
      if (part.kind == PatternNode::kLiteral && ChildOf(part.literal) == nullptr &&
          node.field->declared_type().kind <= FieldKind::kString) {
        needs_.push_back(&node);
      } else if (held != nullptr && held->depth != 0 && held->builtin == Builtin::kNone) {
        opened_.push_back(node.type);
        AddNeeds(part);
      }
    }
  }

  /// Whether this operator provides what the pattern node needs.
  static bool Meets(const InternedOperator& op, const PatternNode& need) {
    if (need.kind == PatternNode::kLiteral) return op.sample.get() == need.literal.object();
    if (!op.type->IsSubtypeOf(*need.type)) return false;
    return need.kind == PatternNode::kType || EqualsLiteral(need.field->Read(op.sample.get()), need.parts[0]->literal);
  }

  LeanVector<const PatternNode*> needs_;  ///< The needs that no operator has met so far.
  LeanVector<const TypeInfo*> opened_;    ///< The types in whose fields AddNeeds has looked for needs.
  std::size_t seen_ = 0;                  ///< How many operators MayMatch has looked at.
};

}  // namespace reflir::detail::egraph
