// The operator "Opaque", which stands for any operator that an importer does not know.
#pragma once

#include <cstdint>
#include <reflir/algo/rewrite.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string_view>

namespace reflir {

/// The attributes of an opaque call. They keep what the source file said about the call, so that it can be saved again.
struct OpaqueAttrs {
  String op_type{};
  /// "caffe2", or an ONNX domain.
  String domain{};
  /// The domain's version in the source file, or 0.
  std::int64_t version = 0;
  /// The operator's own attributes, as the source file gave them.
  Map<String, Any> attrs{};
  /// The type that the source file declared for each output. The list may be short, and an entry may be null.
  Array<Type> output_types{};
  /// ONNX's number for the type of each attribute, which an empty list would otherwise lose.
  Map<String, std::int64_t> attr_types{};
  /// The attributes that are subgraphs. Their Functions are the call's last arguments, in this order.
  Array<String> subgraphs{};
  /// The arguments' types at the time that `output_types` was declared, and their elements if they were small tensors
  /// of integers. If the arguments no longer match these, the declared dimensions are not used.
  Array<Type> input_types{};
  Array<Array<Dim>> input_elements{};
  /// Something that the call depends on has changed since the import. The declared dimensions are then used only if
  /// `input_types` and `input_elements` are fully known, and still match.
  bool inputs_changed = false;
  static constexpr FieldNote kFieldNotes[] = {{"input_types", {.ignored = true}},
                                              {"input_elements", {.ignored = true}}};
  REFLIR_DECLARE_NODE(OpaqueAttrs, "OpaqueAttrs", Object);
};

namespace detail {

/// The known elements of `arg`, as an entry for OpaqueAttrs::input_elements.
REFLIR_TENSOR_API Array<Dim> IntegerElements(const ExprNode& arg);

/// Type rules for opaque calls, under the names that their kernels would have.
struct OpaqueRuleTable : NamedTable<TypeRule> {
  static constexpr std::string_view kStateName = "reflir.opaque_rules";
  OpaqueRuleTable() : NamedTable("rule for an opaque call", "include <reflir/ops/microsoft.hpp>") {}
};

}  // namespace detail

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/opaque.ipp>
#endif
