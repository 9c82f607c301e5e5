// Deciding how far to trust the types that a file declares: the names of dimensions, and the results of opaque calls.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Whether `name` is a placeholder such as "?", "None" or "-1". Exporters write these for any dimension that they do
/// not know, so two dimensions with such a name need not be equal. Case and punctuation are ignored.
inline bool IsPlaceholderName(std::string_view name) {
  constexpr std::array<std::string_view, 15> kWords{
      "",     "any",       "dyn", "dynamic", "dynamicdim", "dynamicdimension", "nan",     "none",
      "null", "undefined", "unk", "unknown", "unknowndim", "unspecified",      "variable"};
  constexpr std::size_t kLongest = 24;
  if (name.size() > kLongest) return false;
  if (name.starts_with('-') && name.find_first_not_of("0123456789", 1) == std::string_view::npos) return true;
  std::string word;
  for (const char c : name) {
    const bool kept = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || static_cast<unsigned char>(c) >= 0x80;
    if (kept || (c >= 'A' && c <= 'Z')) word += kept ? c : static_cast<char>(c - 'A' + 'a');
  }
  return std::find(kWords.begin(), kWords.end(), word) != kWords.end();
}

/// `type` with each placeholder replaced by a distinct fresh dimension, which is named after `owner` and the axis.
inline Type WithDistinctPlaceholders(const Type& type, std::string_view owner) {
  const TensorTypeNode* tensor = type.as<TensorTypeNode>();
  if (tensor == nullptr) return type;
  Array<Dim> shape = tensor->shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const DimVarNode* var = shape.items()[axis].as<DimVarNode>();
    if (var != nullptr && IsPlaceholderName(var->name)) shape.Set(axis, FreshDim(owner, axis));
  }
  return shape.same_as(tensor->shape) ? type : Type(MakeTensorType(shape, tensor->dtype));
}

/// Whether `root` contains a dimension that FreshDim made up, and that therefore has no name in any file.
inline bool HasFreshDim(const ObjectRef& root) {
  return !Walk(root,
               [](const ObjectRef& part) { return IsFreshDim(part) ? WalkAction::kStop : WalkAction::kContinue; });
}

/// Decides whether a declared type still holds after the types that it was declared for have changed.
///
/// An opaque call has no type rule, so its result's type is what the file declared for the file's input types. Give Add
/// each old input type with the present one. The declaration still holds, or "covers" the present types, if those are
/// an instance of the old ones, since what holds for a named dimension holds for any value of it:
///
///     Old input        Present input    IsCovered    Applied to float32[n]
///     float32[n, 4]    float32[8, 4]    true         float32[8]
///     float32[n, 4]    float32[8, 5]    false
class Retyping {
 public:
  /// Records that a value which had the type `before` has the type `now`.
  void Add(const Type& before, const Type& now) {
    const TensorTypeNode* old = before.as<TensorTypeNode>();
    const TensorTypeNode* tensor = now.as<TensorTypeNode>();
    if (!before.defined() || before->IsInstance<UnknownTypeNode>()) {
      is_certain_ = false;
    } else if (old == nullptr || tensor == nullptr) {
      is_certain_ = is_certain_ && before.as<OpaqueTypeNode>() == nullptr;
      if (old != nullptr || (now.defined() && now->GetTypeKey() != before->GetTypeKey())) keeps_ranks_ = false;
    } else {
      keeps_dtypes_ = keeps_dtypes_ && (old->dtype == tensor->dtype || old->dtype.is_void());
      is_certain_ = is_certain_ && old->ranked;
      keeps_ranks_ = keeps_ranks_ && (!old->ranked || (tensor->ranked && old->shape.size() == tensor->shape.size()));
      if (old->ranked && keeps_ranks_) Add(old->shape, tensor->shape);
    }
  }

  /// The same for two shapes, or for the elements of two small integer tensors. An entry is null where it is not known.
  void Add(const Array<Dim>& before, const Array<Dim>& now) {
    for (std::size_t i = 0; i < before.size(); ++i) {
      const Dim size = i < now.size() ? now[i] : Dim();
      if (!before[i].defined() || HasFreshDim(before[i])) {
        is_certain_ = false;
      } else if (const DimVarNode* var = before[i].as<DimVarNode>(); var != nullptr && size.defined()) {
        if (!named_.contains(var->name)) named_.Set(var->name, size);
        keeps_sizes_ = keeps_sizes_ && ProvablyEqual(named_[var->name], size);
      } else {
        others_.emplace_back(before[i], size);
      }
    }
  }

  [[nodiscard]] bool keeps_dtypes() const { return keeps_dtypes_; }
  [[nodiscard]] bool keeps_ranks() const { return keeps_ranks_; }
  /// Whether the present types are an instance of the old ones, in all that the old ones specified.
  [[nodiscard]] bool IsCovered() const {
    return keeps_dtypes_ && keeps_ranks_ && keeps_sizes_ && std::ranges::all_of(others_, [&](const auto& pair) {
             return pair.second.defined() && ProvablyEqual(Downcast<Dim>(Applied(pair.first)), pair.second);
           });
  }
  /// False if an old type was partly unknown. IsCovered cannot see a change in such a part.
  [[nodiscard]] bool is_certain() const { return is_certain_; }

  /// `declared` with the present dimensions substituted for the old names.
  [[nodiscard]] ObjectRef Applied(const ObjectRef& declared) const {
    if (named_.empty() || as_const_int(declared) != nullptr) return declared;
    const auto present = [&](const ObjectRef& node) -> ObjectRef {
      const auto* var = node.as<DimVarNode>();
      const Dim size = var != nullptr ? named_.Get(var->name).value_or(Dim()) : Dim();
      return size.defined() && !ProvablyEqual(size, GetRef(var)) ? size : Dim();
    };
    return RewriteGraph(declared, present, {});
  }

 private:
  Map<String, Dim> named_;  ///< The present dimension for each old name.
  /// The other old dimensions, such as 4 or 2*n, each with its present one. They are compared once all names are bound.
  std::vector<std::pair<Dim, Dim>> others_;
  bool keeps_dtypes_ = true;
  bool keeps_ranks_ = true;
  bool keeps_sizes_ = true;
  bool is_certain_ = true;
};

/// The attributes of a call to "Opaque", or null for any other expression. Callers read them by reflection, so that
/// this file need not include the operators.
inline ObjectRef OpaqueAttrsOf(const ExprNode* expr) {
  const auto* call = expr != nullptr && expr->IsInstance<CallNode>() ? static_cast<const CallNode*>(expr) : nullptr;
  const OpNode* op = call != nullptr ? call->op.as<OpNode>() : nullptr;
  if (op == nullptr || op->name != "Opaque") return nullptr;
  return call->attrs.defined() ? call->attrs : op->DefaultAttrs();
}

/// Updates the opaque calls that depend on a retyped value. `after` is `before` with that value replaced, so those
/// calls are the ones that `before` does not contain. If `change` is covered, their declared types get the present
/// dimensions, and otherwise they are marked `inputs_changed`. Inference cannot find this out alone, since values of
/// unknown type may lie between the retyped value and the call.
inline Function WithOpaqueCallsUpdated(const Function& before, const Function& after, const Retyping& change) {
  std::unordered_set<ObjectRef> untouched;
  bool any = false;
  Walk(before, [&](const ObjectRef& node) {
    if (OpaqueAttrsOf(node.as<ExprNode>()).defined()) any = untouched.insert(node).second;
  });
  if (!any) return after;
  const bool covered = change.IsCovered();
  const auto keep = [&](const ObjectRef& node) { return untouched.contains(node) ? node : nullptr; };
  return Downcast<Function>(Rewrite(after, keep, [&](const ObjectRef& node) {
    const ObjectRef attrs = OpaqueAttrsOf(node.as<ExprNode>());
    if (!attrs.defined()) return node;
    return WithAttrs(node, {{"attrs", covered ? change.Applied(attrs) : WithAttrs(attrs, {{"inputs_changed", true}})}});
  }));
}

}  // namespace reflir::detail
