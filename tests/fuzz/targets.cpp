// The readers, each followed by what a user does with a model.
#include "fuzz/targets.hpp"

#include <cstring>
#include <memory>
#include <numeric>
#include <reflir/egraph/egraph.hpp>
#include <reflir/eval/evaluate.hpp>
#include <reflir/formats/caffe2/import.hpp>
#include <reflir/formats/onnx/export.hpp>
#include <reflir/impl/io/binary_writer.hpp>
#include <reflir/impl/tensor/caffe2/convert.hpp>
#include <reflir/impl/tensor/formats/own_files.hpp>
#include <reflir/impl/tensor/onnx/detect.hpp>
#include <reflir/impl/tensor/onnx/export/model.hpp>
#include <reflir/pass/check_rules.hpp>
#include <reflir/text/document.hpp>
#include <reflir/text/rules.hpp>
#include <reflir/transform/optimize.hpp>
#include <stdexcept>
#include <vector>

#include "../examples/bril/bril.hpp"
#include "../examples/loops.hpp"
#include "../examples/lox/lox.hpp"
#include "support/everything.hpp"
#include "support/long_text.hpp"
#include "support/scoped.hpp"
#include "support/text_law.hpp"
#include "support/tricky.hpp"

namespace fuzz {
namespace {

using namespace reflir;

template <class Action>
bool Succeeds(Action action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// A copy of exactly this size, which tensors may borrow.
FileBytes Owned(std::string_view input) {
  const auto copy = std::make_shared<std::vector<char>>(input.begin(), input.end());
  return {{copy->data(), copy->size()}, copy};
}

/// Zeros for each input that is small when every symbolic size is 2.
Map<String, NDArray> Feeds(const Function& main) {
  Map<String, NDArray> feeds;
  for (const Var& param : main->params) {
    const TensorTypeNode* type = param.defined() ? param->type_annotation.as<TensorTypeNode>() : nullptr;
    if (type == nullptr) continue;
    std::vector<std::int64_t> shape;
    for (const Dim& dim : type->shape) shape.push_back(as_const_int(dim) != nullptr ? *as_const_int(dim) : 2);
    if (NDArrayNode::CountElements(shape, type->dtype) <= 1024)
      feeds.Set(param->name, NDArray::Zeros(shape, type->dtype));
  }
  return feeds;
}

void OptimizeModel(const Module& module) {
  static const std::vector<Pass> kPasses = StandardPasses();
  static_cast<void>(RunPasses(module, kPasses));
}

void ExportModel(const Module& module) {
  static_cast<void>(detail::onnx_export::ModelWriter(module, 0).Write(nullptr).chunks());
}

void EvaluateModel(const Module& module) { static_cast<void>(Evaluate(module, Feeds(module->Lookup("main")))); }

/// Each use costs more than the reader does, so an input gets one of them, by the sum of its bytes.
void UseModel(const Module& module, std::string_view input) {
  constexpr std::array kUses{&OptimizeModel, &ExportModel, &EvaluateModel, &Verify, &EvaluateModel};
  const auto add = [](std::size_t sum, unsigned char byte) { return sum + byte; };
  Succeeds([&] { kUses.at(std::accumulate(input.begin(), input.end(), std::size_t{0}, add) % kUses.size())(module); });
}

template <class Load>
bool RunModel(std::string_view input, Load load) {
  Module module;
  if (!Succeeds([&] { module = InferType(load()); })) return false;
  UseModel(module, input);
  return true;
}

/// Whatever loads must print, and whatever is then saved must load again.
template <class Load>
bool RunGraph(std::string_view input, Load load, std::string (*save)(const ObjectRef&),
              ObjectRef (*reload)(std::string_view, const LoadOptions&)) {
  ObjectRef root;
  if (!Succeeds([&] { root = load(); })) return false;
  Succeeds([&] { static_cast<void>(Repr(root)); });
  if (std::string saved; Succeeds([&] { saved = save(root); })) {
    const ObjectRef copy = reload(saved, LoadOptions());
    if (StructuralEqual(root, copy) && StructuralHash(root) != StructuralHash(copy)) {
      throw std::logic_error("equal graphs have different hashes");
    }
  }
  Succeeds([&] { UseModel(detail::AsModel(root, {}), input); });
  return true;
}

/// An editor's questions have answers in any text, and what is formatted stays so.
void RunEditor(std::string_view input, const TypeInfo& type) {
  Document document(std::string(input), type, {Columns::kUtf16});
  const std::vector<Document::Token> tokens = document.Tokens();
  const TextRange range = tokens.empty() ? document.range() : tokens[input.size() % tokens.size()].range;
  const TextPosition place = input.size() % 2 == 0 ? range.start : range.end;
  static_cast<void>(std::make_tuple(document.Problems(), document.Outline(), document.Complete(place),
                                    document.HoverAt(place), document.ReferencesAt(place)));
  Succeeds([&] { static_cast<void>(document.Rename(place, "a")); });
  const FormatOptions options{.width = input.size() % 50};
  std::string once;
  if (!Succeeds([&] { once = FormatText(input, type, options); })) return;
  if (FormatText(once, type, options) != once) throw std::logic_error("a second run changes:\n" + once);
  const auto parses = [&](std::string_view text) {
    return Succeeds([&] { static_cast<void>(ParseText(text, type)); });
  };
  if (parses(once) != parses(input)) throw std::logic_error("it has become another text:\n" + once);
}

/// Whatever parses must obey the law of text.
template <class T>
bool RunText(std::string_view input) {
  const FileBytes file = Owned(input);
  if (input.size() % 3 == 1) RunEditor(file.bytes, TypeInfoOf<T>());
  const bool may_be_utf16 = input.find_first_of(std::string_view("\0\xFE\xFF", 3)) < 2;
  if (input.size() % 3 == 2 && !may_be_utf16 && !test::ReadsAlikeWhenLong(input, TypeInfoOf<T>()))
    throw std::logic_error("the cache of lines changes the result");
  Ref<T> root;
  if (!Succeeds([&] { root = ParseText<T>(file.bytes, {.load = {.skip_unknown_fields = input.size() % 4 == 0}}); })) {
    return false;
  }
  const TextOptions options{.keep_sharing = input.size() % 3 == 0, .keep_names = input.size() % 5 == 0};
  std::string breach;
  Succeeds([&] { breach = test::BreachOfLaw(root, options); });
  if (!breach.empty()) throw std::logic_error(breach);
  return true;
}

/// Makes the header agree with the rest, so that a mutation reaches the parser.
std::string Repaired(std::string_view input) {
  std::string file(input);
  detail::BinaryHeader header{};
  if (file.size() < sizeof header) return file;
  std::memcpy(&header, file.data(), sizeof header);
  // The tensors are taken to have kept their size, and the table to have changed.
  const std::uint64_t tensors = header.file_size - header.table_end;
  header.table_end = tensors <= file.size() - sizeof header ? file.size() - tensors : file.size();
  header.file_size = file.size();
  std::memcpy(file.data(), &header, sizeof header);
  header.checksum = detail::Crc32(std::string_view(file).substr(0, header.table_end).substr(detail::kChecksumStart));
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

/// One input in four is its own init net too.
bool RunNet(std::string_view input) {
  using detail::caffe2::Converter;
  static const InputTypes kTypes = ParseInputTypes(R"({
    "image": {"dtype": "float32", "shape": ["n", 4, "h", 4]},
    "rows": {"dtype": "float32", "shape": [2, 4]},
    "sizes": {"dtype": "int32", "shape": [2]}})");
  const FileBytes file = Owned(input);
  if (input.size() % 4 == 1) {
    Succeeds([&] {
      const detail::caffe2::Net net = detail::caffe2::ParseNet(file);
      if (!net.ops.empty()) InferType(Converter({net, "init"}, {net, "net"}, kTypes).Run()->Lookup("main"));
    });
  }
  return RunModel(input, [&] { return detail::caffe2::LoadNets({file}, {.inputs = kTypes}); });
}

}  // namespace

const std::vector<Use>& UsesOfModule() {
  static const std::vector<Use> kUses = [] {
    std::vector<Use> uses{{"Optimize", &OptimizeModel},
                          {"export", &ExportModel},
                          {"Evaluate", &EvaluateModel},
                          {"Verify", &Verify},
                          {"InferType", [](const Module& module) { static_cast<void>(InferType(module)); }},
                          {"InferType of main", [](const Module& module) { InferType(module->Lookup("main")); }},
                          {"Repr", [](const Module& module) { static_cast<void>(Repr(module->functions)); }},
                          {"ToText", [](const Module& module) { static_cast<void>(ToText(module)); }},
                          {"SaveJSON", [](const Module& module) { static_cast<void>(SaveJSON(module->functions)); }}};
    for (const std::string& name : ListPasses()) {
      uses.push_back(
          {name, [pass = GetPass(name)](const Module& module) { static_cast<void>(RunPasses(module, {pass})); }});
    }
    return uses;
  }();
  return kUses;
}

bool RunJson(std::string_view input) {
  const LoadOptions options{.skip_unknown_fields = input.size() % 4 == 0};
  return RunGraph(
      input, [&] { return LoadJSON(input, options); }, &SaveJSON, &LoadJSON);
}

bool RunBinary(std::string_view input) {
  Succeeds([&] { static_cast<void>(LoadBinary(input)); });
  // The tensors' own checksums are skipped, where the table's is repaired.
  const LoadOptions options{.skip_unknown_fields = input.size() % 4 == 0, .verify_tensors = false};
  return RunGraph(
      input, [&] { return LoadBinary(Owned(Repaired(input)), options); }, &SaveBinary, &LoadBinary);
}

bool RunTextProto(std::string_view input) {
  static_cast<void>(detail::caffe2::LikeNet(input));
  return !detail::caffe2::IsBinaryNet(input) && RunNet(input);
}

bool RunCaffe2(std::string_view input) { return detail::caffe2::IsBinaryNet(input) && RunNet(input); }

bool RunOnnx(std::string_view input) {
  static_cast<void>(detail::onnx_import::Detect(input));
  return RunModel(input, [&] { return detail::onnx_import::Load({Owned(input)}, {}); });
}

bool RunGenericText(std::string_view input) { return RunText<Object>(input); }

bool RunLoops(std::string_view input) { return RunText<loops::Located>(input); }

bool RunBril(std::string_view input) { return RunText<bril::Program>(input); }

bool RunLox(std::string_view input) { return RunText<lox::Program>(input); }

/// Rules that are accepted are applied to terms that hold their left sides.
bool RunRules(std::string_view input) {
  std::vector<Rule> rules;
  if (!Succeeds([&] { rules = ParseRules<loops::Located>(input); })) return false;
  rules.erase(rules.begin() + std::min<std::ptrdiff_t>(std::ssize(rules), 3), rules.end());
  const auto same = [](const Ref<loops::Located>& /*term*/) { return 0; };
  Succeeds([&] { static_cast<void>(CheckRules(rules, same, {.trials = 2, .seed = input.size()})); });
  Succeeds([&] { static_cast<void>(Rewriter(rules, {.max_rewrites = 20})(Generate<loops::Located>(input.size()))); });
  EGraph graph({.explain = input.size() % 2 == 0});
  const EGraph::Id id = graph.Add(Generate<loops::Located>(input.size()));
  Succeeds([&] { graph.Saturate(rules, {.max_iterations = 3, .max_nodes = 200}); });
  static_cast<void>(graph.Extract(id));
  return true;
}

bool RunRir(std::string_view input) {
  if (!detail::LikeText(input)) return false;
  if (input.size() % 2 == 0) return RunText<ModuleNode>(input);
  return RunModel(input, [&] { return detail::LoadOwnModel({Owned(input)}, {}); });
}

}  // namespace fuzz
