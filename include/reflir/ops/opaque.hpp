// The operator that stands for any that an importer does not know.
#pragma once

#include <cstdint>
#include <reflir/algo/rewrite.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string_view>

namespace reflir {

/// What a call of an operator that the importer did not know keeps of its source, so that it can be saved again.
struct OpaqueAttrs {
  String op_type{};
  /// "caffe2", or an ONNX domain.
  String domain{};
  /// The domain's version in the source file, or 0.
  std::int64_t version = 0;
  /// As the source file gave them.
  Map<String, Any> attrs{};
  /// What the source file declared for each output. The list may be short, and an entry null.
  Array<Type> output_types{};
  /// ONNX's number for the type of each attribute, which an empty list would otherwise lose.
  Map<String, std::int64_t> attr_types{};
  /// The attributes that are subgraphs. Their Functions are the call's last arguments, in this order.
  Array<String> subgraphs{};
  /// The arguments' types when `output_types` was declared, and their elements if they were small tensors of integers.
  /// With others, the declared sizes no longer count.
  Array<Type> input_types{};
  Array<Array<Dim>> input_elements{};
  /// Something that the call depends on has changed since, so they count only if those two leave no doubt.
  bool inputs_changed = false;
  static constexpr FieldNote kFieldNotes[] = {{"input_types", {.ignored = true}},
                                              {"input_elements", {.ignored = true}}};
  REFLIR_DECLARE_NODE(OpaqueAttrs, "OpaqueAttrs", Object);
};

namespace detail {

/// An entry for OpaqueAttrs::input_elements.
REFLIR_TENSOR_API Array<Dim> IntegerElements(const ExprNode& arg);

/// Rules for opaque calls, under the names that their kernels would have.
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
