// How a model is represented in the IR, and damaged files. tests/python/test_onnx_import.py covers the meanings.
#include <reflir/formats/onnx/import.hpp>
#include <reflir/serial/binary.hpp>

#include "formats/onnx_bytes.hpp"
#include "support/check.hpp"
#include "support/paths.hpp"

namespace reflir::onnx_import_test {

using namespace test::onnx;

Function MainOf(const std::string& graph) { return ImportOnnxBytes(ModelOf(graph))->Lookup("main"); }

/// The If comes before the node whose value its branches read.
std::string Branching() {
  const std::string branch = Step("Neg", {"outer"}, "inner") + Output("inner");
  return Input("c", 9, 1) + Input("x", 1, 3) +
         Step("If", {"c"}, "y", GraphAttribute("then_branch", branch) + GraphAttribute("else_branch", branch)) +
         Step("Relu", {"x"}, "outer") + Output("y");
}

TEST_CASE("branches read the outer value itself, and every value has its own name") {
  const Function main = MainOf(Branching());
  const CallNode* choice = main->body.as<CallNode>();
  const Call yes = Downcast<Call>(choice->args[1].as<FunctionNode>()->body);
  const Call no = Downcast<Call>(choice->args[2].as<FunctionNode>()->body);
  REQUIRE(main->unused.size() == 1);
  CHECK(yes->args[0].same_as(main->unused[0]));
  CHECK(no->args[0].same_as(main->unused[0]));
  CHECK(yes->name == "inner");
  CHECK(no->name == "inner@1");
  CHECK(Repr(main->ret_type) == "float32[3]");
  CHECK(StructuralEqual(LoadBinary(SaveBinary(main)), main));
}

TEST_CASE("an omitted input is null") {
  const Function main = MainOf(Input("x", 1, 3) + Input("hi", 1, 1) + Step("Clip", {"x", "", "hi"}, "y") + Output("y"));
  CHECK(main->body.as<CallNode>()->args == Array<Expr>{main->params[0], nullptr, main->params[1]});
}

TEST_CASE("an unknown operator keeps its attributes, subgraphs and version") {
  const std::string attributes = Bytes(5, Bytes(1, "sizes") + Integer(20, 7)) +
                                 Bytes(5, Bytes(1, "k") + Integer(3, 4)) + GraphAttribute("body", Output("x"));
  const Function main =
      MainOf(Input("x", 1, 3) + Step("Dense", {"x"}, "y", attributes + Bytes(3, "layer")) + Output("y"));
  const CallNode* call = main->body.as<CallNode>();
  CHECK(GetAttr(call->attrs, "op_type") == Any("Dense"));
  CHECK(GetAttr(call->attrs, "version") == Any(18));
  CHECK(StructuralEqual(GetAttr(call->attrs, "attrs"), Map<String, Any>{{"sizes", Array<Any>()}, {"k", 4}}));
  CHECK(StructuralEqual(GetAttr(call->attrs, "attr_types"), Map<String, int>{{"sizes", 7}, {"k", 2}, {"body", 5}}));
  CHECK(call->args[1].as<FunctionNode>()->body.same_as(main->params[0]));
  CHECK(call->span->source == "layer");
}

TEST_CASE("external weights are views of one mapping") {
  const auto weight = [](std::string_view name, std::string_view offset) {
    return Bytes(5, Bytes(8, name) + Integer(1, 2) + Integer(2, 2) + Integer(14, 1) +
                        Bytes(13, Bytes(1, "location") + Bytes(2, "w.bin")) +
                        Bytes(13, Bytes(1, "offset") + Bytes(2, offset)));
  };
  const test::Scratch scratch;
  static_cast<void>(scratch.Write("w.bin", "abcde"));
  const std::string model = ModelOf(weight("a", "0") + weight("b", "3"));
  const Array<Expr> weights = ImportOnnx(scratch.Write("m.onnx", model))->Lookup("main")->unused;
  const std::string_view first = weights[0].as<ConstantNode>()->data->bytes();
  CHECK(first == "ab");
  CHECK(weights[1].as<ConstantNode>()->data->data() == first.data() + 3);
  CHECK_ERROR(ValueError, ImportOnnxBytes(model), "'a'", "w.bin", "from a file");
}

TEST_CASE("a long chain in reverse order needs no deep stack") {
  std::string graph = Input("v0", 1, 3) + Output("v20000");
  for (int i = 20000; i > 0; --i) graph += Step("Relu", {StrCat('v', i - 1)}, StrCat('v', i));
  test::OnSmallStack([&] { CHECK(GetShape(MainOf(graph)->body) == std::vector<std::int64_t>{3}); });
}

TEST_CASE("subgraphs nested without end are refused") {
  std::string graph = Output("x");
  for (int i = 0; i < 500; ++i) graph = Step("Nest", {}, "y", GraphAttribute("body", graph));
  CHECK_ERROR(ValueError, MainOf(Input("x", 1, 3) + graph), "nested");
}

TEST_CASE("every truncation is an error") {
  const std::string model = ModelOf(Branching());
  for (std::size_t size = 0; size < model.size(); ++size)
    CHECK_ERROR(ValueError, ImportOnnxBytes(model.substr(0, size)), "truncated");
}

SHARED_TEST_CASE("a model with a damaged byte loads or gives one of our errors") {
  const std::string model(ReadFile(test::SharedPath("data/onnx/image_classifier32.onnx")).bytes);
  int refused = 0;
  for (std::size_t i = 0; i < 1500; i += 3) {
    std::string damaged = model;
    damaged[i] = static_cast<char>(damaged[i] ^ (1 << (i % 8)));
    try {
      static_cast<void>(ImportOnnxBytes(damaged));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

}  // namespace reflir::onnx_import_test
