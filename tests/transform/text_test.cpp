// What the passes make of small graphs, as text.
#include <reflir/text.hpp>

#include "transform/graphs.hpp"

namespace reflir::text_test {

/// "main" after the passes, without the comments that give types.
std::string After(const std::vector<Pass>& passes, std::string_view function) {
  std::string text = ToText(test::MainAfter(passes, ParseText<FunctionNode>(function)));
  for (std::size_t at = text.find("  //"); at != std::string::npos; at = text.find("  //", at)) {
    text.erase(at, text.find('\n', at) - at);
  }
  return text;
}

TEST_CASE("outputs keep their names when their values go") {
  CHECK(After(StandardPasses(), R"(fn(%x: float32[2]) {
  $a = Identity(%x);
  $b = Relu(%x);
  $c = Relu(%x);
  return ($a, $b, $c)
})") == R"(fn(%x: float32[2]) {
  $b = Relu(%x);
  return (%x, $b, $b)
} #{attrs={"output_names": ["a", "b", "c"]}})");
}

TEST_CASE("duplicates are told apart by attributes, with defaults spelt out or not") {
  CHECK(After({MergeDuplicates()}, R"(fn(%x: float32[2]) {
  $a = LeakyRelu(%x, alpha=0.01);
  $b = LeakyRelu(%x);
  $c = LeakyRelu(%x, alpha=0.2);
  $y = Sum($a, $b, $c);
  return $y
})") == R"(fn(%x: float32[2]) {
  $a = LeakyRelu(%x, alpha=0.01);
  $c = LeakyRelu(%x, alpha=0.2);
  $y = Sum($a, $a, $c);
  return $y
})");
}

TEST_CASE("a size is taken to be positive only on request") {
  const Module module =
      ModuleFromExpr(ParseText<ExprNode>("fn(%x: float32[n]) { return Greater(Size(%x), Sub(Size(%x), Size(%x))) }"));
  CHECK(Optimize(module)->Lookup("main")->body.as<CallNode>() != nullptr);
  const Function folded = WithPlainSizes(Optimize(WithPositiveSizes(module)))->Lookup("main");
  CHECK(Downcast<Constant>(folded->body)->data->values<bool>()[0]);
  CHECK(Repr(folded->params[0]->type_annotation) == "float32[n]");
}

TEST_CASE("dead code goes, lets included, unless it has an effect") {
  CHECK(After({RemoveDeadCode()}, R"(fn(%x: float32[2]) {
  return let %a = Neg(%x) in { let %b = Relu(%a) in { let %c = Abs(%x) in { %c } } }
})") == R"(fn(%x: float32[2]) {
  $1 = Abs(%x);
  return let %c = $1 in {
    %c
  }
})");
  constexpr std::string_view kNoisy =
      "fn(%x: float32[2]) { $noise = RandomNormalLike(%x); unused Relu($noise); return %x }";
  CHECK(After({RemoveDeadCode()}, kNoisy) == "fn(%x: float32[2]) {\n  return %x\n}");
  CHECK(After({RemoveDeadCode()},
              R"(fn(%x: float32[2]) { $log = Opaque(%x, op_type="Log"); unused Relu($log); return %x })") ==
        R"(fn(%x: float32[2]) {
  $log = Opaque(%x, op_type="Log");
  unused $log;
  return %x
})");
}

TEST_CASE("a dead call of a function goes, unless it leads to an effect") {
  const auto function = [](std::string_view body) {
    return Downcast<Function>(ParseText<ExprNode>(StrCat("fn(%x: float32[2]) { ", body, " }")));
  };
  const Module module = MakeModule({{"main", function("unused @quiet(%x), @loud(%x); return %x")},
                                    {"quiet", function("return @inner(%x)")},
                                    {"inner", function("return Relu(%x)")},
                                    {"loud", function("unused @log(%x); return %x")},
                                    {"log", function(R"(unused Opaque(%x, op_type="Log"); return %x)")}});
  const Module result = RunPasses(module, {RemoveDeadCode()}).module;
  const Array<Expr> kept = result->Lookup("main")->unused;
  REQUIRE(kept.size() == 1);
  CHECK(Downcast<GlobalVar>(Downcast<Call>(kept[0])->op)->name == "loud");
  CHECK(result->Lookup("loud")->unused.size() == 1);
}

TEST_CASE("a folded call with several outputs gives constants of their names") {
  CHECK(After({FoldConstants()}, R"(fn() {
  $head = Split(const float32[3] [1, 2, 3], const int64[2] [1, 2]) #{num_outputs=2, other_names=["tail"]};
  return $head[1]
})") == R"(fn() {
  $tail = const float32[2] [2.0, 3.0];
  return $tail
})");
}

TEST_CASE("a scale folds into a convolution's weights, which takes its name") {
  CHECK(After({FoldScales()}, R"(fn(%x: float32[n, 1, 2, 2]) {
  $w = const float32[2, 1, 1, 1] [1, 2];
  $y = Mul(const float32[2, 1, 1] [3, 4], Conv(%x, $w));
  return $y
})") == R"(fn(%x: float32[n, 1, 2, 2]) {
  $`y.weight` = const float32[2, 1, 1, 1] [3.0, 8.0];
  $y = Conv(%x, $`y.weight`);
  return $y
})");
}

TEST_CASE("a size that is copied from the input needs no computation") {
  CHECK(After({FoldShapes()}, R"(fn(%x: float32[n, s, 6]) {
  $batch = Gather(Shape(%x), const int64[1] [0]);
  $sizes = Concat($batch, const int64[2] [-1, 3], axis=0);
  $y = Reshape(%x, $sizes);
  return $y
})") == R"(fn(%x: float32[n, s, 6]) {
  $`y.shape` = const int64[3] [0, -1, 3];
  $y = Reshape(%x, $`y.shape`);
  return $y
})");
}

}  // namespace reflir::text_test
