// Control flow and dataflow, against their definitions.
#include <set>

#include "support/check.hpp"
#include "support/regions.hpp"

namespace test::regions::analyses_test {

using Flow = ControlFlow<Block>;
using Set = std::set<const Object*>;

Set SetOf(const auto& nodes) {
  Set set;
  for (const auto& node : nodes) set.insert(node.get());
  return set;
}

/// By searching, for each question anew.
struct Naive {
  [[nodiscard]] Blocks Next(const Ref<Block>& block) const {
    Blocks next;
    const auto add = [&](const Ref<Label>& to) {
      next.push_back(*std::ranges::find(blocks, to, [](const auto& one) { return one->label; }));
    };
    if (const auto* jump = block->last.as<Jump>()) add(jump->to);
    for (const Ref<Edge>& edge : block->last.as<Switch>() ? block->last.as<Switch>()->edges : Array<Ref<Edge>>())
      add(edge->to);
    return next;
  }
  /// Whether a path that avoids one block ends in one for which `is_goal` holds.
  [[nodiscard]] bool Leads(const Ref<Block>& from, const Ref<Block>& avoided, const auto& is_goal) const {
    Set met{avoided.get()};
    for (Blocks open{from}; !open.empty();) {
      const Ref<Block> block = open.back();
      open.pop_back();
      if (!met.insert(block.get()).second) continue;
      if (is_goal(block)) return true;
      for (const Ref<Block>& next : Next(block)) open.push_back(next);
    }
    return false;
  }
  [[nodiscard]] bool Reaches(const Ref<Block>& block, const Ref<Block>& avoided = nullptr) const {
    return Leads(blocks[0], avoided, [&](const auto& one) { return one == block; });
  }
  [[nodiscard]] bool Dominates(const Ref<Block>& a, const Ref<Block>& b) const { return Reaches(b) && !Reaches(b, a); }
  [[nodiscard]] bool PostDominates(const Ref<Block>& a, const Ref<Block>& b) const {
    const auto is_exit = [&](const auto& one) { return Next(one).empty(); };
    return Reaches(b) && Leads(b, nullptr, is_exit) && !Leads(b, a, is_exit);
  }
  [[nodiscard]] bool Precedes(const Ref<Block>& a, const Ref<Block>& b) const {
    return std::ranges::count(Next(a), b) != 0;
  }
  [[nodiscard]] bool LoopContains(const Ref<Block>& header, const Ref<Block>& block) const {
    const auto is_latch = [&](const auto& one) { return Dominates(header, one) && Precedes(one, header); };
    return block == header ? std::ranges::any_of(blocks, is_latch) : Reaches(block) && Leads(block, header, is_latch);
  }

  Blocks blocks;
};

void Compare(const Ref<Function>& function) {
  const Naive naive{function->blocks};
  const Flow flow(function);
  const Blocks order = flow.order();
  const auto place = [&](const Ref<Block>& block) { return std::ranges::find(order, block) - order.begin(); };
  for (const Ref<Block>& a : naive.blocks) {
    REQUIRE(flow.Successors(a->label) == naive.Next(a));
    REQUIRE(flow.Reaches(a) == naive.Reaches(a));
    REQUIRE((place(a) < std::ssize(order)) == naive.Reaches(a));
    Set predecessors, frontier, loop;
    std::size_t depth = 0;
    for (const Ref<Block>& b : naive.blocks) {
      REQUIRE(flow.Dominates(a, b) == naive.Dominates(a, b));
      REQUIRE(flow.PostDominates(a, b) == naive.PostDominates(a, b));
      REQUIRE(flow.LoopContains(a, b) == naive.LoopContains(a, b));
      if (a != b)
        REQUIRE(naive.Dominates(b, a) ==
                (flow.ImmediateDominator(a) && naive.Dominates(b, flow.ImmediateDominator(a))));
      if (a != b)
        REQUIRE(naive.PostDominates(b, a) ==
                (flow.ImmediatePostDominator(a) && naive.PostDominates(b, flow.ImmediatePostDominator(a))));
      if (naive.Dominates(a, b)) REQUIRE(place(a) <= place(b));
      if (naive.Reaches(b) && naive.Precedes(b, a)) predecessors.insert(b.get());
      const auto borders = [&](const auto& one) { return naive.Dominates(a, one) && naive.Precedes(one, b); };
      if (std::ranges::any_of(naive.blocks, borders) && (a == b || !naive.Dominates(a, b))) frontier.insert(b.get());
      if (naive.LoopContains(a, b)) loop.insert(b.get());
      depth += naive.LoopContains(b, a) ? 1 : 0;
    }
    REQUIRE(SetOf(flow.Predecessors(a)) == predecessors);
    REQUIRE(SetOf(flow.Frontier(a)) == frontier);
    REQUIRE(SetOf(flow.LoopBlocks(a)) == loop);
    REQUIRE(SetOf(flow.loops()).contains(a.get()) == !loop.empty());
    REQUIRE(flow.LoopDepth(a) == depth);
    REQUIRE((depth == 0 ? !flow.LoopOf(a) : flow.LoopDepth(flow.LoopOf(a)) == depth));
    REQUIRE((depth < 2 ? !flow.OuterLoopOf(a) : flow.LoopDepth(flow.OuterLoopOf(a)) == depth - 1));
  }
}

TEST_CASE("dominators, frontiers and loops are what their definitions say") {
  for (std::uint32_t seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    Compare(RandomModule(seed).Draw()->functions[0]);
  }
}

Set Union(const Set& a, const Set& b) {
  Set both = a;
  both.insert(b.begin(), b.end());
  return both;
}

TEST_CASE("liveness is the backward analysis of the textbooks") {
  const DenseAnalysis<Set, Instruction> liveness{
      .lattice = {.join = Union},
      .direction = Direction::kBackward,
      .transfer = [](const Ref<Instruction>& instruction, Set& live) {
        ObjectRef uses = instruction;
        for (const FieldInfo& field : FieldsOf(instruction->GetTypeInfo())) {
          if (field.options.reach != Reach::kOnwards) continue;
          const Any held = field.Read(instruction.get());
          for (const V& one : held.is<V>() ? Array<V>{held.cast<V>()} : held.cast<Array<V>>()) live.erase(one.get());
          uses = WithAttrs(uses, {{field.name, held.is<V>() ? Any(Make<Value>()) : Any(Array<V>())}});
        }
        for (const ObjectRef& used : FreeVariables(uses)) {
          if (used.as<Value>() != nullptr) live.insert(used.get());
        }
      }};
  for (std::uint32_t seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    const Ref<Function> function = RandomModule(seed).Draw()->functions[0];
    const Flow flow(function);
    const DenseFacts facts(flow, liveness);
    for (const Ref<Block>& block : flow.order()) {
      REQUIRE(SetOf(flow.LiveIn(block)) == facts.AtStart(block));
      REQUIRE(SetOf(flow.LiveOut(block)) == facts.AtEnd(block));
    }
  }
}

Ref<Kernel> Counter() {
  return ParseText<Kernel>(
      "kernel(%n) { ^start { %zero = 0; %two = 2; } jump ^head(%zero); ^head(%i) { store %n; } switch %i, ^step, ^odd;"
      "^step { %j = add %i, %two; %k = add %n, %two; } jump ^head(%j); ^odd {} return %i; }");
}

TEST_CASE("a sparse analysis looks only at the blocks that its own facts lead to") {
  enum Parity : std::uint8_t { kNone, kEven, kOdd, kEither };
  const SparseAnalysis<int, Instruction> parity{
      .lattice = {kNone, std::bit_or<>()},
      .boundary = kEither,
      .transfer =
          [](const Ref<Instruction>& one, std::span<const int> in, std::span<int> out) {
            if (const auto* constant = one.as<Const>()) return void(out[0] = constant->value % 2 == 0 ? kEven : kOdd);
            out[0] = in[0] == kEither || in[1] == kEither ? kEither : (in[0] == in[1] ? kEven : kOdd);
          },
      .may_take = [](const Ref<Instruction>& /*one*/, std::span<const int> in,
                     std::size_t i) { return in.empty() || (in[0] >> i & 1) != 0; }};
  const Ref<Kernel> kernel = Counter();
  const SparseFacts facts(Flow(kernel), parity);
  CHECK(facts.Of(kernel->blocks[1]->parameters[0]) == kEven);
  CHECK(facts.Of(kernel->blocks[2]->body[1].as<Arith>()->result) == kEither);
  CHECK((facts.Reaches(kernel->blocks[2]) && !facts.Reaches(kernel->blocks[3])));
  CHECK_ERROR(KeyError, facts.Of(Make<Value>("stray")), "'stray'");
}

TEST_CASE("a sparse analysis runs backwards, through the arguments of jumps") {
  const SparseAnalysis<bool, Instruction> returned{
      .lattice = {false, std::logical_or<>()},
      .direction = Direction::kBackward,
      .transfer = [](const Ref<Instruction>& one, std::span<const bool> results, std::span<bool> operands) {
        std::ranges::fill(operands, results.empty() ? one.as<Return>() != nullptr : results[0]);
      }};
  const Ref<Kernel> kernel = Counter();
  const SparseFacts facts(Flow(kernel), returned);
  for (const Ref<Op>& op : kernel->blocks[0]->body) CHECK(facts.Of(op.as<Const>()->result));
  CHECK_FALSE(facts.Of(kernel->parameters[0]));
}

TEST_CASE("a lattice that does not settle stops at its bound, unless it widens or the edge is not taken") {
  DenseAnalysis<int, Instruction> stores{
      .lattice = {0, [](int a, int b) { return std::max(a, b); }, 50},
      .transfer = [](const Ref<Instruction>& one, int& count) { count += one.as<Store>() && count < 1000 ? 1 : 0; }};
  const Ref<Kernel> kernel = Counter();
  const Flow flow(kernel);
  CHECK_ERROR(LimitError, DenseFacts(flow, stores), "does not settle", "the block '", "max_changes = 50");
  stores.along = [](const Ref<Instruction>& one, std::size_t i, int& /*count*/) { return !one.as<Switch>() || i == 1; };
  CHECK(DenseFacts(flow, stores).AtEnd(kernel->blocks[3]) == 1);
  CHECK_FALSE(DenseFacts(flow, stores).Reaches(kernel->blocks[2]));
  stores.along = nullptr;
  stores.lattice.join = [](int known, int other) { return other > 5 ? 1000 : std::max(known, other); };
  CHECK(DenseFacts(flow, stores).AtEnd(kernel->blocks[3]) == 1000);
}

std::string Faults(std::string_view blocks) {
  std::string text;
  for (const Diagnostic& one : Diagnose(ParseText<Kernel>(StrCat("kernel(%n) {\n", blocks, "}"), {.source = "in"})))
    text += FormatDiagnostic(one) + '\n';
  return text;
}

TEST_CASE("the verifier gives the place of each faulty use and jump") {
  CHECK(Faults("^a { %x = add %x, %n; } return;") ==
        "in:2:15: error: the variable 'x' is used where its definition does not dominate\nin:2:6: note: it is defined "
        "here\n");
  CHECK(
      Faults("^a {} switch %n, ^b, ^c;\n^b { %x = 1; } jump ^c;\n^c { %f = for %n with %c = %n { yield %x; } } return;")
          .starts_with("in:4:39: error: the variable 'x'"));
  CHECK(Faults("^a {} return;\n^b { store %x; %x = 1; } return;").starts_with("in:3:12: error"));
  CHECK(Faults("^a {} jump ^b(%n, %n);\n^b(%x) {} return;")
            .starts_with("in:2:12: error: the block 'b' takes 1 argument, but is given 2\n"));
  CHECK(Faults("^a {} jump ^lost;").starts_with("in:2:"));
  CHECK(Faults("^a {} jump ^a;").starts_with("in:2:12: error: this jumps to the block 'a', which is the entry"));
  CHECK(Faults("^a { %s = scope { ^x {} jump ^b; } } jump ^b; ^b {} return;") ==
        "in:2:30: error: this jumps to the block 'b', which its region does not have\n");
  CHECK(Faults("^a { %x = 1; %x = 2; } return;").find("'x' is bound twice") != std::string::npos);
  CHECK(Faults("^a {} jump ^c; ^b {} return %x; ^c { %x = 1; } jump ^b;").empty());
  CHECK_ERROR(DiagnosticError, Flow(ParseText<Kernel>("kernel() { ^a {} jump ^lost; }")), "the block 'lost'");
  CHECK_ERROR(KeyError, Flow(Counter()).Frontier(Counter()->blocks[0]), "no block of the region");
  CHECK_ERROR(TypeError, Flow(Counter()->blocks[0]), "regions.Block", "`region`");
}

TEST_CASE("Generate and Reduce make only valid SSA") {
  std::size_t with_joins = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const Ref<Kernel> kernel = Generate<Kernel>(seed, {.size = 100, .exclude = {"regions.Call", "regions.Scope"}});
    REQUIRE(DiagnoseSsa(kernel).empty());
    const auto has_join = [](const Ref<Kernel>& one) {
      const Flow own(one);
      return std::ranges::any_of(own.order(), [&](const auto& block) { return own.Predecessors(block).size() > 1; });
    };
    if (has_join(kernel) && ++with_joins < 5) REQUIRE(DiagnoseSsa(Reduce(kernel, has_join)).empty());
  }
  CHECK(with_joins > 40);
}

}  // namespace test::regions::analyses_test
