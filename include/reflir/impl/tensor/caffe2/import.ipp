// Defines what <reflir/formats/caffe2/import.hpp> declares.
#pragma once

#include <filesystem>
#include <reflir/formats/caffe2/import.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/impl/tensor/caffe2/convert.hpp>
#include <string_view>
#include <utility>

namespace reflir {
namespace detail::caffe2 {

REFLIR_TENSOR_API Likeness LikeNet(std::string_view content) {
  try {
    return IsBinaryNet(content) || TextProtoReader(content).StartsWithField() ? Likeness::kPossible : Likeness::kNone;
  } catch (const ValueError&) {  // The content is not valid text.
    return Likeness::kNone;
  }
}

REFLIR_TENSOR_API Module LoadNets(const ModelSource& source, const ModelOptions& options) {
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

REFLIR_TENSOR_API Module ImportCaffe2(const std::filesystem::path& path, const Caffe2Options& options) {
  return detail::InFile(path, [&] { return detail::caffe2::LoadNets(OpenModel(path, {options.map_file}), options); });
}

}  // namespace reflir
