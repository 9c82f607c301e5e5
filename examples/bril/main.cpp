// An `opt` tool for Bril. It prints the program that it reads, with --O2 optimised, and with --emit-llvm as LLVM IR.
#include <cmath>
#include <reflir/flow.hpp>

#include "convert.hpp"
#include "native.hpp"

namespace bril::ssa {
namespace {

using enum Op;
using Step = const Ref<Instruction>&;
using Operands = std::span<const Any>;
using Nodes = std::vector<ObjectRef>;

const Apply* Applies(Step step, auto... ops) {
  const Apply* apply = step->value.as<Apply>();
  return apply && ((apply->op == ops) || ...) ? apply : nullptr;
}

/// Integers wrap, and no literal spells an infinity or a NaN.
Any Evaluate(Step step, Operands in) {
  if (const auto* own = step->value.as<Constant>()) return own->value.as<Char>() ? Any() : GetAttr(own->value, "value");
  const Op op = step->value.as<Apply>()->op;
  if (in.size() == 1 && op == kNot && in[0].is<bool>()) return !in[0].cast<bool>();
  if (in.size() != 2 || !in[0].defined() || in[0].kind() != in[1].kind()) return {};
  if (in[0].is<bool>()) return op == kAnd || op == kOr ? in[in[0] == Any(op == kAnd) ? 1 : 0] : Any();
  const auto pick = [&](Op first, auto... all) {
    return std::array{all...}[static_cast<int>(op) - static_cast<int>(first)];
  };
  if (in[0].kind() == Any::Kind::kFloat) {
    const auto a = in[0].cast<double>(), b = in[1].cast<double>();
    if (op >= kFeq && op <= kFge) return pick(kFeq, a == b, (a < b), (a > b), a <= b, a >= b);
    const double result = op >= kFadd && op <= kFdiv ? pick(kFadd, a + b, a - b, a * b, b != 0 ? a / b : NAN) : NAN;
    return std::isfinite(result) ? Any(result) : Any();
  }
  const auto a = in[0].cast<std::int64_t>(), b = in[1].cast<std::int64_t>();
  const std::uint64_t x = a, y = b;
  if (op >= kAdd && op <= kMul) return static_cast<std::int64_t>(pick(kAdd, x + y, x - y, x * y));
  if (op == kDiv && b != 0) return b == -1 ? static_cast<std::int64_t>(0 - x) : a / b;
  return op >= kEq && op <= kGe ? pick(kEq, a == b, (a < b), (a > b), a <= b, a >= b) : Any();
}

Ref<Instruction> MakeConstant(const Ref<Register>& to, const Any& value) {
  const char* key = value.is<bool>() ? "bril.Bool" : (value.kind() == Any::Kind::kFloat ? "bril.Float" : "bril.Int");
  return Define(to, Make<Constant>(Downcast<Literal>(MakeNode(key, {{"value", value}}))));
}

const InstructionSet<Instruction, Register, Name> kInstructions{
    .jump = Jump,
    .copy = [](const auto& to, const auto& from) { return Define(to, Make<Apply>(kId, Exprs{from})); },
    .constant = MakeConstant,
    .undefined = [](const auto& to) { return Define(to, Make<Apply>(kUndef)); },
    .fold = Evaluate,
    .taken = [](Step, Operands in) { return in[0].is<bool>() ? std::optional(1 - in[0].cast<bool>()) : std::nullopt; },
    .is_copy = [](Step step) { return Applies(step, kId) != nullptr; },
    .commutes = [](Step step) { return Applies(step, kAdd, kMul, kEq, kAnd, kOr, kFadd, kFmul, kFeq) != nullptr; },
    .call = [](Step step) -> std::optional<CallSite> {
      if (const Apply* call = Applies(step, kCall))
        return CallSite{call->callee, {call->args.begin(), call->args.end()}};
      return std::nullopt;
    },
    .returned = [](Step step) -> std::optional<Nodes> {
      if (const Apply* ret = Applies(step, kRet)) return Nodes(ret->args.begin(), ret->args.end());
      return std::nullopt;
    }};

std::vector<Rule> Rules() {
  std::vector<Rule> rules = ParseRules<Expr>(R"(
    add(?x, 0) => ?x
    add(0, ?x) => ?x
    mul(?x, 1) => ?x
    mul(?x, 0) => 0
    sub(add(?x, ?y), ?y) => ?x
    eq(sub(?x, ?y), 0) => eq(?x, ?y)
    or(lt(?x, ?y), eq(?x, ?y)) => le(?x, ?y)
    ptradd(?p, 0) => ?p)");
  using namespace pattern;
  const Capture<Expr> test;
  const auto swap = [=](const Matched& match) {
    const std::vector<Edge>& edges = match.root().as<Instruction>()->edges;
    return Make(Instruction{{}, Make<Apply>(kBr, Exprs{match[test]}), {edges[1], edges[0]}});
  };
  rules.push_back({"not", Field(&Instruction::value, Of<Apply>(kBr, Items(Of<Apply>(kNot, Items(test))))), swap});
  return rules;
}

Ref<Program> Optimize(const Ref<Program>& program) {
  using Pass = BasicPass<Module>;
  const StockPasses<Function> stock(kInstructions);
  const auto simplify =
      BasicPass<Function>::FixedPoint("simplify",
                                      {stock.PropagateConstants(), stock.NumberValues(),
                                       stock.Peephole("rules", Rules()), stock.RemoveDeadCode(), stock.CleanBlocks()},
                                      {8});
  const std::vector passes{
      Pass::ForEach<Function>("early", {stock.IntoSsa(), simplify}),
      stock.Inline<Module>({.max_callee = 200, .max_recursion = 2}),
      Pass::ForEach<Function>("loops", {simplify, stock.RotateLoops(), stock.HoistInvariants(), simplify}),
      Pass::ForEach<Function>("jumps", {stock.DuplicateTails(), simplify, stock.DuplicateTails(), simplify}),
      Pass::ForEach<Function>("late", {stock.Sink(), stock.OutOfSsa(), stock.OrderBlocks()})};
  Names names;
  Program result = *program;
  std::vector<Ref<bril::Function>*> places;
  Module module;
  for (Ref<bril::Function>& function : result.functions) {
    if (const auto own = IntoBlocks(*function, names)) {
      module.functions.push_back(own);
      places.push_back(&function);
    }
  }
  module = *RunPasses(Make(module), passes).root;
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = FromBlocks(*module.functions[i], (*places[i])->result);
  return Make(std::move(result));
}

}  // namespace
}  // namespace bril::ssa

int main(int argc, char** argv) {
  const reflir::BasicPass<bril::Program, reflir::llvm_ir::Module> emit(
      "emit-llvm", [](const reflir::Ref<bril::Program>& program) { return bril::native::Translation().Run(program); });
  return reflir::OptMain<bril::Program>(argc, argv, {{"O2", bril::ssa::Optimize}, emit});
}
