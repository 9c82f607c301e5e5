// What a step of a graph is: its operator, its attributes, and whether it is a weight.
#pragma once

#include <algorithm>
#include <array>
#include <reflir/impl/tensor/ir/declared_types.hpp>
#include <reflir/impl/tensor/model/index.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

inline String OperatorOf(const ExprNode* expr) {
  const auto* call = ExprAs<CallNode>(expr);
  if (call == nullptr) return expr->GetTypeKey();
  if (const ObjectRef opaque = OpaqueAttrsOf(expr)) return GetAttr(opaque, "op_type").cast<String>();
  if (const OpNode* op = call->op.as<OpNode>()) return op->name;
  const GlobalVarNode* global = call->op.as<GlobalVarNode>();
  return global != nullptr ? global->name : "Call";
}

/// The call's attribute node, or its operator's defaults, or null.
inline ObjectRef AttrsOrDefault(const CallNode& call) {
  const OpNode* op = call.op.as<OpNode>();
  return call.attrs.defined() || op == nullptr ? call.attrs : op->DefaultAttrs();
}

enum class WhichAttrs : bool { kAll, kNotDefault };

inline Map<String, Any> AttrsOf(const ExprNode* expr, WhichAttrs which) {
  if (const auto* var = ExprAs<VarNode>(expr)) return {{"type_annotation", var->type_annotation}};
  if (const auto* constant = ExprAs<ConstantNode>(expr)) return {{"data", constant->data}, {"kvs", constant->kvs}};
  if (const auto* item = ExprAs<TupleGetItemNode>(expr)) return {{"index", item->index}};
  if (const ObjectRef opaque = OpaqueAttrsOf(expr)) return GetAttr(opaque, "attrs").cast<Map<String, Any>>();
  const auto* call = ExprAs<CallNode>(expr);
  const ObjectRef attrs = call != nullptr ? AttrsOrDefault(*call) : nullptr;
  if (!attrs.defined()) return {};
  if (attrs.as<MapNode>() != nullptr) return Downcast<Map<String, Any>>(attrs);
  Map<String, Any> found;
  const FieldTable& table = FieldsOf(attrs->GetTypeInfo());
  for (const FieldInfo& field : table.stored()) {
    const Any value = field.type->get(field.In(attrs.get()));
    if (which == WhichAttrs::kAll || !StructuralEqual(value, table.DefaultOf(field))) found.Set(field.name, value);
  }
  return found;
}

/// Like Repr, but prints a float32 with no more digits than it needs, and truncates long texts and lists.
inline std::string AttrText(const Any& value) {
  const auto single = [](const Any& item) {
    constexpr std::size_t kLongest = 160;
    const std::string text = item.is<float>() ? FormatFloat(item.cast<double>(), true) : Repr(item);
    return text.size() > kLongest ? Printable(text.substr(0, kLongest)) + "..." : text;
  };
  const ArrayNode* list = value.as<ArrayNode>();
  if (list == nullptr) return single(value);
  constexpr std::size_t kShown = 16;
  const std::span<const Any> items = list->items;
  return StrCat('[', StrJoin(items.first(std::min(kShown, items.size())), single),
                items.size() > kShown ? ", ...]" : "]");
}

/// How the operators that read a value use it. A value with several readers gets the largest of their roles.
enum class Role : std::uint8_t { kUnread, kWeight, kChannelFactor, kData };

/// Returns the role of an operator's operand. An operator that only rearranges elements passes the role of its `result`
/// on to its first operand.
inline Role RoleOfOperand(std::string_view op, std::size_t position, Role result) {
  constexpr std::array<std::string_view, 12> kWeighted{"Conv",
                                                       "ConvTranspose",
                                                       "Dense",
                                                       "Gemm",
                                                       "PRelu",
                                                       "LSTM",
                                                       "GRU",
                                                       "RNN",
                                                       "BatchNormalization",
                                                       "LayerNormalization",
                                                       "InstanceNormalization",
                                                       "GroupNormalization"};
  if (op == "Reshape" || op == "Transpose" || op == "Unsqueeze" || op == "Flatten") {
    return position == 0 && result != Role::kUnread ? result : Role::kData;
  }
  if (position == 0) return Role::kData;
  if (op == "Mul" || op == "Add") return Role::kChannelFactor;
  return std::find(kWeighted.begin(), kWeighted.end(), op) != kWeighted.end() ? Role::kWeight : Role::kData;
}

/// Marks the values that Reflector::Weights returns. Roles are propagated backwards from the results, so that an input
/// which is reshaped and then used as the kernel of a Conv is found to be a weight.
inline std::vector<bool> FindWeights(const GraphIndex& index) {
  std::vector<Role> roles(index.values().size(), Role::kUnread);
  std::vector<bool> weights(roles.size());
  for (const auto& result : index.results()) roles[result.second] = Role::kData;
  for (auto step = index.steps().rbegin(); step != index.steps().rend(); ++step) {
    const ValueId id = step->values.first;
    const String op = OperatorOf(step->expr);
    const std::span<const ValueId> inputs = index.InputsOf(*step);
    const bool opaque = OpaqueAttrsOf(step->expr).defined();  // Such as a gradient, which says nothing of its inputs.
    for (std::size_t i = 0; i < inputs.size() && !opaque; ++i) {
      roles[inputs[i]] = std::max(roles[inputs[i]], RoleOfOperand(op, i, roles[id]));
    }
    const TensorTypeNode* type = step->expr->checked_type_.as<TensorTypeNode>();
    if (type == nullptr || type->shape.empty()) continue;
    if (step->expr->IsInstance<ConstantNode>()) {
      const bool quantised = type->dtype.is_integer() && type->dtype.bits() <= 8;
      weights[id] = quantised || type->dtype.is_float();
    } else if (inputs.empty() || op == "ConstantOfShape") {
      // Only a vector that is first reshaped counts as a factor for each channel; `x + y` has two data inputs.
      const auto reshapes = [&](std::uint32_t user) {
        return RoleOfOperand(OperatorOf(index.steps()[user].expr), 0, Role::kWeight) == Role::kWeight;
      };
      weights[id] = type->dtype.is_float() &&
                    (roles[id] == Role::kWeight || (roles[id] == Role::kChannelFactor && type->shape.size() == 1 &&
                                                    std::ranges::all_of(index.UsersOf(id), reshapes)));
    }
  }
  return weights;
}

}  // namespace reflir::detail
