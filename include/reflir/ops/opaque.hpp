// The operator that stands for any that an importer does not know.
#pragma once

#include <cstdint>
#include <reflir/ir/op.hpp>

namespace reflir {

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
  REFLIR_DECLARE_NODE(OpaqueAttrs, "OpaqueAttrs", Object);
};

namespace detail {

inline Type OpaqueType(const TypeContext& context) {
  const auto& attrs = context.attrs<OpaqueAttrs>();
  Type unknown = MakeUnknownType(StrCat("it depends on the unsupported operator ", Quoted(attrs.op_type)));
  if (attrs.output_types.empty()) return unknown;
  Array<Type> types;
  for (std::size_t i = 0; i < context.num_outputs(); ++i) {
    types.push_back(i < attrs.output_types.size() && attrs.output_types[i].defined() ? attrs.output_types[i] : unknown);
  }
  return MakeTupleType(types);
}

}  // namespace detail

REFLIR_REGISTER_OP("Opaque")
    .set_attrs_type<OpaqueAttrs>()
    .set_type_rule(&detail::OpaqueType)
    .set_accepts_unknown()
    .set_impure();

}  // namespace reflir
