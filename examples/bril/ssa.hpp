// Bril as the optimiser has it: blocks with parameters, and a node for each variable.
#pragma once

#include <reflir/flow/region.hpp>

#include "bril.hpp"

namespace bril::ssa {

struct Expr {
  REFLIR_DECLARE_NODE(Expr, "bril.ssa.Expr", Object);
};
using Exprs = std::vector<Ref<Expr>>;

struct Register {
  std::string name;
  Ref<Type> type{};
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Register, "bril.ssa.Register", Expr);
};
/// Of a block or a function.
struct Name {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  REFLIR_DECLARE_NODE(Name, "bril.ssa.Name", Object);
};
struct Constant {
  Ref<Literal> value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Constant, "bril.ssa.Constant", Expr);
};
struct Apply {
  Op op;
  Exprs args{};
  Ref<Name> callee{};
  static constexpr FieldNote kFieldNotes[] = {{"callee", {.optional = true}}};
  static constexpr Syntax kSyntax{"$op($args)", Value::kSyntax.options};
  [[nodiscard]] Effects EffectsOf() const {
    using enum Op;
    if (op == kCall || op == kAlloc || op == kFree || op == kStore || op == kPrint) return Effects::All();
    return {.reads = op == kLoad, .may_fail = op == kLoad || op == kDiv || op == kIntToChar};
  }
  REFLIR_DECLARE_NODE(Apply, "bril.ssa.Apply", Expr);
};

struct Edge {
  Ref<Name> to;
  Exprs args{};
  static constexpr FieldNote kFieldNotes[] = {{"to", {.successor = true, .arguments = "args"}}};
};
struct Instruction {
  Ref<Register> result;
  Ref<Expr> value;
  std::vector<Edge> edges{};
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {
      {"result", {.definition = true, .optional = true, .reach = Reach::kOnwards, .stands_for = "value"}},
      {"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Instruction, "bril.ssa.Instruction", Object);
};
struct Block {
  Ref<Name> label;
  std::vector<Ref<Register>> parameters{};
  std::vector<Ref<Instruction>> body{};
  static constexpr FieldNote kFieldNotes[] = {{"label", {.label = true}},
                                              {"parameters", {.definition = true, .reach = Reach::kThroughout}},
                                              {"body", {.reach = Reach::kThroughout}}};
  REFLIR_DECLARE_NODE(Block, "bril.ssa.Block", Object);
};
/// Its parameters are those of its first block.
struct Function {
  Ref<Name> name;
  std::vector<Ref<Block>> blocks;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.symbol = true}}, {"blocks", {.region = kAssignedRegion}}};
  REFLIR_DECLARE_NODE(Function, "bril.ssa.Function", Object);
};
struct Module {
  std::vector<Ref<Function>> functions;
  REFLIR_DECLARE_NODE(Module, "bril.ssa.Module", Object);
};

REFLIR_REGISTER_NODES(Register, Name, Constant, Apply, Instruction, Block, Function, Module);

inline Ref<Instruction> Jump(const Ref<Name>& to) { return Make(Instruction{{}, Make(Apply{Op::kJmp}), {{to}}}); }
inline Ref<Instruction> Define(const Ref<Register>& to, const Ref<Expr>& value) { return Make<Instruction>(to, value); }

}  // namespace bril::ssa
