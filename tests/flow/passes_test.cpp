// The stock passes, on an IR with regions and several results.
#include <sstream>

#include "support/check.hpp"
#include "support/regions.hpp"

namespace test::regions::passes_test {

using Local = BasicPass<Function>;
using Whole = BasicPass<Module>;

const StockPasses<Function>& Stock() {
  static const StockPasses<Function> kStock(Semantics());
  return kStock;
}

Whole Each(const Local& pass) { return Whole::ForEach<Function>(pass.name(), {pass}); }

std::vector<Whole> SsaPasses() {
  std::vector<Whole> all{Stock().Inline<Module>({.max_recursion = 1})};
  for (const Local& pass : {Stock().RemoveDeadCode(), Stock().PropagateConstants(), Stock().NumberValues(),
                            Stock().HoistInvariants(), Stock().Sink(), Stock().RotateLoops(), Stock().DuplicateTails(),
                            Stock().CleanBlocks(), Stock().OrderBlocks()}) {
    all.push_back(Each(pass));
  }
  return all;
}

TEST_CASE("random programs do the same after each pass, in any order") {
  const std::vector<Whole> passes = SsaPasses();
  std::map<std::string, int> changes;
  int finished = 0;
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Ref<Module> module = RandomModule(seed).Draw();
    const Interpreter::Numbers arguments{seed % 5, seed % 7 + 1};
    const Trace expected = Interpreter::Run(*module, arguments);
    finished += expected.end != Trace::kRunsOn ? 1 : 0;
    const auto run = [&](const Whole& pass, bool gives_ssa) {
      CAPTURE(pass.name());
      const BasicPassResult<Module> result = RunPasses(module, {pass}, {.verify = true});
      changes[pass.name()] += result.root != module ? 1 : 0;
      module = result.root;
      REQUIRE(Interpreter::Run(*module, arguments).Agrees(expected));
      for (const Ref<Function>& function : module->functions) REQUIRE((!gives_ssa || DiagnoseSsa(function).empty()));
    };
    run(Each(Stock().IntoSsa()), true);
    std::mt19937 random(seed);
    for (int step = 0; step < 8; ++step) run(passes[random() % passes.size()], true);
    run(Each(Stock().OutOfSsa()), false);
    if (seed % 8 == 0) REQUIRE(StructuralEqual(ParseText<Module>(ToText(module)), module));
    if (seed % 8 == 0) run(Each(Stock().IntoSsa()), true);
  }
  CHECK(finished > 150);
  for (const auto& [name, count] : changes) CHECK_MESSAGE(count > 10, name);
}

std::string After(const std::vector<Local>& passes, std::string_view blocks) {
  const auto function = ParseText<Function>(StrCat("func @f(%n) { ", blocks, " }"), {.source = "in"});
  const std::string text = OnOneLine(RunPasses(function, passes, {.verify = true}).root);
  return text.substr(14, text.size() - 16);
}

TEST_CASE("into SSA adds only the parameters that are needed, and out of it only the copies") {
  const char* text =
      "^a { %i = 0; %t = 1; } jump ^b; ^b { %t = 1; %i = add %i, %t; } switch %n, ^b, ^c; ^c {} return %i;";
  CHECK(After({Stock().IntoSsa()}, text) ==
        "^a { %i = 0; %t = 1; } jump ^b(%i); ^b(%i_1) { %t_1 = 1; %i_2 = add %i_1, %t_1; } switch %n, ^b(%i_2), ^c; ^c "
        "{} return %i_2;");
  CHECK(After({Stock().IntoSsa(), Stock().OutOfSsa()}, text).find("= %i") == std::string::npos);
  CHECK(After({Stock().OutOfSsa()},
              "^a { %p = load; %q = load; } jump ^b(%p, %q); ^b(%x, %y) { store %x; } jump ^b(%y, %x);") ==
        "^a { %x = load; %y = load; } jump ^b; ^b { store %x; %y_1 = %x; %x = %y; %y = %y_1; } jump ^b;");
}

TEST_CASE("what may fail or has an effect stays where it is") {
  const char* text =
      "^a {} jump ^b; ^b { %q, %r = divmod %n, %n; %m = load; store %n; } switch %n, ^b, ^c; ^c {} return;";
  CHECK(After({Stock().RemoveDeadCode(), Stock().HoistInvariants(), Stock().Sink(), Stock().NumberValues(),
               Stock().PropagateConstants()},
              text) == text);
}

TEST_CASE("dead code goes, also a cycle of it and a pure region") {
  CHECK(After({Stock().RemoveDeadCode()},
              "^a { %f = for %n with %c = %n { %d = add %c, %c; yield %d; } } jump ^b(%n); "
              "^b(%i) { %j = add %i, %n; } switch %n, ^b(%j), ^c; ^c {} return;") ==
        "^a {} jump ^b; ^b {} switch %n, ^b, ^c; ^c {} return;");
  const char* endless = "^a { %s = scope { ^x {} jump ^y; ^y {} jump ^y; } } return;";
  CHECK(After({Stock().RemoveDeadCode()}, endless) == endless);
}

TEST_CASE("constants flow only along the edges that are taken") {
  CHECK(After({Stock().PropagateConstants(), Stock().RemoveDeadCode(), Stock().CleanBlocks()},
              "^a { %two = 2; %nine = 9; } jump ^b(%two); ^b(%k) { %q, %r = divmod %nine, %k; } switch %r, ^c, ^d; "
              "^c {} jump ^b(%n); ^d {} return %q;") == "^a { %q = 4; } return %q;");
}

TEST_CASE("equal values are one, and a load is only until a store") {
  CHECK(After({Stock().NumberValues()},
              "^a { %x = load; %y = load; %s = add %x, %n; %t = add %n, %y; %u = sub %x, %n; %v = sub %n, %x; store "
              "%t; %z = load; } "
              "return %u, %v, %z;") ==
        "^a { %x = load; %s = add %x, %n; %u = sub %x, %n; %v = sub %n, %x; store %s; %z = load; } return %u, %v, %z;");
}

TEST_CASE("an invariant leaves all the loops that it can, and a region that repeats") {
  CHECK(After({Stock().HoistInvariants()},
              "^a {} switch %n, ^b, ^c; ^b { %m = load; %f = for %n with %c = %n { %x = mul %n, %n; %y = add %x, %m; "
              "%z = add %y, %c; yield %z; } } "
              "switch %f, ^b, ^c; ^c {} return;") ==
        "^a {} switch %n, ^b, ^c; ^b { %x = mul %n, %n; } jump ^b_1; ^b_1 { %m = load; %y = add %x, %m; "
        "%f = for %n with %c = %n { %z = add %y, %c; yield %z; } } switch %f, ^b_1, ^c; ^c {} return;");
}

TEST_CASE("a rotated loop has one block and no jump") {
  CHECK(After({Stock().RotateLoops()},
              "^a {} jump ^h(%n); ^h(%i) {} switch %i, ^e, ^b; ^b { %j = load; } jump ^h(%j); ^e {} return %i;") ==
        "^a {} switch %n, ^e(%n), ^b; ^b { %j = load; } switch %j, ^e(%j), ^b; ^e(%i) {} return %i;");
}

TEST_CASE("a call is inlined after its callee's own, and a cycle stays") {
  const auto module = ParseText<Module>(
      "func @top(%n) { ^a { call @middle(%n) -> (%r); call @top(%r) -> (); } return; }"
      "func @middle(%n) { ^a { call @leaf(%n) -> (%r); } switch %r, ^b, ^c; ^b {} return %n; ^c {} return %r; }"
      "func @leaf(%n) { ^a { %r = mul %n, %n; } return %r; }");
  CHECK(OnOneLine(RunPasses(module, {Stock().Inline<Module>()}, {.verify = true}).root->functions[0]) ==
        "func @top(%n) { ^a { %r = mul %n, %n; } switch %r, ^a_1(%n), ^a_1(%r); ^a_1(%r_1) { call @top(%r_1) -> (); } "
        "return; }");
  CHECK(RunPasses(module, {Stock().Inline<Module>({.max_callee = 1})}).root == module);
}

TEST_CASE("a pass says what it lacks") {
  CHECK_ERROR(DiagnosticError, After({Stock().NumberValues()}, "^a { %x = 1;\n%x = 2; } return;"), "'number_values'",
              "in:2:1", "'x' is defined more than once");
  CHECK_ERROR(DiagnosticError, After({Stock().Sink()}, "^a { %x = add %x, %n; } return;"), "in:1:29",
              "does not dominate");
  const StockPasses<Function> bare(InstructionSet<>{});
  CHECK_ERROR(TypeError, After({bare.PropagateConstants()}, "^a {} return;"), "`fold`");
  CHECK_ERROR(TypeError, After({bare.IntoSsa()}, "^a { %x = add %x, %n; } return;"), "`undefined`");
  const auto kernel = ParseText<Kernel>("kernel(%n) { ^a {} jump ^b(%n); ^b(%x) {} return %x; }");
  CHECK_ERROR(TypeError, RunPasses(kernel, {StockPasses<Kernel>(Semantics()).OutOfSsa()}), "kAssignedRegion");
}

TEST_CASE("no depth of regions and no length of a chain overflows the stack") {
  constexpr int kDepth = 20'000;
  const V n = Make<Value>("n"), x = Make<Value>("x");
  Ref<For> loop;
  for (int i = 0; i < kDepth; ++i) {
    const V square = Make<Value>("s");
    Ops body{Make<Arith>(square, Arith::kMul, n, n), Make<Yield>(loop ? loop->result : square)};
    if (loop) body.insert(body.begin(), loop);
    loop = Make<For>(Make<Value>("f"), n, n, Make<Value>("c"), body);
  }
  Blocks blocks{Make(Block{Make<Label>("b"), {}, {loop}, Make(Return{{x, loop->result}})})};
  for (int i = 0; i < kDepth; ++i) {
    blocks.push_back(
        Make(Block{Make<Label>("b"), {}, {Make<Arith>(x, Arith::kAdd, x, n)}, Make<Jump>(blocks.back()->label)}));
  }
  std::ranges::reverse(blocks);
  std::vector<Whole> passes = SsaPasses();
  passes.insert(passes.begin(), Each(Stock().IntoSsa()));
  const auto result = RunPasses(Make(Module{{Make(Function{Make<Name>("f"), {n}, blocks})}}), passes).root;
  CHECK(result->functions[0]->blocks.size() == 1);
  CHECK(Diagnose(result).empty());
}

Ref<Module> ManyFunctions() {
  std::string text;
  for (int i = 0; i < 40; ++i)
    text += StrCat("func @f", i, "(%n) { ^a { ", i % 4 == 0 ? "%x = 1; %y = add %x, %n;" : "", " } return %n; }\n");
  return ParseText<Module>(text);
}

TEST_CASE("on any number of threads, results, warnings and the error are the same") {
  const Ref<Module> module = ManyFunctions();
  const auto outcome = [&](std::size_t threads, std::string_view failing) {
    const Local note("note", [&](const Ref<Function>& function, Diagnostics& out) {
      if (function->name->name.ends_with(failing)) throw KeyError("lost in ", function->name->name);
      out.Warning(function->name->name);
      return function;
    });
    const auto result =
        RunPasses(module, {Whole::ForEach<Function>("all", {note, Stock().RemoveDeadCode()}, {threads})});
    std::string text = ToText(result.root);
    for (const Diagnostic& warning : result.reports[0].warnings) text += warning.message;
    for (const PassReport& report : result.reports) text += StrCat(report.name, report.depth, report.changed);
    CHECK(result.root->functions[1] == module->functions[1]);
    return text;
  };
  CHECK(outcome(1, "none").find("f0f1f2f3") != std::string::npos);
  for (const std::size_t threads : {0, 2, 7}) {
    CHECK(outcome(threads, "none") == outcome(1, "none"));
    CHECK_ERROR(KeyError, outcome(threads, "3"), "'all'", "'note'", "lost in f3");
  }
}

TEST_CASE("a fixed point leaves out the functions that have settled") {
  int runs = 0;
  const Local count("count", [&](const Ref<Function>& function) {
    ++runs;
    return function;
  });
  const Whole all = Whole::ForEach<Function>("all", {count, Stock().RemoveDeadCode()});
  CHECK(RunPasses(ManyFunctions(), {Whole::FixedPoint("settle", {all}), all}).reports[0].converged);
  CHECK(runs == 40 + 10 + 40);
}

TEST_CASE("in a tool, a pass inside a ForEach has a flag") {
  const char* words[] = {"opt", "--remove-dead-code"};
  std::istringstream in("func @f() { ^a { %x = 1; } return; }");
  std::ostringstream out;
  const Local inner = Local::Pipeline("inner", {Stock().Sink(), Stock().RemoveDeadCode()});
  CHECK(OptMain<Module>(2, words, {Whole::ForEach<Function>("all", {inner})}, {.in = &in, .out = &out, .err = &out}) ==
        0);
  CHECK(out.str() == "func @f() {\n  ^a {} return;\n}\n");
}

TEST_CASE("an analysis is made once for each node, and goes with that") {
  Analyses analyses;
  const Ref<Function> kept = ManyFunctions()->functions[0];
  const auto flow = analyses.Get<ControlFlow<Block>>(kept);
  for (int i = 0; i < 100; ++i) CHECK(analyses.Get<ControlFlow<Block>>(DeepCopy(kept)) != flow);
  CHECK(analyses.Get<ControlFlow<Block>>(kept) == flow);
  CHECK(analyses.size() < 8);
}

}  // namespace test::regions::passes_test
