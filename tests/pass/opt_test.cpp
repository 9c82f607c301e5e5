#include <filesystem>
#include <reflir/pass.hpp>
#include <sstream>

#include "../examples/loops.hpp"
#include "support/check.hpp"
#include "support/paths.hpp"

namespace loops::opt_test {

using namespace reflir;
using Pass = BasicPass<Expr>;

struct Outcome {
  int code;
  std::string out;
  std::string err;

  [[nodiscard]] bool Says(std::string_view text) const { return err.find(text) != std::string::npos; }
};

const std::vector<Pass>& Passes() {
  static const std::vector<Pass> kPasses{
      {"plus_zero", ParseRules<Expr>("?x + 0 => ?x")},
      {"swap", ParseRules<Expr>("turn: ?x * ?y => ?y * ?x")},
      {"lint", [](const Ref<Expr>& root, Diagnostics& out) { return out.Warning("dull").Note(root, "here"), root; }},
      Pass::Pipeline("all", {{"one", ParseRules<Expr>("?x - 1 => ?x + 0")},
                             {"unlet", ParseRules<Expr>("let ?v = ?e in ?body => ?body")},
                             {"swap", [](const Ref<Expr>&) -> Ref<Expr> { throw KeyError("lost"); }}}),
  };
  return kPasses;
}

Outcome Opt(std::vector<const char*> words, const std::string& input, const std::vector<Pass>& passes = Passes()) {
  words.insert(words.begin(), "bin/my opt");
  std::istringstream in(input);
  std::ostringstream out, err;
  const int code =
      OptMain<Expr>(static_cast<int>(words.size()), words.data(), passes, {.in = &in, .out = &out, .err = &err});
  return {code, out.str(), err.str()};
}

TEST_CASE("passes run in the order of their flags, however those are spelt") {
  CHECK(Opt({"--one", "-plus-zero", "-"}, "2 - 1").out == "2\n");
  CHECK(Opt({"--plus_zero", "--one"}, "2 - 1").out == "2 + 0\n");
  const Outcome loud = Opt({"--one", "--one", "--print-after-all", "--timing"}, "2 - 1");
  CHECK(loud.code == 0);
  CHECK(loud.err.starts_with("// -----// IR Dump After one //----- //\n2 + 0\n\n// -----// IR Dump After one"));
  CHECK(loud.Says("     2  one\n"));
  const Outcome help = Opt({"--help"}, "");
  CHECK((help.code == 0 &&
         help.out.find("  --all                 Runs one, unlet, swap\n  --one\n") != std::string::npos));
}

TEST_CASE("wrong usage gives 2, and bad input 1") {
  for (const auto& [words, message] :
       std::vector<std::pair<std::vector<const char*>, const char*>>{{{"--plus-zeor"}, "did you mean 'plus_zero'"},
                                                                     {{"-o"}, "needs the name of a file"},
                                                                     {{"-o="}, "needs the name of a file"},
                                                                     {{"a", "b"}, "one input"},
                                                                     {{"--timing=maybe"}, "true or false"},
                                                                     {{"--swap=1"}, "takes no value"}}) {
    const Outcome outcome = Opt(words, "1");
    CHECK_MESSAGE((outcome.code == 2 && outcome.Says(message) && outcome.out.empty()), outcome.err);
  }
  CHECK(Opt({}, "1", {Passes()[0], {"plus-zero", std::vector<Rule>()}}).Says("cannot have its name as a flag"));
  CHECK(Opt({}, "1", {{"timing", std::vector<Rule>()}}).code == 2);

  const Outcome syntax = Opt({}, "1 +\n* 2");
  CHECK((syntax.code == 1 && syntax.err == "<stdin>:2:1: error: expected a loops.Expr but found '*'\n* 2\n^\n"));
  CHECK(Opt({}, "x").Says("<stdin>:1:1: error: the variable 'x'"));
  for (const char* input : {"", "null", "x"}) CHECK(Opt({}, input).code == 1);
  const Outcome absent = Opt({"no/such/file"}, "");
  CHECK((absent.code == 1 && absent.Says("no/such/file")));
}

TEST_CASE("the output file is written only on success") {
  const test::Scratch folder;
  const std::string path = (folder.path() / "out").string();
  CHECK(Opt({"-o", path.c_str()}, "1+2").out.empty());
  CHECK(Opt({"-o", path.c_str()}, "1+").code == 1);
  CHECK(Opt({path.c_str(), StrCat("-o=", path).c_str(), "--one"}, "").code == 0);
  CHECK(ReadFile(path).bytes == "1 + 2\n");
}

TEST_CASE("a pass that fails gives its input and a command that fails in the same way") {
  const Outcome broken = Opt({"--all"}, "let END = 2 - 1 in END");
  CHECK((broken.code == 1 && broken.out.empty()));
  CHECK(broken.Says("error: the variable 'END' is used outside"));
  CHECK(broken.err.ends_with("\n'bin/my opt' --unlet <<'END_'\nlet END = 2 + 0 in END\nEND_\n"));
  CHECK(Opt({"--unlet"}, "let END = 2 + 0 in END").code == 1);
  CHECK(Opt({"--unlet", "--verify-each=false"}, "let t = 1 in t").out == "t\n");

  // The flag of this one's name is another pass's.
  const Outcome thrown = Opt({"--all"}, "2 - 1");
  CHECK(thrown.Says("error: the pass 'swap': lost"));
  CHECK(thrown.err.ends_with(" --all <<'END'\n2 - 1\nEND\n"));
}

TEST_CASE("rules that never settle stop, and are named") {
  const Outcome outcome = Opt({"--swap"}, "1 * 2");
  CHECK(outcome.code == 0);
  CHECK(outcome.Says("warning: the pass 'swap' stopped at its bound; still at work: 'turn'"));
}

TEST_CASE("each part of a split file stands alone, and keeps its line numbers") {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const std::string text = StrCat("\xEF\xBB\xBF", "1 + 0", end, "// -----", end, "+", end, "  // ----- ", end, "3",
                                    end, "// -----", end, "// Nothing.");
    const Outcome outcome = Opt({"--split-input-file", "--plus-zero"}, text);
    CHECK(outcome.code == 1);
    CHECK(outcome.out == "1\n// -----\n// -----\n3\n// -----\n");
    CHECK(outcome.err.starts_with("<stdin>:3:1: error"));
  }
}

TEST_CASE("expected diagnostics must all come, on their lines, and no others") {
  const auto verify = [](const std::string& text, const char* pass = "--one") {
    return Opt({"--verify-diagnostics", "--split-input-file", pass}, text);
  };
  for (const char* good :
       {"x // expected-error {{'x'}}", "// expected-error @+2 {{'x'}}\n\nx",
        "// expected-error@below {{'x'}}\n// Other.\nx\n+ y\n// expected-error @above {{'y'}}",
        "x + y // expected-error {{'x'}} expected-error {{'y'}}", "1 + } // expected-error {{found '}'}}",
        "1 // As expected-ish.", "1\n// -----\nx\n// expected-error @-1 {{outside}}"}) {
    const Outcome outcome = verify(good);
    CHECK_MESSAGE((outcome.code == 0 && outcome.err.empty()), outcome.err);
  }
  CHECK(verify("1 // expected-warning {{dull}}", "--lint").code == 0);
  CHECK(verify("1 // expected-warning {{dull}} expected-note {{here}}", "--lint").code == 0);
  CHECK(verify("let t = 1 in t // expected-error {{'t'}}", "--unlet").code == 0);

  for (const auto& [bad, message] : std::vector<std::pair<const char*, const char*>>{
           {"x", "<stdin>:1:1: error: unexpected error: the variable 'x'"},
           {"1 // expected-error {{never}}", "<stdin>:1: error: the expected error 'never' did not come"},
           {"x\n// expected-error {{'x'}}", "unexpected error"},
           {"x // expected-warning {{'x'}}", "did not come"},
           {"x // expected-error {{'y'}}", "did not come"},
           {"1 // expected-error never", "write this as"},
           {"1 // expected-error-re {{.*}}", "write this as"},
           {"1 // expected-remark {{a}}", "only an error"},
           {"1 // expected-eror {{a}}", "only an error"},
           {"// expected-error {{a}}", "did not come"}}) {
    const Outcome outcome = verify(bad);
    CHECK_MESSAGE((outcome.code == 1 && outcome.Says(message)), outcome.err);
  }
}

}  // namespace loops::opt_test
