// Defines what <reflir/formats/format.hpp> declares.
//
// LoadModel calls DetectFormat, which has each registered Format rate the bytes with a Likeness. The first format with
// the best rating loads them. So a file that starts like reflir's binary format is kCertain for "binary", whatever its
// name. SaveModel chooses by the extension instead. reflir's own formats are registered at the end of this file; see
// onnx/importer.hpp and caffe2/convert.hpp for the others.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <reflir/formats/format.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/tensor/formats/own_files.hpp>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/impl/tensor/ir/declared_types.hpp>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API void RefuseOnnxText(std::string_view content) {
  std::string start;
  for (std::size_t i = 0; i < content.size() && start.size() < 16; ++i) {
    if (content[i] == '#') i = std::min(content.find('\n', i), content.size() - 1);
    constexpr std::string_view kSkipped(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0", 10);
    if (kSkipped.find(content[i]) == std::string_view::npos) start += content[i];
  }
  for (const char* text : {"<ir_version", "<opset_import", "ir_version:", "{\"irVersion\"", "{\"ir_version\""}) {
    if (!start.starts_with(text)) continue;
    throw ValueError("this is an ONNX model as text, and only the binary form is read; convert it with onnx.load and ",
                     "onnx.save, or with onnx.parser.parse_model");
  }
}

}  // namespace detail

REFLIR_TENSOR_API std::vector<std::string> ListFormats() { return ProcessWide<detail::FormatTable>().Names(); }

REFLIR_TENSOR_API Format GetFormat(std::string_view name) { return ProcessWide<detail::FormatTable>().Get(name); }

REFLIR_TENSOR_API std::string DetectFormat(std::string_view content) {
  if (content.find_first_not_of(" \t\r\n\xEF\xBB\xBF") == std::string_view::npos) throw ValueError("the file is empty");
  detail::TextSource::RefuseLfsPointer(content);
  detail::RefuseOnnxText(content);
  std::pair<Likeness, std::string> best{Likeness::kNone, ""};
  std::vector<std::string> readable;
  for (const std::string& name : ListFormats()) {
    const Format format = GetFormat(name);
    if (!format.detect) continue;
    readable.push_back(name);
    if (const Likeness likeness = format.detect(content); likeness > best.first) best = {likeness, name};
  }
  if (best.first != Likeness::kNone) return best.second;
  constexpr std::pair<std::string_view, std::string_view> kForeign[] = {
      {"PK\x03\x04", "a zip archive"}, {"\x1F\x8B", "compressed with gzip"}, {"\x89HDF", "an HDF5 file"},
      {"\x93NUMPY", "a NumPy array"},  {"<!DOCTYPE", "a web page"},          {"<html", "a web page"},
      {"digraph", "a drawing"}};
  for (const auto& [start, what] : kForeign) {
    if (content.starts_with(start)) throw ValueError("this is ", what, ", not a model in a known format");
  }
  throw ValueError("this is not a model in a known format (", StrJoin(readable), "); it starts with ",
                   detail::Quoted(content.substr(0, 16)), ", and ", detail::TextSource::kEncodings);
}

namespace detail {

/// Throws if new input types invalidate the translation of a Caffe2 net, which relied on the ranks of the inputs and on
/// kAssumedSizes. A module counts as such a translation if one of its calls has a storage.
inline void CheckTranslationHolds(const Module& before, const Module& after, bool keeps_ranks) {
  const auto fail = [](const auto&... change) {
    throw ValueError("these types change ", change..., ", which the translation of the Caffe2 net relied on; ",
                     "give them when you load the net");
  };
  const auto has_storage = [](const ExprNode* expr) {
    return expr->IsInstance<CallNode>() && !static_cast<const CallNode*>(expr)->storage.empty();
  };
  if (!keeps_ranks && HasOperand(*before->Lookup("main"), has_storage)) fail("the rank of an input");
  const auto assumed = AttrOr<Map<String, Array<std::int64_t>>>(after->attrs, kAssumedSizes);
  if (assumed.empty()) return;
  // The test never returns true, so this visits every expression.
  HasOperand(*InferType(after)->Lookup("main"), [&](const ExprNode* expr) {
    const String name = OwnName(GetRef(expr));
    const TensorTypeNode* type = expr->checked_type_.as<TensorTypeNode>();
    if (!assumed.contains(name) || type == nullptr) return false;
    const auto holds = [](std::int64_t size, const Dim& now) {
      return size == kAnySize || (size == kAnySizeButZero ? !ProvablyEqual(now, 0) : ProvablyEqual(now, size));
    };
    if (!std::ranges::equal(assumed[name], type->shape, holds)) fail("the shape of ", Quoted(name));
    return false;
  });
}

REFLIR_TENSOR_API Module WithInputTypes(const Module& module, const InputTypes& types) {
  if (types.empty()) return module;
  const Function main = module->Lookup("main");
  Map<ObjectRef, ObjectRef> retyped;
  Map<String, Var> params;
  Retyping change;
  std::vector<std::string_view> names;
  for (const Var& param : main->params) {
    params.Set(param->name, param);
    names.push_back(param->name);
  }
  for (const auto& [name, type] : types) {
    if (!params.contains(name)) throw KeyError("the model has no input ", Quoted(name), Suggestion(name, names));
    const Var param = MakeVar(name, WithDistinctPlaceholders(type, name), params[name]->span);
    retyped.Set(params[name], param);
    change.Add(params[name]->type_annotation, param->type_annotation);
  }
  Map<String, Function> functions = module->functions;
  functions.Set("main", WithOpaqueCallsUpdated(main, Downcast<Function>(Substitute(main, retyped)), change));
  Map<String, Any> attrs = module->attrs;
  if (!change.IsCovered() && attrs.contains("onnx.opsets")) attrs.Set(kInputsChanged, true);
  Module result = MakeModule(functions, attrs);
  CheckTranslationHolds(module, result, change.keeps_ranks());
  return result;
}

}  // namespace detail

REFLIR_TENSOR_API Module LoadModel(const ModelSource& source, const ModelOptions& options) {
  const auto load = [&] {
    const std::string name = DetectFormat(source.content.bytes);
    const Format format = GetFormat(name);
    if (!options.init.empty() && !format.takes_init) throw ValueError("a model in ", name, " format has no init net");
    const detail::InferenceSteps steps;
    return format.load(source, options);
  };
  return source.path.empty() ? load() : detail::InFile(source.path, load);
}

REFLIR_TENSOR_API ModelSource OpenModel(const std::filesystem::path& path, OpenOptions options) {
  return {options.map_file ? MapFile(path) : ReadFile(path), path};
}

REFLIR_TENSOR_API Module LoadModel(const std::filesystem::path& path, const ModelOptions& options) {
  return LoadModel(OpenModel(path, {options.map_file}), options);
}

REFLIR_TENSOR_API void SaveModel(const Module& module, const std::filesystem::path& path, const SaveOptions& options) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  std::vector<std::string> known;
  for (const std::string& name : ListFormats()) {
    const Format format = GetFormat(name);
    if (!format.save) continue;
    if (format.extension == extension) return format.save(module, path, options);
    known.push_back(format.extension);
  }
  throw ValueError("cannot tell a format from the name ", detail::Quoted(path.string()), "; end it with one of ",
                   StrJoin(known));
}

namespace detail {

REFLIR_TENSOR_API Module AsModel(const ObjectRef& root, const ModelOptions& options) {
  if (root.as<ModuleNode>() == nullptr && root.as<ExprNode>() == nullptr) {
    ThrowWrongNode("a Module or an Expr", root.get());
  }
  const bool whole = root.as<ModuleNode>() != nullptr;
  return WithInputTypes(whole ? Downcast<Module>(root) : ModuleFromExpr(Downcast<Expr>(root)), options.inputs);
}

template <auto Test, Likeness kIfSo = Likeness::kCertain>
Likeness LikenessIf(std::string_view content) {
  return Test(content) ? kIfSo : Likeness::kNone;
}

REFLIR_TENSOR_API Module LoadOwnModel(const ModelSource& source, const ModelOptions& options) {
  const std::optional<ObjectRef> root = LoadOwnFormat(source.content, source.path);
  if (!root) throw ValueError("this is not a file in one of reflir's formats");
  return AsModel(*root, options);
}

REFLIR_TENSOR_API void RefuseOnnxOptions(const std::filesystem::path& path, const SaveOptions& options) {
  if (options.opset == 0 && !options.external_data) return;
  throw ValueError(options.opset != 0 ? "an opset" : "external data", " applies to ONNX files, not to ",
                   Quoted(path.string()));
}

REFLIR_REGISTER_FORMAT("json", {.detect = &LikenessIf<&LikeJson, Likeness::kPossible>,
                                .load = &LoadOwnModel,
                                .extension = ".json",
                                .save = &SavePlainly<&SaveJSONFile>});

REFLIR_REGISTER_FORMAT("binary", {.detect = &LikenessIf<&LikeBinary>,
                                  .load = &LoadOwnModel,
                                  .extension = ".rfl",
                                  .save = &SavePlainly<&SaveBinaryFile>});

REFLIR_REGISTER_FORMAT("text", {.detect = &LikenessIf<&LikeText>,
                                .load = &LoadOwnModel,
                                .extension = ".rir",
                                .save = &SavePlainly<&SaveTextFile>});

}  // namespace detail
}  // namespace reflir
