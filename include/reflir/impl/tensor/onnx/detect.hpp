// What the table of formats needs to recognise and load an ONNX model.
#pragma once

#include <reflir/formats/format.hpp>
#include <reflir/formats/onnx/import.hpp>
#include <reflir/impl/tensor/onnx/proto.hpp>
#include <string_view>

namespace reflir::detail::onnx_import {

/// Rates how likely the bytes are to be an ONNX model. Writers put the field ir_version first. If it is not first, the
/// model must have a graph and an opset.
inline Likeness Detect(std::string_view content) {
  if (content.starts_with('\x08'))
    return content.size() > 1 && content[1] > 0 && content[1] < 32 ? Likeness::kCertain : Likeness::kPossible;
  bool graph = false;
  bool opset = false;
  try {
    for (Fields field(content, "the model"); field.Next();) {
      if (field.tag() == 1) static_cast<void>(field.Integer());  // In a Caffe2 net it is a string, and this throws.
      graph = graph || (field.tag() == 7 && field.Bytes().starts_with('\x0A'));
      opset = opset || (field.tag() == 8 && ParseOpset(field.Bytes()).second > 0);
    }
  } catch (const ValueError&) {
    return Likeness::kNone;
  }
  return graph && opset ? Likeness::kCertain : Likeness::kNone;
}

inline Module Load(const ModelSource& source, const ModelOptions& options) {
  return Import(source, {options.inputs, options.map_file});
}

}  // namespace reflir::detail::onnx_import
