// How far the types that a file declares can be believed: the names of its sizes, and the results of opaque calls.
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

/// Whether exporters write this for any size that they do not know, so that two of them need not be equal.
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

/// The type with a size of its own, named after `owner`, in place of each placeholder.
inline Type WithPlaceholdersApart(const Type& type, std::string_view owner) {
  const TensorTypeNode* tensor = type.as<TensorTypeNode>();
  if (tensor == nullptr) return type;
  Array<Dim> shape = tensor->shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const DimVarNode* var = shape.items()[axis].as<DimVarNode>();
    if (var != nullptr && IsPlaceholderName(var->name)) shape.Set(axis, FreshDim(owner, axis));
  }
  return shape.same_as(tensor->shape) ? type : Type(MakeTensorType(shape, tensor->dtype));
}

/// Whether it has a part that is not named in any file.
inline bool HasFreshDim(const ObjectRef& root) {
  return !Walk(root,
               [](const ObjectRef& part) { return IsFreshDim(part) ? WalkAction::kStop : WalkAction::kContinue; });
}

/// Compares types with those that a declaration was made for. What holds for a named size holds for any value of it.
class Retyping {
 public:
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

  /// An entry is null where it is not known.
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
  /// Whether the declaration covers the present types, as far as the old ones say.
  [[nodiscard]] bool IsCovered() const {
    return keeps_dtypes_ && keeps_ranks_ && keeps_sizes_ && std::ranges::all_of(others_, [&](const auto& pair) {
             return pair.second.defined() && ProvablyEqual(Downcast<Dim>(Applied(pair.first)), pair.second);
           });
  }
  /// False if the old types left something open, so that a change may not show.
  [[nodiscard]] bool is_certain() const { return is_certain_; }

  /// With the present sizes in place of the old names.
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
  Map<String, Dim> named_;
  std::vector<std::pair<Dim, Dim>> others_;
  bool keeps_dtypes_ = true;
  bool keeps_ranks_ = true;
  bool keeps_sizes_ = true;
  bool is_certain_ = true;
};

/// The attributes of a call to "Opaque", or null. They are read by reflection, to keep the operators out.
inline ObjectRef OpaqueAttrsOf(const ExprNode* expr) {
  const auto* call = expr != nullptr && expr->IsInstance<CallNode>() ? static_cast<const CallNode*>(expr) : nullptr;
  const OpNode* op = call != nullptr ? call->op.as<OpNode>() : nullptr;
  if (op == nullptr || op->name != "Opaque") return nullptr;
  return call->attrs.defined() ? call->attrs : op->DefaultAttrs();
}

/// `after` is `before` with another type for some value. This tells the opaque calls that depend on it, since between
/// the two there may be values of unknown type.
inline Function WithOpaqueCallsTold(const Function& before, const Function& after, const Retyping& change) {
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
