// The process-wide table of model file formats, through which a model loads and saves without naming its format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <reflir/core/process_wide.hpp>
#include <reflir/formats/input_types.hpp>
#include <reflir/ir/results.hpp>
#include <reflir/ir/syntax.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>
#include <reflir/text.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

/// The options of OpenModel.
struct OpenOptions {
  /// Maps the model's files into memory instead of reading them, so that weights take no time or memory until they are
  /// used. By setting this, you promise that nothing writes to those files in place while the model lives. They may be
  /// replaced or deleted.
  bool map_file = false;
};

/// The options for loading a model of any format.
struct ModelOptions {
  /// Caffe2's init net, which holds the weights. Other formats refuse one.
  std::filesystem::path init{};
  /// Types for the model's inputs, in place of those that the file gives.
  InputTypes inputs{};
  /// See OpenOptions.
  bool map_file = false;
};

/// The options for saving a model. Only ONNX takes any, and the other formats throw if one is set.
struct SaveOptions {
  /// The version of ONNX's operator set to write. 0 is the writer's default.
  std::int64_t opset = 0;
  /// Whether an ONNX model's weights go in a file beside it. By default they do if they came from one.
  std::optional<bool> external_data{};
};

/// A model's content, and the file that it came from unless `path` is empty. Tensors may point into the content
/// only if it has an owner.
struct ModelSource {
  FileBytes content;
  std::filesystem::path path{};
};

/// How well content matches a format. A damaged file should still be kPossible, so that its loader can say
/// what is wrong.
enum class Likeness : std::uint8_t { kNone, kPossible, kCertain };

/// The functions that detect, load and save one file format, for REFLIR_REGISTER_FORMAT. A format may only load, or
/// only save.
struct Format {
  /// Tells how well `content` matches the format. It must be quick and must not throw. Null for a format that is only
  /// written.
  std::function<Likeness(std::string_view content)> detect{};
  /// Reads a model. Its errors need not name the file, since LoadModel adds that.
  std::function<Module(const ModelSource&, const ModelOptions&)> load{};
  /// Whether `load` reads ModelOptions::init.
  bool takes_init = false;
  /// The extension for which SaveModel calls `save`, in lower case, such as ".onnx". For a format that is only read, it
  /// is empty and `save` is null.
  std::string extension{};
  std::function<void(const Module&, const std::filesystem::path&, const SaveOptions&)> save{};
};

namespace detail {

struct FormatTable : NamedTable<Format> {
  static constexpr std::string_view kStateName = "reflir.formats";
  FormatTable()
      : NamedTable("format", "include its header in one source file, or add it with REFLIR_REGISTER_FORMAT") {}
};

/// Throws a ValueError with a remedy if `content` is an ONNX model as text. ONNX has three such forms: its own syntax,
/// protobuf's, and JSON. Each starts with the version of the format.
REFLIR_TENSOR_API void RefuseOnnxText(std::string_view content);

}  // namespace detail

/// The names of all registered formats, in alphabetical order.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::string> ListFormats();
/// The format called `name`. If there is none, throws a KeyError that suggests the nearest name.
[[nodiscard]] REFLIR_TENSOR_API Format GetFormat(std::string_view name);

/// The name of the format that `content` matches best. If none matches, throws a ValueError that says what the content
/// seems to be.
[[nodiscard]] REFLIR_TENSOR_API std::string DetectFormat(std::string_view content);

namespace detail {

/// `module` with these types on main's parameters. Throws a KeyError for a name that is no parameter's.
[[nodiscard]] REFLIR_TENSOR_API Module WithInputTypes(const Module& module, const InputTypes& types);

}  // namespace detail

/// Reads a model in any registered format, which is detected from the content. Types are not inferred.
[[nodiscard]] REFLIR_TENSOR_API Module LoadModel(const ModelSource& source, const ModelOptions& options = {});

/// Reads or maps a model's file, for LoadModel.
[[nodiscard]] REFLIR_TENSOR_API ModelSource OpenModel(const std::filesystem::path& path, OpenOptions options = {});

/// Reads the model in a file, in any registered format.
///
///     const Module module = LoadModel("model.onnx");
///     SaveModel(module, "model.rir");
[[nodiscard]] REFLIR_TENSOR_API Module LoadModel(const std::filesystem::path& path, const ModelOptions& options = {});

/// Saves `module` in the format that the file's extension names, and replaces the file atomically.
REFLIR_TENSOR_API void SaveModel(const Module& module, const std::filesystem::path& path,
                                 const SaveOptions& options = {});

}  // namespace reflir

/// Registers a format at start-up. Write it at namespace scope, in a header or a source file:
///
///     REFLIR_REGISTER_FORMAT("tiny", {.detect = &LikeTiny, .load = &LoadTiny});
#define REFLIR_REGISTER_FORMAT(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::TableEntry<::reflir::detail::FormatTable> { REFLIR_SITE, name, __VA_ARGS__ }

namespace reflir::detail {

/// Makes a model of the root of one of reflir's own files, which may be any node. A bare expression is wrapped in a
/// module, and a node that is neither is an error.
REFLIR_TENSOR_API Module AsModel(const ObjectRef& root, const ModelOptions& options);

REFLIR_TENSOR_API Module LoadOwnModel(const ModelSource& source, const ModelOptions& options);

REFLIR_TENSOR_API void RefuseOnnxOptions(const std::filesystem::path& path, const SaveOptions& options);

/// The saver of a format that has no options.
template <void (*Save)(const ObjectRef&, const std::filesystem::path&)>
void SavePlainly(const Module& module, const std::filesystem::path& path, const SaveOptions& options) {
  RefuseOnnxOptions(path, options);
  Save(module, path);
}

}  // namespace reflir::detail

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/formats/format.ipp>
#endif
