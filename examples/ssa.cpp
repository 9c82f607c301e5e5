// A control-flow graph in SSA form, whose blocks and instructions are nodes. Nodes cannot form a cycle, so a jump names
// a label, which is a variable like any value.
#include <cstdlib>
#include <iostream>
#include <reflir/analysis.hpp>
#include <reflir/reflir.hpp>
#include <unordered_map>

using namespace reflir;

struct Name {
  std::string hint;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"hint", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Name, "ssa.Name", Object);
};
struct Value {
  REFLIR_DECLARE_NODE(Value, "ssa.Value", Name);
};
struct Label {
  REFLIR_DECLARE_NODE(Label, "ssa.Label", Name);
};

enum class Opcode : std::uint8_t { kOne, kSub, kMul, kLess, kPhi };

struct Instruction {
  Ref<Value> result;
  Opcode opcode = Opcode::kOne;
  std::vector<Ref<Name>> operands{};
  static constexpr FieldNote kFieldNotes[] = {{"result", {.definition = true, .reach = Reach::kOnwards}}};
  REFLIR_DECLARE_NODE(Instruction, "ssa.Instruction", Object);
};
struct Block {
  Ref<Label> label;
  std::vector<Ref<Instruction>> body;
  Ref<Value> operand;               // What it returns, or what chooses among its targets.
  std::vector<Ref<Label>> targets;  // None to return.
  static constexpr FieldNote kFieldNotes[] = {{"label", {.definition = true, .reach = Reach::kThroughout}},
                                              {"body", {.reach = Reach::kThroughout}},
                                              {"operand", {.optional = true}}};
  REFLIR_DECLARE_NODE(Block, "ssa.Block", Object);
};
struct Function {
  std::vector<Ref<Value>> params;
  std::vector<Ref<Block>> blocks;
  static constexpr FieldNote kFieldNotes[] = {{"params", {.definition = true}}};
  REFLIR_DECLARE_NODE(Function, "ssa.Function", Object);
};
REFLIR_REGISTER_NODES(Value, Label, Instruction, Block, Function);

static void Expect(bool holds) {
  if (!holds) std::abort();
}

static Ref<Function> Factorial() {
  const auto value = [](const char* hint) { return Make<Value>(Name{hint}); };
  const auto label = [](const char* hint) { return Make<Label>(Name{hint}); };
  const auto n = value("n"), one = value("one"), i = value("i"), product = value("product"), more = value("more");
  const auto next_i = value("next_i"), next_product = value("next_product");
  const auto entry = label("entry"), test = label("test"), step = label("step"), done = label("done");
  using enum Opcode;
  return Make(Function{
      {n},
      {Make(Block{entry, {Make(Instruction{one, kOne})}, nullptr, {test}}),
       Make(Block{test,
                  {Make(Instruction{i, kPhi, {entry, n, step, next_i}}),
                   Make(Instruction{product, kPhi, {entry, one, step, next_product}}),
                   Make(Instruction{more, kLess, {one, i}})},
                  more,
                  {step, done}}),
       Make(Block{step,
                  {Make(Instruction{next_product, kMul, {product, i}}), Make(Instruction{next_i, kSub, {i, one}})},
                  nullptr,
                  {test}}),
       Make(Block{done, {}, product, {}})}});
}

static DominatorTree<Block> Dominators(const Ref<Function>& function) {
  std::unordered_map<Ref<Label>, Ref<Block>> blocks;
  for (const Ref<Block>& block : function->blocks) blocks[block->label] = block;
  return DominatorTree(function->blocks[0], [&](const Ref<Block>& block) {
    std::vector<Ref<Block>> successors;
    successors.reserve(block->targets.size());
    for (const Ref<Label>& target : block->targets) successors.push_back(blocks.at(target));
    return successors;
  });
}

int main() {
  const Ref<Function> function = Factorial();
  Expect(Diagnose(function).empty());
  Expect(StructuralEqual(function, DeepCopy(function)) && StructuralEqual(function, Factorial()));

  const Ref<Function> loaded = Downcast<Function>(LoadJSON(SaveJSON(function)));
  Expect(StructuralEqual(loaded, function));

  // The same blocks with the two targets of the branch exchanged are another function.
  std::vector<Ref<Block>> blocks = function->blocks;
  blocks[1] = WithAttrs(blocks[1], {{"targets", Array<Ref<Label>>{blocks[3]->label, blocks[2]->label}}});
  Expect(FirstDifference(function, Make<Function>(function->params, blocks))->path == "blocks[1].targets[0]");

  const DominatorTree<Block> tree = Dominators(loaded);
  std::string text;
  for (const Ref<Block>& block : tree.nodes()) {
    if (const Ref<Block> above = tree.ImmediateDominator(block))
      text += StrCat(above->label->hint, " dominates ", block->label->hint, '\n');
  }
  std::cout << text << loaded->blocks[2]->body[1] << '\n';
  Expect(text == "entry dominates test\ntest dominates step\ntest dominates done\n");
}
