// Importing a real net whose operators write in place. Argument: the folder data/caffe2/resnet50.
#include <filesystem>
#include <reflir/caffe2.hpp>
#include <reflir/ir.hpp>
#include <set>
#include <string>

#include "expect.hpp"

using namespace reflir;

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  const std::filesystem::path folder = argv[1];
  const Module module =
      InferType(ImportCaffe2(folder / "predict_net.pbtxt", {.inputs = LoadInputTypes(folder / "inputs.json")}));
  const Expr body = module->Lookup("main")->body;
  EXPECT(GetShape(body) == std::vector<std::int64_t>{1, 1000});

  // The file writes this blob three times: SpatialBN, then Sum, then Relu.
  const std::string blob = "gpu_0/res3_2_branch2c_bn";
  std::vector<const CallNode*> writers;
  std::set<std::string> names;
  PostOrderVisit(body, [&](const ObjectRef& node) {
    const CallNode* call = node.as<CallNode>();
    if (call == nullptr) return;
    EXPECT(names.emplace(std::string_view(call->name)).second);
    if (std::string_view(call->storage) == blob) writers.push_back(call);
  });

  EXPECT(writers.size() == 3);
  EXPECT(writers[1]->op.same_as(GetOp("Sum")) && writers[1]->args[0].get() == writers[0]);
  EXPECT(writers[2]->op.same_as(GetOp("Relu")) && writers[2]->args[0].get() == writers[1]);
  EXPECT(std::string_view(writers[2]->name) == blob);
  EXPECT(*as_const_int(writers[2]->type_as<TensorTypeNode>()->shape[1]) == 512);
}
