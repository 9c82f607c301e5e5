#include <map>
#include <reflir/formats/caffe2/import.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>
#include <sstream>

#include "support/check.hpp"
#include "support/paths.hpp"

namespace reflir::caffe2_test {

Module ImportShared(const std::string& name) {
  const std::filesystem::path folder = test::SharedPath("data/caffe2/" + name);
  return ImportCaffe2(folder / "predict_net.pbtxt", {.inputs = LoadInputTypes(folder / "inputs.json")});
}

/// Compares every write to every blob with expected.tsv, and returns how many there were.
std::size_t CheckEveryWrite(const Module& module, const std::string& name) {
  std::map<std::string, std::vector<std::string>> found;
  PostOrderVisit(InferType(module), [&](const ObjectRef& node) {
    const CallNode* call = node.as<CallNode>();
    if (call == nullptr || call->storage.empty()) return;
    const TensorTypeNode* type = call->type_as<TensorTypeNode>();
    std::string sizes = StrJoin(ConvertToConstants(type->shape));
    std::erase(sizes, ' ');
    found[call->storage.str()].push_back(StrCat(type->dtype.name(), ' ', sizes));
  });
  std::map<std::string, std::vector<std::string>> expected;
  std::ifstream table(test::SharedPath("data/caffe2/" + name + "/expected.tsv"));
  std::size_t count = 0;
  for (std::string index, op, blob, dtype, sizes; table >> index >> op >> blob >> dtype >> sizes; ++count) {
    expected[blob].push_back(StrCat(dtype, ' ', sizes));
  }
  CHECK(found == expected);
  return count;
}

SHARED_TEST_CASE("every output of ResNet-50 and LeNet has the shape that Caffe2 gave") {
  CHECK(CheckEveryWrite(ImportShared("resnet50"), "resnet50") == 175);
  CHECK(CheckEveryWrite(ImportShared("lenet"), "lenet") == 8);
}

SHARED_TEST_CASE("ResNet-50 survives both file formats and infers the same shapes") {
  const Module module = InferType(ImportShared("resnet50"));
  for (const ObjectRef& loaded : {LoadJSON(SaveJSON(module)), LoadBinary(SaveBinary(module))}) {
    CHECK(StructuralEqual(loaded, module));
    CHECK_FALSE(Downcast<Module>(loaded)->Lookup("main")->body->checked_type_.defined());
    CHECK(CheckEveryWrite(Downcast<Module>(loaded), "resnet50") == 175);
  }
}

Module ImportText(std::string_view text, std::string_view inputs = R"({"x": {"dtype": "float32", "shape": [2, 3]}})") {
  const test::Scratch scratch;
  return ImportCaffe2(scratch.Write("net.pbtxt", text), {.inputs = ParseInputTypes(inputs)});
}

TEST_CASE("each write to a blob is its own value, with a name that the net does not use") {
  const Function main = ImportText(R"(
    op { type: "Relu" input: "x" output: "y" }
    op { type: "Relu" input: "y" output: "y@1" }
    op { type: "Sum" input: "y" input: "y@1" output: "y" }
    op { type: "Relu" input: "y" output: "x" }
    external_input: "x" external_output: "x")")
                            ->Lookup("main");
  const auto last = Downcast<Call>(main->body);
  const auto sum = Downcast<Call>(last->args[0]);
  const auto first = Downcast<Call>(sum->args[0]);
  CHECK(main->params[0]->name == "x");
  CHECK(last->name == "x@1");
  CHECK(last->storage == "x");
  CHECK(sum->name == "y");
  CHECK(first->name == "y@2");
  CHECK(first->storage == "y");
  CHECK(Downcast<Call>(sum->args[1])->args[0].same_as(first));
}

TEST_CASE("a call whose result nothing reads is kept") {
  const Function main = ImportText(R"(
    op { type: "Relu" input: "x" output: "y" }
    op { type: "Print" input: "y" }
    external_output: "y")")
                            ->Lookup("main");
  REQUIRE(main->unused.size() == 1);
  CHECK(GetAttr(Downcast<Call>(main->unused[0])->attrs, "op_type") == "Print");
}

TEST_CASE("an input without a type fails only where its type is needed") {
  const Module module = InferType(ImportText(R"(op { type: "Relu" input: "z" output: "y" })"));
  CHECK_ERROR(TypeError, GetShape(module->Lookup("main")->body), "'z'", "no type");
}

TEST_CASE("a malformed net gives its file, line and cause") {
  CHECK_ERROR(ValueError, ImportText("name: \"n\"\nop {\n type: Relu }"), "net.pbtxt", "line 3", "quoted string");
  CHECK_ERROR(ValueError, ImportText("\nop {\n type: \"Relu\"\n"), "net.pbtxt", "line 2", "never closed");
  CHECK_ERROR(ValueError, ImportText("op { type: 'Relu' input: 'q' output: 'y' } external_input: 'x'"), "line 1",
              "'q'");
  CHECK_ERROR(ValueError, ImportText(""), "net.pbtxt", "empty");
  CHECK_ERROR(IOError, ImportCaffe2("absent.pbtxt"), "absent.pbtxt", "No such file");
}

}  // namespace reflir::caffe2_test
