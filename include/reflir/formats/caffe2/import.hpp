// Importing a Caffe2 net. The operators must be registered, as <reflir/caffe2.hpp> sees to.
#pragma once

#include <filesystem>
#include <reflir/formats/format.hpp>
#include <reflir/impl/tensor/caffe2/convert.hpp>
#include <string_view>
#include <utility>

namespace reflir {

/// An input without a type imports as unknown. A blob with one is an input even if the net does not list it, or
/// the init net writes it.
using Caffe2Options = ModelOptions;

namespace detail::caffe2 {

inline Likeness LikeNet(std::string_view content) {
  try {
    return IsBinaryNet(content) || TextProtoReader(content).StartsWithField() ? Likeness::kPossible : Likeness::kNone;
  } catch (const ValueError&) {  // It is no text.
    return Likeness::kNone;
  }
}

inline Module LoadNets(const ModelSource& source, const ModelOptions& options) {
  const std::string_view content = source.content.bytes;
  if (content.starts_with('\x08')) throw ValueError("this is not a Caffe2 net; it may be an ONNX model");
  Converter::Source predict{ParseNet(source.content), source.path.empty() ? "net" : source.path.filename().string()};
  if (predict.net.ops.empty()) throw ValueError("the file is empty, or is not a Caffe2 net: it has no op");
  Converter::Source init{{}, options.init.filename().string()};
  const FileBytes init_file = options.init.empty() ? FileBytes() : OpenModel(options.init, {options.map_file}).content;
  if (!options.init.empty()) {
    init.net = InFile(options.init, [&] { return ParseNet(init_file); });
  }
  const InferenceSteps steps;
  return Converter(std::move(init), std::move(predict), options.inputs).Run();
}

REFLIR_REGISTER_FORMAT("caffe2", {.detect = &LikeNet, .load = &LoadNets, .takes_init = true});

}  // namespace detail::caffe2

/// Reads a predict net, and an init net if the options name one, each as text or binary, into a module with one
/// function, "main". Each write to a blob becomes its own value, with the blob as its storage.
[[nodiscard]] inline Module ImportCaffe2(const std::filesystem::path& path, const Caffe2Options& options = {}) {
  return detail::InFile(path, [&] { return detail::caffe2::LoadNets(OpenModel(path, {options.map_file}), options); });
}

}  // namespace reflir
