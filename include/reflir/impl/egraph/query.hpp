// What an e-graph works out from a pattern before it searches: its joins, its depth, and what the graph must have.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/rules/matcher.hpp>

namespace reflir::detail::egraph {

class Query {
 public:
  /// A place under a register where a capture stands again, whichever alternatives are taken.
  struct Join {
    const PatternNode* capture;
    std::uint32_t levels;  ///< How many nodes lie on the way.
    /// With one level: the field, and the item of its list or kNone.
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

  struct Step : Instruction {
    /// No later step can choose a node.
    bool is_last_choice = false;
    /// For a load: the outline that it last had, and the part that it found there.
    std::uint32_t op_id = kNone;
    const Part* part = nullptr;
    bool knows_joins = false;
    LeanVector<Join> joins{};
  };

  const Program& program;
  /// The program's, without the tests that a field's type answers.
  LeanVector<Step> code;
  const TypeInfo* root_type;  ///< Or null.
  /// How far under the root it looks at nodes. It is kNone for a pattern that looks elsewhere too.
  std::uint32_t depth = 0;
  bool calls_user = false;
  bool has_choices = false;

  /// Those under the register that this step fills or tests, the nearest first.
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
    std::ranges::stable_sort(found, {}, &Join::levels);
    step.knows_joins = true;
    return step.joins = std::move(found);
  }

  /// False as long as the graph lacks a type or a value that each match has.
  bool MayMatch(const Terms& graph) {
    for (; !needs_.empty() && seen_ < graph.operators.size(); ++seen_) {
      const InternedOperator& op = *graph.operators[seen_];
      // What lies in a whole node is no operator.
      if (op.is_opaque && AnyOf(opened_, [&](const TypeInfo* type) { return op.type->IsSubtypeOf(*type); }))
        needs_.clear();
      needs_.EraseIf([&](const PatternNode* need) { return Meets(op, *need); });
    }
    return needs_.empty();
  }

 private:
  void Prepare() {
    LeanVector<const TypeInfo*> exact(program.registers);  // Of the registers for which a node is sure to be chosen.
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

  /// A capture takes no null.
  static bool IsCaptured(const Instruction& load) {
    const Instruction& next = (&load)[1];
    return (next.op == Instruction::kBind || next.op == Instruction::kRebind) && next.to == load.to;
  }

  static bool IsSingleton(const Any& value) {
    return value.object() != nullptr && value.object()->GetTypeInfo().kind == NodeKind::kSingleton;
  }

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

  static bool Meets(const InternedOperator& op, const PatternNode& need) {
    if (need.kind == PatternNode::kLiteral) return op.sample.get() == need.literal.object();
    if (!op.type->IsSubtypeOf(*need.type)) return false;
    return need.kind == PatternNode::kType || EqualsLiteral(need.field->Read(op.sample.get()), need.parts[0]->literal);
  }

  LeanVector<const PatternNode*> needs_;
  LeanVector<const TypeInfo*> opened_;  ///< The types under which those lie.
  std::size_t seen_ = 0;
};

}  // namespace reflir::detail::egraph
