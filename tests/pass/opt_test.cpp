#include <filesystem>
#include <reflir/impl/node/lines.hpp>
#include <reflir/impl/text/regex.hpp>
#include <reflir/pass.hpp>
#include <reflir/text/lexicon.hpp>
#include <sstream>

#include "../examples/loops_passes.hpp"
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
      {"lint",
       [](const Ref<Expr>& root, Diagnostics& out) {
         out.Warning("dull").Note(root, "here");
         return root;
       }},
      Pass::Pipeline("all",
                     {{"one", ParseRules<Expr>("?x - 1 => ?x + 0")},
                      {"unlet", [](const Ref<Expr>& root) { return root.as<Let>() ? root.as<Let>()->body : root; }},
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
         help.out.find("  --all                   Runs one, unlet, swap\n  --one\n") != std::string::npos));
}

TEST_CASE("--format changes only white space, and with =check nothing") {
  CHECK(Opt({"--format"}, "(x)+01 // a").out == "(x) + 01  // a\n");
  CHECK(Opt({"--format", "--split-input-file"}, "1+2\n// -----\n3*4\n").out == "1 + 2\n// -----\n3 * 4\n");
  const Outcome same = Opt({"--format=check"}, "1 + 2\n");
  CHECK((same.code == 0 && same.out.empty() && same.err.empty()));
  const Outcome other = Opt({"--format=check"}, "// a\n1+2\n");
  CHECK((other.code == 1 && other.out.empty() && other.Says(":2: error: --format would change")));
  CHECK(Opt({"--format", "--one"}, "1").code == 2);
  const Pass own("format", ParseRules<Expr>("1 => 2"));
  CHECK(Opt({"--format"}, "1", {own}).out == "2\n");
}

TEST_CASE("--format can replace its input, but leaves one with a syntax error as it is") {
  const test::Scratch scratch;
  for (const auto& [before, after] : {std::pair{"1+2", "1 + 2\n"}, {"1+\n*", "1+\n*"}}) {
    const std::string file = scratch.Write("a", before).string();
    const Outcome outcome = Opt({file.c_str(), "--format", "-o", file.c_str()}, "");
    CHECK(ReadFile(file).bytes == after);
    CHECK(outcome.Says("a:2:1: error") == (outcome.code == 1));
  }
}

TEST_CASE("wrong usage gives 2, and bad input 1") {
  for (const auto& [words, message] :
       std::vector<std::pair<std::vector<const char*>, const char*>>{{{"--plus-zeor"}, "did you mean 'plus_zero'"},
                                                                     {{"-o"}, "needs the name of a file"},
                                                                     {{"-o", "--one"}, "'--one' is a flag"},
                                                                     {{"--verify-diagnostics=some"}, "only-expected"},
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
        "1 // As expected-ish.", "1 // unexpected-errors are bad", "1 // expected-errors are fine",
        "x // expected-error-re {{variable '{{[a-z]{1}}}' is {{used|bound}} out}}",
        "// expected-error-re @below {{{{^the}}}}\nx", "1\n// -----\nx\n// expected-error @-1 {{outside}}"}) {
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
           {"1 // expected-error-re {{a{{(}}}}", "wrong regular expression"},
           {"x // expected-error-re {{variable .x.}}", "did not come"},
           {"x // expected-error-re {{variable {{[0-9]+}}}}", "did not come"},
           {"x // unexpected-error {{'x'}}", "unexpected error"},
           {"1 // expected-remark {{a}}", "only an error"},
           {"1 // expected-eror {{a}}", "only an error"},
           {"// expected-error {{a}}", "did not come"}}) {
    const Outcome outcome = verify(bad);
    CHECK_MESSAGE((outcome.code == 1 && outcome.Says(message)), outcome.err);
  }
}

TEST_CASE("only-expected lets other diagnostics pass, and a marker may be given") {
  CHECK(Opt({"--verify-diagnostics=only-expected"}, "x + y // expected-error {{'x'}}").code == 0);
  CHECK(Opt({"--verify-diagnostics=only-expected"}, "y // expected-error {{'x'}}").code == 1);
  CHECK(Opt({"--verify-diagnostics=all"}, "x + y // expected-error {{'x'}}").code == 1);
  CHECK(Opt({"--split-input-file=%%"}, "1\n// -----\n+ 2\n%%\n3").out == "1 + 2\n// -----\n3\n");
}

TEST_CASE("an input that has expected errors is never replaced by what is left of it") {
  const test::Scratch folder;
  const std::string path = (folder.path() / "in").string();
  const std::string other = (folder.path() / "out").string();
  const std::string text = "1\n// -----\nx // expected-error {{'x'}}\n";
  WriteFile(path, text);
  CHECK(
      Opt({"--verify-diagnostics", "--split-input-file", path.c_str(), "-o", path.c_str()}, "").Says("left as it was"));
  CHECK(Opt({"--verify-diagnostics", "--split-input-file", "-o", path.c_str()}, text).code == 1);
  CHECK(ReadFile(path).bytes == text);
  CHECK(Opt({"--verify-diagnostics", "--split-input-file", path.c_str(), "-o", other.c_str()}, "").code == 0);
  CHECK(ReadFile(other).bytes == "1\n// -----\n");
}

TEST_CASE("regular expressions are POSIX's extended ones") {
  const auto finds = [](const char* expression, const char* text) { return detail::Regex<>(expression).IsIn(text); };
  CHECK((finds("^(ab|c)*d$", "abcabd") && !finds("^(ab|c)*d$", "abad") && finds("", "") && finds("^(a|)b", "b")));
  CHECK((finds("^a{2,3}$", "aaa") && !finds("^a{2,3}$", "aaaa") && !finds("a{2,}", "a") && finds("a?\\.", "x.")));
  CHECK((finds("[]-]", "]") && finds("[^[:digit:]a-f]", "0g") && !finds("[^[:digit:]a-f]", "09af")));
  CHECK(!finds("(a*)*b", std::string(10'000, 'a').c_str()));
  for (const char* wrong : {"(", ")", "[a", "*", "a{3,2}", "\\d", "[z-a]", "[[:word:]]", "a{255}{255}{255}"}) {
    CHECK_THROWS_AS(finds(wrong, ""), ValueError);
  }
}

TEST_CASE("a part far down a file, and an error far down a text or a line, cost no more than the first") {
  std::string text(2'000'000, '\n');
  for (int i = 0; i < 3000; ++i) text += "// -----\nx\n";
  const Outcome outcome = Opt({"--split-input-file"}, text);
  CHECK(outcome.Says("<stdin>:2006000:1: error: the variable 'x'"));

  std::string line;
  for (int i = 0; i < 1000; ++i) line += StrCat("\xC3\xA9", i);
  const String source = "\xEF\xBB\xBF" + line + "\r\n\r" + line + '\n';
  for (std::int32_t number = 1; number <= 5; ++number) {
    for (std::int32_t column = 0; column < 4200; column += 50) {
      const std::string_view own = detail::LineOf(source, number);
      CHECK(FormatDiagnostic({Severity::kNote, "", MakeSpan("a", number, column)}, {{"a", source}})
                .ends_with("note: " + (own.data() != nullptr ? detail::Excerpt(own, column) : "")));
    }
  }
}

TEST_CASE("a result that fails verification is dumped first") {
  CHECK(Opt({"--unlet", "--print-after-all"}, "let t = 1 in t + 2").Says("After unlet //----- //\nt + 2\n"));
  std::ostringstream dump;
  const Ref<Expr> root = ParseText<Expr>("let t = 1 in t + 2");
  CHECK_ERROR(DiagnosticError, RunPasses(root, {Pass(Passes()[3].parts()[1])}, {.verify = true, .dump = &dump}), "'t'");
  CHECK(dump.str() == "// after unlet\nt + 2\n");
}

TEST_CASE("pipelines nest to a limit") {
  Pass nested = Passes()[0];
  for (int i = 0; i < 1000; ++i) nested = Pass::Pipeline("outer", {nested});
  CHECK(RunPasses(ParseText<Expr>("1 + 0"), {nested}).root->IsInstance<Int>());
  CHECK_ERROR(LimitError, Pass::Pipeline("last", {nested}), "'last'", "1000 deep");
}

TEST_CASE("the tutorial's passes make no loop that its verifier rejects") {
  const std::vector<BasicPass<Func>> passes{{"unroll", &Unroll}, {"simplify", Algebra()}};
  for (const char* body : {"for i in 0..4 { for j in i..2 { out[j] = i; } }", "for i in 3..1 + 1 { out[i] = 0; }",
                           "for i in 0..2 { for j in 9..i { out[j] = i; } }"}) {
    for (const BasicPass<Func>& pass : passes) {
      CHECK(Diagnose(RunPasses(ParseText<Func>(StrCat("func f(out) { ", body, " }")), {pass}).root).empty());
    }
  }
}

struct Word {
  std::string text;
  static constexpr Lexicon kLexicon{.line_comment = "", .comment_start = "(*", .comment_end = "*)"};
  static constexpr Syntax kSyntax{"$text"};
  REFLIR_DECLARE_NODE(Word, "opt.Word", Object);
};
struct Pair {
  std::string a, b;
  static constexpr Lexicon kLexicon{.line_comment = "#"};
  static constexpr Syntax kSyntax{"$a `//` $b"};
  REFLIR_DECLARE_NODE(Pair, "opt.Pair", Object);
};
REFLIR_REGISTER_NODES(Word, Pair);

template <class T>
std::string Verified(const std::string& input) {
  const char* words[] = {"opt", "--split-input-file", "--verify-diagnostics"};
  std::istringstream in(input);
  std::ostringstream out;
  CHECK(OptMain<T>(3, words, {}, {.in = &in, .out = &out, .err = &out}) == 0);
  return out.str();
}

TEST_CASE("markers and expectations are comments of the language") {
  CHECK(
      Verified<Pair>("# Only this.\n# -----\na//b\n# -----\n# expected-error @below {{found '1'}}\n# Or so.\nc // 1") ==
      "# -----\na // b\n# -----\n");
  CHECK(Verified<Word>("a\n(* ----- *)\nb c (* expected-error {{found 'c'}} *)") == "a\n(* ----- *)\n");
}

}  // namespace loops::opt_test
