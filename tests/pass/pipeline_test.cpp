#include <reflir/pass.hpp>
#include <sstream>

#include "../examples/loops.hpp"
#include "support/check.hpp"

namespace loops::pipeline_test {

using namespace reflir;
using Pass = BasicPass<Expr>;

Pass Rules(const char* name, std::string_view rules) { return {name, ParseRules<Expr>(rules)}; }
const Pass& Halve() {
  static const Pass kPass("halve", [](const Ref<Expr>& root) -> Ref<Expr> {
    return root.as<Int>() != nullptr && root.as<Int>()->value > 1 ? Make<Int>(root.as<Int>()->value / 2) : root;
  });
  return kPass;
}

std::string Outline(const std::vector<PassReport>& reports) {
  return StrJoin(reports, [](const PassReport& one) { return StrCat(one.depth, one.name, one.changed ? "+" : ""); });
}

TEST_CASE("pipelines nest, repeat until nothing changes, and report each run") {
  const Pass drop = Rules("drop", "zero: ?x + 0 => ?x");
  std::ostringstream dump;
  std::string order;
  const auto result =
      RunPasses(ParseText<Expr>("4 + 0"), {Pass::Pipeline("all", {drop, Pass::FixedPoint("fix", {Halve()})}), drop},
                {.dump = &dump, .on_pass = [&](const PassReport& one, const Ref<Expr>&) { order += one.name[0]; }});
  CHECK(ToText(result.root) == "1");
  CHECK(Outline(result.reports) == "0all+, 1drop+, 1fix+, 2halve+, 2halve+, 2halve, 0drop");
  CHECK(order == "dhhhfad");
  CHECK(result.reports[0].fired.at("zero") == 1);
  CHECK(result.reports[0].seconds >= result.reports[2].seconds);
  CHECK(dump.str() == "// after drop\n4\n// after halve\n2\n// after halve\n1\n");
  CHECK(FormatTiming(result.reports).find("     3      halve\n") != std::string::npos);
}

TEST_CASE("a fixed point ends when passes undo each other, and names those that never settle") {
  const Pass both = Pass::FixedPoint("both", {Rules("there", "1 => 2"), Rules("back", "2 => 1")});
  CHECK(Outline(RunPasses(ParseText<Expr>("1"), {both}).reports) == "0both+, 1there+, 1back+");

  const Pass grow("grow", [](const Ref<Expr>& root) { return Make<Add>(root, Make<Int>(1)); });
  const auto result = RunPasses(ParseText<Expr>("0"), {Pass::FixedPoint("fix", {Halve(), grow}, {.max_rounds = 3})});
  CHECK(ToText(result.root) == "0 + 1 + 1 + 1");
  CHECK_FALSE(result.reports[0].converged);
  CHECK(result.reports[0].unsettled == std::vector<std::string>{"grow"});
  CHECK_ERROR(ValueError, Pass::FixedPoint("fix", {}, {.max_rounds = 0}), "at least one round");
}

TEST_CASE("verification finds the pass that broke the graph") {
  const Pass unlet("unlet", [](const Ref<Expr>& root) { return root.as<Let>()->body; });
  const Ref<Expr> input = ParseText<Expr>("let t = 1 in t + 1", {.source = "f"});
  std::vector<std::string> failed;
  const BasicPassOptions<Expr> options{.verify = true, .on_failure = [&](const AnyPass& pass, const Ref<Expr>& root) {
                                         failed.push_back(pass.name() + (root.same_as(input) ? "" : "?"));
                                       }};
  CHECK_ERROR(DiagnosticError, RunPasses(input, {Pass::Pipeline("all", {Halve(), unlet})}, options), "the pass 'unlet'",
              "f:1:5: error: the variable 't'");
  CHECK(failed == std::vector<std::string>{"unlet", "all"});
  CHECK(ToText(RunPasses(input, {unlet}).root) == "t + 1");
  CHECK_ERROR(DiagnosticError, RunPasses(ParseText<Expr>("x"), {}, {.verify = true}), "'x'");
  CHECK(RunPasses(input, {unlet}, {.verify = true, .diagnose = {.allow_free_variables = true}}).reports[0].changed);
}

TEST_CASE("a pass that throws, reports an error or gives no root is named") {
  const auto run = [](const Pass& pass) { return RunPasses(ParseText<Expr>("1"), {pass}); };
  CHECK_ERROR(Error, run({"odd", [](const Ref<Expr>&) -> Ref<Expr> { throw std::logic_error("no"); }}),
              "the pass 'odd': no");
  CHECK_ERROR(ValueError, run({"none", [](const Ref<Expr>&) { return Ref<Expr>(); }}), "'none'", "no loops.Expr");
  CHECK_ERROR(DiagnosticError,
              run({"lint",
                   [](const Ref<Expr>& root, Diagnostics& out) {
                     out.Error("bad");
                     return root;
                   }}),
              "'lint'", "1:1: error: bad");
  CHECK_ERROR(ValueError, Pass("empty", std::function<Ref<Expr>(const Ref<Expr>&)>()), "has no function");
  CHECK_ERROR(ValueError, RunPasses(Ref<Expr>(), {Halve()}), "null");
}

}  // namespace loops::pipeline_test
