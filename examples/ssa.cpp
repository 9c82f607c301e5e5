// A function in SSA form: its loops, an analysis, an edit and stock passes. Nodes cannot form a cycle, so a jump names
// a label, which is a variable like any value.
#include <cstdlib>
#include <iostream>
#include <reflir/flow.hpp>

using namespace reflir;

struct Value {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"%$name"};
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Value, "ssa.Value", Object);
};
struct Label {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"^$name"};
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Label, "ssa.Label", Object);
};
enum class Op : std::uint8_t { kOne, kSub, kMul, kRead, kJump, kBranch, kReturn };

struct Edge {
  Ref<Label> to;
  std::vector<Ref<Value>> arguments{};
  static constexpr FieldNote kFieldNotes[] = {{"to", {.successor = true, .arguments = "arguments"}}};
  static constexpr Syntax kSyntax{"$to($arguments)"};
  REFLIR_DECLARE_NODE(Edge, "ssa.Edge", Object);
};
struct Instruction {
  Ref<Value> result;
  Op op = Op::kOne;
  std::vector<Ref<Value>> operands{};
  std::vector<Ref<Edge>> edges{};
  static constexpr FieldNote kFieldNotes[] = {
      {"result", {.definition = true, .optional = true, .reach = Reach::kOnwards}}};
  [[nodiscard]] Effects EffectsOf() const { return {.writes = op == Op::kRead}; }
  static constexpr Syntax kSyntax{"$($result = )?$op($operands)$( $edges)?;"};
  REFLIR_DECLARE_NODE(Instruction, "ssa.Instruction", Object);
};
struct Block {
  Ref<Label> label;
  std::vector<Ref<Value>> parameters;
  std::vector<Ref<Instruction>> body;
  static constexpr FieldNote kFieldNotes[] = {{"label", {.label = true}},
                                              {"parameters", {.definition = true, .reach = Reach::kThroughout}},
                                              {"body", {.reach = Reach::kThroughout}}};
  static constexpr Syntax kSyntax{"$label($parameters) { $body }"};
  REFLIR_DECLARE_NODE(Block, "ssa.Block", Object);
};
struct Function {
  std::vector<Ref<Block>> blocks;
  static constexpr FieldNote kFieldNotes[] = {{"blocks", {.region = kSsaRegion}}};
  static constexpr Syntax kSyntax{"function { $blocks }"};
  REFLIR_DECLARE_NODE(Function, "ssa.Function", Object);
};
REFLIR_REGISTER_NODES(Value, Label, Edge, Instruction, Block, Function);

static void Expect(bool holds) {
  if (!holds) std::abort();
}

int main() {
  const auto function = ParseText<Function>(R"(function {
    ^entry() { %n = kRead(); %first = kOne(); kJump() ^test(%n, %first); }
    ^test(%i, %product) { kBranch(%i) ^step(), ^done(); }
    ^step() { %one = kOne(); %p = kMul(%product, %i); %j = kSub(%i, %one); kJump() ^test(%j, %p); }
    ^done() { kReturn(%product); }
  })");
  Expect(Diagnose(function).empty());
  const Ref<Value> n = function->blocks[0]->body[0]->result, first = function->blocks[0]->body[1]->result;
  const Ref<Value> one = function->blocks[2]->body[0]->result;

  const ControlFlow<Block> flow(function);
  const Ref<Block> header = flow.loops()[0];
  Expect(flow.LoopBlocks(header).size() == 2 && flow.ImmediateDominator(header) == function->blocks[0]);

  const SparseAnalysis<bool, Instruction> from_input{
      .lattice = {.bottom = false, .join = std::logical_or<>()},
      .transfer = [](const Ref<Instruction>& own, std::span<const bool> operands, std::span<bool> results) {
        results[0] = own->op == Op::kRead || std::ranges::count(operands, true) != 0;
      }};
  const SparseFacts facts(flow, from_input);
  Expect(facts.Of(n) && facts.Of(header->parameters[1]) && !facts.Of(one));

  Editor edit(function);
  edit.ReplaceUses(one, first);
  edit.Erase(edit.DefinitionOf(one));
  const Ref<Function> edited = edit.Finish();

  const StockPasses<Function> stock(InstructionSet<Instruction, Value, Label>{.jump = [](const Ref<Label>& to) {
    return Make(Instruction{{}, Op::kJump, {}, {Make(Edge{to})}});
  }});
  Expect(StructuralEqual(RunPasses(function, {stock.NumberValues()}).root, edited));

  std::cout << ToText(RunPasses(edited, {stock.RotateLoops()}, {.verify = true}).root) << '\n';
}
