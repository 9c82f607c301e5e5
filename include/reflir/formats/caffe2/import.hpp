// Importing a Caffe2 net. The operators must be registered, as <reflir/caffe2.hpp> sees to.
#pragma once

#include <filesystem>
#include <reflir/formats/caffe2/convert.hpp>
#include <reflir/serial/file.hpp>

namespace reflir {

struct Caffe2Options {
  /// An input without a type imports as unknown.
  InputTypes inputs{};
};

/// Reads a predict net in text form into a module with one function, "main". Each write to a blob becomes its own
/// value, with the blob as its storage.
[[nodiscard]] inline Module ImportCaffe2(const std::filesystem::path& path, const Caffe2Options& options = {}) {
  return detail::InFile(path, [&] {
    const detail::caffe2::Net net = detail::caffe2::ParseTextNet(ReadFile(path).bytes);
    if (net.ops.empty()) throw ValueError("the file is empty, or is not a Caffe2 net: it has no op");
    detail::caffe2::Builder builder(net, options.inputs, path.filename().string());
    for (const detail::caffe2::Operator& op : net.ops) detail::caffe2::AddOperator(builder, op);
    return builder.Finish();
  });
}

}  // namespace reflir
