// Imports a model, infers its types and prints every operator's outputs as a table.
// Argument: a model's file, or a folder that holds a Caffe2 predict net.
#include <algorithm>
#include <array>
#include <filesystem>
#include <iostream>
#include <reflir/caffe2.hpp>
#include <reflir/ir.hpp>
#include <reflir/onnx.hpp>
#include <string>
#include <vector>

namespace {

using namespace reflir;
namespace fs = std::filesystem;
using Row = std::array<std::string, 6>;

/// A Caffe2 net takes its input types and its init net from the files beside it.
Module Load(fs::path path) {
  if (fs::is_directory(path)) path /= fs::exists(path / "predict_net.pb") ? "predict_net.pb" : "predict_net.pbtxt";
  ModelOptions options;
  const fs::path inputs = path.parent_path() / "inputs.json";
  const fs::path init = (path.parent_path() / "init_net").replace_extension(path.extension());
  if (path.stem() == "predict_net" && fs::exists(inputs)) options.inputs = LoadInputTypes(inputs);
  if (path.stem() == "predict_net" && fs::exists(init)) options.init = init;
  return LoadModel(path, options);
}

void AddOutputs(const CallNode& call, std::vector<Row>& rows) {
  const OpNode* op = call.op.as<OpNode>();
  const OpaqueAttrs* opaque = call.attrs.as<OpaqueAttrs>();
  const String op_name = opaque != nullptr ? opaque->op_type : (op != nullptr ? op->name : "call");
  const TupleTypeNode* tuple = call.checked_type_.as<TupleTypeNode>();
  for (int i = 0; i < call.num_outputs; ++i) {
    if (call.output_name(i).empty()) continue;
    const Type type = tuple != nullptr ? tuple->fields[i] : call.checked_type();
    const TensorTypeNode* tensor = type.as<TensorTypeNode>();
    rows.push_back({StrCat(rows.size() - 1), Printable(op_name), Printable(call.output_name(i)),
                    Printable(call.output_storage(i)), tensor != nullptr ? tensor->dtype.name() : "?",
                    tensor != nullptr && tensor->ranked ? Repr(tensor->shape) : "?"});
  }
}

void Print(const std::vector<Row>& rows) {
  std::array<std::size_t, 6> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      std::cout << row[i] << std::string(widths[i] + 2 - row[i].size(), ' ');
    std::cout << row.back() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Module module = InferType(Load(argc > 1 ? argv[1] : "examples/models/residual"));
    std::vector<Row> rows{{"#", "operator", "value", "storage", "dtype", "shape"}};
    PostOrderVisit(module->Lookup("main"), [&](const ObjectRef& node) {
      if (const CallNode* call = node.as<CallNode>()) AddOutputs(*call, rows);
    });
    Print(rows);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
