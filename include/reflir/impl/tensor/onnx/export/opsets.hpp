// Checking a node against what its operator takes at an opset.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/onnx/export/node.hpp>
#include <reflir/impl/tensor/onnx/schemas.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::onnx_export {

using onnx::IsAmong;
using onnx::kNewestOpset;
using onnx::kOldestOpset;

struct Since {
  std::int64_t opset;
  /// The names that the opset introduced, separated by spaces.
  std::string_view names;
};

/// The values of attributes that were added later than the attribute itself. The schemas do not record this.
inline constexpr Since kChoicesSince[] = {
    {18, "ScatterElements.reduction=max ScatterElements.reduction=min ScatterND.reduction=max ScatterND.reduction=min"},
    {19, "Pad.mode=wrap Resize.coordinate_transformation_mode=half_pixel_symmetric"},
};

inline constexpr Since kDtypesSince[] = {
    {13, "bfloat16"},       {19, "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"},
    {21, "int4 uint4"},     {23, "float4_e2m1fn"},
    {24, "float8_e8m0fnu"}, {25, "int2 uint2"},
};

/// 0 if the table does not list the name.
inline std::int64_t FirstOpset(std::span<const Since> table, std::string_view name) {
  for (const Since& row : table) {
    if (IsAmong(name, row.names)) return row.opset;
  }
  return 0;
}

/// The version of the file format that came with an opset, and at least the first in which an initializer need not
/// be an input.
inline std::int64_t IrVersionOf(std::int64_t opset) {
  constexpr std::array<std::int64_t, 9> kNewVersionAt{10, 11, 12, 15, 19, 21, 23, 24, 25};
  return 4 + (std::upper_bound(kNewVersionAt.begin(), kNewVersionAt.end(), opset) - kNewVersionAt.begin());
}

/// Thrown if a model cannot be written at the opset that was tried. `needed` is the first that solves this problem.
class REFLIR_SHARED_TYPE OpsetTooOld : public ValueError {
 public:
  OpsetTooOld(std::string_view what, std::int64_t needed, std::int64_t tried)
      : ValueError(what, " needs opset ", needed, " or later, not ", tried), needed(needed) {}

  std::int64_t needed;
};

inline void Need(std::int64_t opset, std::int64_t needed, std::string_view what) {
  if (opset < needed) throw OpsetTooOld(what, needed, opset);
}

/// Lists the ways in which a node violates one version of its operator's schema.
class SchemaViolations {
 public:
  SchemaViolations(const onnx::Schema& schema, const OnnxNode& node) : schema_(&schema) {
    if (schema.inputs == nullptr) {
      found_.push_back(node.op_type.str());
      return;
    }
    for (const auto& entry : node.attrs) CheckAttribute(entry.first);
    for (std::string_view rest = schema.required_attributes; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
      if (!node.attrs.contains(name) && !node.subgraphs.contains(name)) Add("an absent or empty ", name);
    }
    CheckValues(schema.inputs, node.inputs, "input");
    CheckValues(schema.outputs, node.outputs, "output");
  }

  [[nodiscard]] const std::vector<std::string>& found() const { return found_; }

 private:
  template <class... Pieces>
  void Add(const Pieces&... pieces) {
    found_.push_back(StrCat(pieces...));
  }

  void CheckAttribute(std::string_view name) {
    if (IsAmong(name, schema_->optional_attributes) || IsAmong(name, schema_->required_attributes)) return;
    Add("the attribute ", Printable(name));
  }

  /// `letters` is the schema's list of inputs or of outputs; see Schema::inputs.
  void CheckValues(std::string_view letters, const std::vector<Value>& values, const char* side) {
    for (std::size_t i = 0; i < values.size() || !letters.empty(); ++i) {
      const bool present = i < values.size() && !values[i].name.empty();
      if (letters.empty()) {
        if (present) Add(side, ' ', i);
        continue;
      }
      const char mark = letters.size() > 1 && letters[1] < 'a' ? letters[1] : ' ';
      if (!present && mark == ' ') Add("an absent ", side, ' ', i);
      if (present) CheckType(values[i], letters[0] - 'a', mark != '+', side, i);
      if (mark == ' ' || mark == '?' || i + 1 >= values.size()) letters.remove_prefix(mark == ' ' ? 1 : 2);
    }
  }

  void CheckType(const Value& value, std::size_t variable, bool is_bound, const char* side, std::size_t index) {
    const std::uint32_t allowed = onnx::kTypeSets[schema_->types.at(variable)];
    if (const OpaqueTypeNode* opaque = value.type.as<OpaqueTypeNode>()) {
      for (const auto& [kind, bit] : {std::pair("sequence", onnx::kSeqBit), std::pair("optional", onnx::kOptionalBit),
                                      std::pair("map", onnx::kMapBit)}) {
        if (opaque->name.view().starts_with(kind) && (allowed >> bit & 1) == 0) Add(kind, " as ", side, ' ', index);
      }
    }
    const DataType dtype = value.dtype();
    if (dtype.is_void()) return;
    if ((allowed >> DataTypeToOnnx(dtype) & 1) == 0) Add(dtype.name(), " as ", side, ' ', index);
    DataType& first = bound_.at(variable);
    if (is_bound && first.is_void()) first = dtype;
    if (is_bound && first != dtype) Add(dtype.name(), " as ", side, ' ', index, " beside ", first.name());
  }

  const onnx::Schema* schema_;
  std::array<DataType, std::tuple_size_v<decltype(onnx::Schema::types)>> bound_{};
  std::vector<std::string> found_;
};

/// Checks a node of the default domain, which must be in the form for this opset. Throws OpsetTooOld if a later opset
/// allows what is wrong, and otherwise a ValueError.
inline void CheckAvailable(std::int64_t opset, const OnnxNode& node) {
  for (const auto& [name, value] : node.attrs) {
    if (!value.is<String>()) continue;
    const auto choice = value.cast<String>();
    Need(opset, FirstOpset(kChoicesSince, StrCat(node.op_type, '.', name, '=', choice)),
         StrCat(name, ' ', Quoted(choice)));
  }
  const std::span<const onnx::Schema> versions = onnx::VersionsOf(node.op_type);
  auto later = std::ranges::find_if(versions, [&](const onnx::Schema& schema) { return schema.since > opset; });
  if (later == versions.begin()) throw OpsetTooOld(node.op_type, later->since, opset);
  const SchemaViolations violations(*std::prev(later), node);
  // What a newer opset than the table's allows is not known.
  if (violations.found().empty() || opset > kNewestOpset) return;
  const std::string& problem = violations.found().front();
  for (; later != versions.end(); ++later) {
    const SchemaViolations then(*later, node);
    const bool solves = later->inputs != nullptr && std::ranges::count(then.found(), problem) == 0;
    if (solves) throw OpsetTooOld(problem, later->since, opset);
  }
  throw ValueError("ONNX does not allow ", problem, " at opset ", opset, " or later");
}

}  // namespace reflir::detail::onnx_export
