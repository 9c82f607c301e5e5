#include <map>
#include <protozero/pbf_writer.hpp>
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

SHARED_TEST_CASE("a net reads the same from text and from binary") {
  for (const std::string name : {"lenet", "bvlc_alexnet"}) {
    const std::filesystem::path folder = test::SharedPath("data/caffe2/" + name);
    const Module binary = LoadModel(folder / "predict_net.pb", {.inputs = LoadInputTypes(folder / "inputs.json")});
    CHECK(StructuralEqual(binary, ImportShared(name)));
  }
}

SHARED_TEST_CASE("nets with unusual operators import and survive both file formats") {
  const std::filesystem::path data = test::SharedPath("data/caffe2");
  std::vector<Module> modules{
      ImportCaffe2(data / "lenet/train_init_net.pbtxt"),
      ImportCaffe2(data / "lenet/train_net.pbtxt", {.init = data / "lenet/train_init_net.pbtxt"})};
  for (const auto& file : std::filesystem::directory_iterator(data / "detection"))
    modules.push_back(ImportCaffe2(file));
  REQUIRE(modules.size() == 5);
  for (const Module& module : modules) {
    CHECK(StructuralEqual(LoadJSON(SaveJSON(InferType(module))), module));
    CHECK(StructuralEqual(LoadBinary(SaveBinary(module)), module));
  }
}

SHARED_TEST_CASE("a binary net that is cut or damaged anywhere loads or gets an error") {
  const std::string whole(ReadFile(test::SharedPath("data/caffe2/lenet/predict_net.pb")).bytes);
  CHECK_ERROR(ValueError, LoadModel(ModelSource{{whole.substr(0, 200), nullptr}}), "byte ", "truncated");
  std::size_t refused = 0;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] = static_cast<char>(damaged[i] ^ (1 << i % 8));
    try {
      InferType(LoadModel(ModelSource{{i % 4 == 0 ? whole.substr(0, i) : damaged, nullptr}})->Lookup("main"));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > whole.size() / 4);
}

TEST_CASE("a net as people save it gives the same graph") {
  const Module clean =
      ImportText(R"(op { type: "Reshape" input: "x" output: "y" arg { name: "shape" ints: 3 ints: 2 } })");
  CHECK(StructuralEqual(
      clean,
      ImportText("\xEF\xBB\xBF# A net.\r\nop: <\r\n\ttype: 'Re' \"shape\"; input: ['\\170'], output: \"\\x79\"\r\n"
                 "\tfuture { a: [1, 2] b: NAME } arg: { name: 'shape' ints: [3, 0x2] } # Sizes\r\n>\r\n")));
}

TEST_CASE("packed lists and unknown fields are read from a binary net") {
  std::string bytes;
  {
    protozero::pbf_writer net(bytes);
    protozero::pbf_writer op(net, 2);
    op.add_string(2, "y");
    op.add_string(4, "GivenTensorFill");
    op.add_fixed64(99, 7);
    {
      protozero::pbf_writer shape(op, 5);
      shape.add_string(1, "shape");
      const std::array<std::int64_t, 2> sizes{1, 2};
      shape.add_packed_int64(6, sizes.begin(), sizes.end());
    }
    protozero::pbf_writer values(op, 5);
    values.add_string(1, "values");
    const std::array<float, 2> numbers{0.5F, -2};
    values.add_packed_float(5, numbers.begin(), numbers.end());
  }
  const Expr body = LoadModel(ModelSource{{bytes, nullptr}})->Lookup("main")->body;
  CHECK(Repr(Downcast<Constant>(body)->data) == "NDArray(float32[1, 2], [0.5, -2.0])");
}

std::string TypeOfPool(const std::string& args, const std::string& shape) {
  const Module module = ImportText("op { type: 'MaxPool' input: 'x' output: 'y' " + args + " }",
                                   R"({"x": {"dtype": "float32", "shape": )" + shape + "}}");
  return Repr(InferType(module->Lookup("main")->body));
}

TEST_CASE("Caffe's pooling rounds up, and keeps a last window beyond an image without padding") {
  const std::string legacy = "arg { name: 'legacy_pad' i: 3 } arg { name: 'stride' i: 2 } ";
  CHECK(TypeOfPool(legacy + "arg { name: 'kernel' i: 3 }", "[1, 1, 10, 11]") == "float32[1, 1, 5, 5]");
  CHECK(TypeOfPool(legacy + "arg { name: 'kernel' i: 1 }", "[1, 1, 12, 11]") == "float32[1, 1, 7, 6]");
  CHECK(TypeOfPool(legacy + "arg { name: 'kernel' i: 2 } arg { name: 'pad' i: 1 }", "[1, 1, 5, 6]") ==
        "float32[1, 1, 3, 4]");
}

TEST_CASE("global pooling needs no kernel") {
  const std::string global = "arg { name: 'global_pooling' i: 1 } arg { name: 'order' s: 'NHWC' }";
  CHECK(TypeOfPool(global, "[1, 7, 5, 8]") == "float32[1, 1, 1, 8]");
  CHECK(TypeOfPool(global + "arg { name: 'kernel' i: 0 }", "[1, 7, 5, 8]") == "float32[1, 1, 1, 8]");
  CHECK_ERROR(ValueError, TypeOfPool("", "[1, 7, 5, 8]"), "MaxPool", "kernel");
  CHECK_ERROR(TypeError, TypeOfPool("arg { name: 'kernel' s: '3' }", "[1, 7, 5, 8]"), "line 1", "'kernel'");
}

TEST_CASE("a net that lists no outputs gives what nothing consumes, without by-products") {
  const Function main = ImportText(R"(
    op { type: "Dropout" input: "x" output: ["x", "mask"] arg { name: "is_test" i: 1 } }
    op { type: "Split" input: "x" output: ["a", "b", "c"] }
    op { type: "Relu" input: "a" output: "a" }
    op { type: "Print" input: "b" })")
                            ->Lookup("main");
  CHECK(Repr(main->attrs["output_names"]) == R"(["a", "b", "c"])");
  CHECK_ERROR(ValueError, ImportText("op { type: 'Relu' input: 'x' output: 'prob' } external_output: 'prop'"),
              "did you mean 'prob'");
}

TEST_CASE("a nested net is kept, and what it reads and writes outside is in the graph") {
  const Function main = ImportText(R"(
    op { type: "Relu" input: "x" output: "y" }
    op { type: "If" input: "c" arg { name: "then_net" n {
      op { type: "Sum" input: ["x", "y"] output: "own" }
      op { type: "Scale" input: "own" output: "y" arg { name: "scale" f: 2 } } } } }
    external_input: ["x", "c"] external_output: "y")")
                            ->Lookup("main");
  const auto branch = Downcast<Call>(main->body);
  CHECK(branch->name == "y");
  REQUIRE(branch->args.size() == 3);
  CHECK(branch->args[1].same_as(main->params[0]));
  CHECK(Downcast<Call>(branch->args[2])->name == "y@1");
  CHECK(Repr(GetAttr(branch->attrs, "attrs"))
            .find(R"("type": "Scale", "input": ["own"], "output": ["y"], "arg": {"scale": 2.0})") != std::string::npos);
}

TEST_CASE("an init net gives constants, except for what is declared and for a stand-in image") {
  const test::Scratch scratch;
  const auto predict = scratch.Write("predict", R"(
    op { type: "Conv" input: ["data", "w"] output: "y" arg { name: "kernel" i: 1 } }
    external_input: ["data", "w"])");
  const auto init = scratch.Write("init", R"(
    op { type: "GivenTensorFill" output: "w" arg { name: "shape" ints: [2, 1, 1, 1] } arg { name: "values" floats: [1, 2] } }
    op { type: "ConstantFill" output: "data" arg { name: "shape" ints: 1 } })");
  const Function main = ImportCaffe2(predict, {.init = init})->Lookup("main");
  REQUIRE(main->params.size() == 1);
  CHECK(main->params[0]->name == "data");
  CHECK(Downcast<Constant>(Downcast<Call>(main->body)->args[1])->name == "w");
  const InputTypes weight{{"w", MakeTensorType({5, 1, 1, 1}, DataType::Float(32))}};
  CHECK(ImportCaffe2(predict, {.init = init, .inputs = weight})->Lookup("main")->params.size() == 2);

  const auto wrong =
      scratch.Write("short", "op { type: 'GivenTensorFill' output: 'w' arg { name: 'shape' ints: 99999999999 } }");
  CHECK_ERROR(ValueError, ImportCaffe2(predict, {.init = wrong}), "init net 'short'", "line 1",
              sizeof(void*) == 8 ? "99999999999 elements" : "too large");
  const auto pointer = scratch.Write("pointer", "version https://git-lfs.github.com/spec/v1\n");
  CHECK_ERROR(ValueError, ImportCaffe2(predict, {.init = pointer}), "pointer", "git lfs pull");
}

}  // namespace reflir::caffe2_test
