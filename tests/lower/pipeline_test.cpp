// Passes that change the root's type.
#include <reflir/pass.hpp>
#include <sstream>

#include "languages.hpp"
#include "support/check.hpp"

namespace test::poor::pipeline_test {

int runs = 0;

BasicPass<rich::Expr> Before() {
  return {"before", [](const Ref<rich::Expr>& root) {
            ++runs;
            return root;
          }};
}
BasicPass<rich::Expr, Expr> Down() {
  return {"down", [](const Ref<rich::Expr>& root) { return Lower<Expr>(root, kNegate); }};
}
BasicPass<Expr> After() { return {"after", ParseRules<Expr>("0 - (0 - ?x) => ?x")}; }

struct Outcome {
  int code;
  std::string out, err;
};

Outcome Opt(std::vector<const char*> words, const std::string& input, OptOptions options = {}) {
  words.insert(words.begin(), "opt");
  std::istringstream in(input);
  std::ostringstream out, err;
  options.in = &in;
  options.out = &out;
  options.err = &err;
  const BasicPass<Expr> fail("fail", [](const Ref<Expr>&) -> Ref<Expr> { throw ValueError("no"); });
  const BasicPass<rich::Expr, Expr> unbind("unbind", [](const Ref<rich::Expr>&) { return Make<Var>("lost"); });
  const int code = OptMain<rich::Expr>(
      static_cast<int>(words.size()), words.data(),
      {Chain("all", Before(), Down(), After()), fail, unbind, {"drop", ParseRules<rich::Expr>("?x + 0 => ?x")}},
      options);
  return {code, out.str(), err.str()};
}

TEST_CASE("a chain goes from one IR to the next") {
  std::ostringstream dump;
  const BasicPassResult<Expr> result =
      RunPasses(Parse("neg(neg(1))"), Chain("all", Before(), Down(), After()), {.verify = true, .dump = &dump});
  CHECK((result.root.as<Num>()->value == 1 && result.reports.size() == 4));
  CHECK(dump.str() == "// after down\n0 - (0 - 1)\n// after after\n1\n");
  CHECK_ERROR(TypeError, AnyPass("wrong", {Down(), Before()}, 0), "'before' takes a rich.Expr",
              "'down' before it gives a poor.Expr");
  CHECK_ERROR(TypeError, AnyPass("again", {Down()}, 5), "'down' takes a rich.Expr");
}

TEST_CASE("the tool prints the last IR, and refuses flags whose types do not fit before it runs any") {
  CHECK(Opt({"--drop"}, "neg(1 + 0)").out == "neg(1)\n");
  CHECK(Opt({"--drop", "--down"}, "neg(1 + 0)").out == "0 - 1\n");
  CHECK(Opt({"--all", "--after"}, "neg(neg(2))").out == "2\n");
  runs = 0;
  const Outcome early = Opt({"--before", "--after", "--down"}, "1");
  CHECK((early.code == 2 && early.out.empty() && runs == 0));
  CHECK(early.err.starts_with(
      "opt: error: the pass 'after' takes a poor.Expr, but 'before' before it gives a rich.Expr"));
  CHECK(Opt({"--after"}, "1").err.find("its input is a rich.Expr") != std::string::npos);
  CHECK(Opt({"--help"}, "").out.find("From rich.Expr to poor.Expr") != std::string::npos);
  CHECK(Opt({"--down", "--fail"}, "neg(1)").err.ends_with("the pass 'fail' failed on this input:\n0 - 1\n"));
  CHECK(Opt({"--unbind"}, "1").err.find("'lost'") != std::string::npos);
}

TEST_CASE("the tool takes a reader and a writer") {
  OptOptions options;
  options.read = [](std::string_view bytes, const ParseOptions& /*parse*/) { return LoadBinary(bytes); };
  options.write = [](const ObjectRef& root) {
    return root.as<Expr>() ? std::optional(SaveBinary(root)) : std::nullopt;
  };
  const std::string input = SaveBinary(Parse("neg(10)"));
  CHECK(ToText(Downcast<Expr>(LoadBinary(Opt({"--down"}, input, options).out))) == "0 - 10");
  CHECK(Opt({}, input, options).out == "neg(10)\n");
  CHECK(Opt({}, "neg(1)", options).code == 1);
  CHECK(Opt({}, SaveBinary(Make<Num>(1)), options).err.find("expected rich.Expr but found poor.Num") !=
        std::string::npos);
}

}  // namespace test::poor::pipeline_test
