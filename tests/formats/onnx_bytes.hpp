// Writing ONNX models field by field.
#pragma once

#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace test::onnx {

inline std::string Bytes(std::uint32_t tag, std::string_view bytes) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(tag, bytes.data(), bytes.size());
  return field;
}

inline std::string Integer(std::uint32_t tag, std::int64_t value) {
  std::string field;
  protozero::pbf_writer(field).add_int64(tag, value);
  return field;
}

// Each of these is a field of a GraphProto.
inline std::string Step(std::string_view op, const std::vector<std::string>& inputs, std::string_view output,
                        const std::string& more = "") {
  std::string node = Bytes(4, op) + Bytes(2, output) + more;
  for (const std::string& input : inputs) node += Bytes(1, input);
  return Bytes(1, node);
}
inline std::string Input(std::string_view name, int dtype, std::int64_t size) {
  return Bytes(11, Bytes(1, name) + Bytes(2, Bytes(1, Integer(1, dtype) + Bytes(2, Bytes(1, Integer(1, size))))));
}
inline std::string Output(std::string_view name) { return Bytes(12, Bytes(1, name)); }

inline std::string GraphAttribute(std::string_view name, const std::string& graph) {
  return Bytes(5, Bytes(1, name) + Bytes(6, graph));
}

inline std::string ModelOf(const std::string& graph) {
  return Integer(1, 8) + Bytes(7, graph) + Bytes(8, Integer(2, 18));
}

}  // namespace test::onnx
