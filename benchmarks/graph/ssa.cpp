// The editor, the verifier, the analyses and the stock passes on one large function, or on many.
#include <reflir/flow.hpp>

#include "ssa_program.hpp"

namespace bench {
namespace {

using namespace reflir;

struct Value {
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  REFLIR_DECLARE_NODE(Value, "ssa.Value", Object);
};
struct Label {
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  REFLIR_DECLARE_NODE(Label, "ssa.Label", Object);
};
struct Instruction {
  REFLIR_DECLARE_NODE(Instruction, "ssa.Instruction", Object);
};
constexpr FieldNote kResult{"result", {.definition = true, .reach = Reach::kOnwards}};
struct Constant {
  Ref<Value> result;
  std::uint64_t value = 0;
  static constexpr FieldNote kFieldNotes[] = {kResult};
  REFLIR_DECLARE_NODE(Constant, "ssa.Constant", Instruction);
};
struct Binary {
  Ref<Value> result;
  SsaProgram::Op op{};
  Ref<Value> a, b;
  static constexpr FieldNote kFieldNotes[] = {kResult};
  REFLIR_DECLARE_NODE(Binary, "ssa.Binary", Instruction);
};
struct Emit {
  Ref<Value> value;
  static bool IsPure() { return false; }
  REFLIR_DECLARE_NODE(Emit, "ssa.Emit", Instruction);
};
struct Edge {
  Ref<Label> to;
  std::vector<Ref<Value>> arguments{};
  static constexpr FieldNote kFieldNotes[] = {{"to", {.successor = true, .arguments = "arguments"}}};
};
struct Branch {
  std::vector<Edge> edges;
  Ref<Value> test{};
  static constexpr FieldNote kFieldNotes[] = {{"test", {.optional = true}}};
  REFLIR_DECLARE_NODE(Branch, "ssa.Branch", Instruction);
};
struct Block {
  Ref<Label> label;
  std::vector<Ref<Value>> parameters{};
  std::vector<Ref<Instruction>> body{};
  static constexpr FieldNote kFieldNotes[] = {{"label", {.label = true}},
                                              {"parameters", {.definition = true, .reach = Reach::kThroughout}},
                                              {"body", {.reach = Reach::kThroughout}}};
  REFLIR_DECLARE_NODE(Block, "ssa.Block", Object);
};
struct Function {
  std::vector<Ref<Block>> blocks;
  static constexpr FieldNote kFieldNotes[] = {{"blocks", {.region = kAssignedRegion}}};
  REFLIR_DECLARE_NODE(Function, "ssa.Function", Object);
};
struct Module {
  std::vector<Ref<Function>> functions;
  REFLIR_DECLARE_NODE(Module, "ssa.Module", Object);
};
using Pass = BasicPass<Function>;

Ref<Function> Build(const SsaProgram& program) {
  std::vector<Ref<Value>> values(SsaProgram::kVariables);
  std::vector<Ref<Label>> labels(program.blocks.size());
  std::ranges::generate(values, [] { return Make<Value>(); });
  std::ranges::generate(labels, [] { return Make<Label>(); });
  Function function;
  for (const SsaProgram::Block& given : program.blocks) {
    Block block{labels[function.blocks.size()]};
    if (function.blocks.empty()) block.parameters.assign(values.begin(), values.begin() + SsaProgram::kInputs);
    for (const auto& [op, to, a, b] : given.steps) {
      if (op == SsaProgram::kConstant)
        block.body.emplace_back(Make<Constant>(values[to], static_cast<std::uint64_t>(a)));
      if (op == SsaProgram::kEmit) block.body.emplace_back(Make<Emit>(values[a]));
      if (op > SsaProgram::kConstant && op < SsaProgram::kEmit)
        block.body.emplace_back(Make<Binary>(values[to], op, values[a], values[b]));
    }
    Branch branch{{}, given.next.size() == 2 ? values[given.test] : nullptr};
    for (const std::size_t next : given.next) branch.edges.push_back({labels[next]});
    block.body.emplace_back(Make(std::move(branch)));
    function.blocks.push_back(Make(std::move(block)));
  }
  return Make(std::move(function));
}

const StockPasses<Function> kStock(InstructionSet<Instruction, Value, Label>{
    .jump = [](const Ref<Label>& to) { return Make(Branch{{{to}}}); },
    .copy = [](const Ref<Value>& to,
               const Ref<Value>& from) { return Make<Binary>(to, SsaProgram::kEmit, from, from); },
    .constant = [](const Ref<Value>& to, const Any& value) { return Make<Constant>(to, value.cast<std::uint64_t>()); },
    .fold = [](const Ref<Instruction>& one, std::span<const Any> in) -> Any {
      if (const auto* constant = one.as<Constant>()) return constant->value;
      if (!in[0].defined() || !in[1].defined()) return {};
      const std::uint64_t a = in[0].bits(), b = in[1].bits();
      return std::array{a + b, a - b, a * b}[one.as<Binary>()->op - SsaProgram::kAdd];
    },
    .taken =
        [](const Ref<Instruction>& /*one*/, std::span<const Any> in) {
          return in[0].defined() ? std::optional<std::size_t>(in[0].bits() != 0) : std::nullopt;
        },
    .commutes = [](const Ref<Instruction>& one) { return one.as<Binary>()->op != SsaProgram::kSub; }});

/// Each puts a new instruction in the place of an old one.
Ref<Function> Edited(const Ref<Function>& function, const std::vector<Ref<Value>>& chosen) {
  Editor edit(function);
  const std::vector<Ref<Value>>& inputs = function->blocks[0]->parameters;
  for (const Ref<Value>& old : chosen) {
    const InstructionId definition = edit.DefinitionOf(old);
    const Ref<Value> fresh = Make<Value>();
    edit.Insert(edit.Before(definition), Make<Binary>(fresh, SsaProgram::kSub, inputs[0], inputs[1]));
    edit.ReplaceUses(old, fresh);
    edit.Erase(definition);
  }
  return edit.Finish();
}

void Run(std::int64_t instructions, const std::string& shape, const std::string& operation, double seconds) {
  const std::vector pipeline{kStock.IntoSsa(),         kStock.PropagateConstants(), kStock.NumberValues(),
                             kStock.HoistInvariants(), kStock.RemoveDeadCode(),     kStock.CleanBlocks()};
  Meter meter(seconds, operation.starts_with("threads-"));
  const auto time = [&](auto work) {
    while (meter.wants_more()) meter.Run(work);
    meter.Print(instructions);
  };
  if (operation.starts_with("threads-")) {
    Module module;
    for (std::int64_t count = 0; count < instructions; count += 500) module.functions.push_back(Build({500, "many"}));
    const auto each = BasicPass<Module>::ForEach<Function>("each", pipeline, {std::stoul(operation.substr(8))});
    return time([&, root = Make(module)] { return RunPasses(root, {each}); });
  }
  const Ref<Function> source = Build({instructions, shape});
  if (operation == "pipeline") return time([&] { return RunPasses(source, pipeline); });
  if (operation == "into_ssa") return time([&] { return RunPasses(source, {pipeline[0]}); });
  const Ref<Function> function = RunPasses(source, {pipeline[0]}).root;
  if (operation == "verify")
    return time([&] {
      Require(DiagnoseSsa(function).empty(), "it is not valid");
      return 0;
    });
  if (operation == "diagnose")
    return time([&] {
      Require(Diagnose(function).empty(), "it is not valid");
      return 0;
    });
  if (operation == "edit") {
    std::vector<Ref<Value>> chosen;
    for (const Ref<Block>& block : function->blocks) {
      for (const Ref<Instruction>& one : block->body) {
        if (const auto* binary = one.as<Binary>()) chosen.push_back(binary->result);
      }
    }
    std::shuffle(chosen.begin(), chosen.end(), std::mt19937(1));  // NOLINT(cert-msc51-cpp)
    chosen.resize(std::min<std::size_t>(chosen.size(), SsaProgram::kEdits));
    return time([&] { return Edited(function, chosen); });
  }
  const Ref<Block>& last = function->blocks.back();
  if (operation == "control_flow") {
    return time([&] {
      const ControlFlow flow(function);
      return flow.Frontier(last).size() + flow.LoopDepth(last) + flow.PostDominates(last, last);
    });
  }
  if (operation == "liveness") return time([&] { return ControlFlow(function).LiveIn(last); });
  if (operation == "dense") {
    const DenseAnalysis<bool> has_emitted{
        .lattice = {false, std::logical_or<>()},
        .transfer = [](const ObjectRef& one, bool& fact) { fact = fact || one.as<Emit>(); }};
    return time([&] { return DenseFacts(ControlFlow(function), has_emitted).AtEnd(last); });
  }
  std::vector all{kStock.Sink(), kStock.RotateLoops(), kStock.DuplicateTails(), kStock.OutOfSsa(),
                  kStock.OrderBlocks()};
  all.insert(all.end(), pipeline.begin(), pipeline.end());
  const auto pass = std::ranges::find(all, operation, &Pass::name);
  Require(pass != all.end(), "there is no operation " + operation);
  time([&] { return RunPasses(function, {*pass}); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  bench::Require(args.size() == 4, "the arguments are INSTRUCTIONS few|many OPERATION SECONDS");
  bench::Run(std::stoll(args[0]), args[1], args[2], std::stod(args[3]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
