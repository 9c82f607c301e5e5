// Making the typed, named calls and constants that a graph's nodes stand for.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <reflir/impl/tensor/onnx/scope.hpp>
#include <reflir/impl/tensor/onnx/upgrade.hpp>
#include <reflir/ir/infer_type.hpp>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_import {

/// Adds a call or a constant to the scope's Function.
inline Value Keep(Scope& scope, Expr expr, String name) {
  scope.frame.made.push_back(expr);
  scope.frame.used.push_back(false);
  return {std::move(expr), std::move(name), &scope.frame, scope.frame.made.size() - 1};
}

/// Output `index` of a call.
inline Expr OutputOf(const Call& call, std::size_t index) {
  if (call->num_outputs == 1) return call;
  Expr item = MakeTupleGetItem(call, static_cast<std::int32_t>(index));
  InferType(item);
  return item;
}

/// A graph's Function, with its results' names.
inline Function MakeGraphFunction(Array<Var> params, const Array<Expr>& results, const Array<String>& names,
                                  FunctionOptions options) {
  options.attrs.Set("output_names", names);
  Function function =
      MakeFunction(std::move(params), results.size() == 1 ? results[0] : MakeTuple(results), std::move(options));
  InferType(function);
  return function;
}

/// Makes typed calls and constants. Models repeat themselves, so equal attributes and types are made once and shared.
class CallMaker {
 public:
  Expr TypedConstant(NDArray data, const String& name, Span span = nullptr) {
    Constant constant = MakeConstant(std::move(data), {.name = name, .span = std::move(span)});
    Type& type = constant_types_[DataTypeToOnnx(constant->data->dtype())][constant->data->shape()];
    if (!type.defined()) type = constant->tensor_type();
    constant->checked_type_ = type;
    return constant;
  }

  /// Null if the default domain's operator of this name is not registered.
  const Op& Find(std::string_view name) { return name != "Dense" && name != "Opaque" ? EntryOf(name).op : none_; }

  /// Makes the call and infers its type. `names` has one name for each output.
  Call Make(const Draft& draft, std::span<const String> names, Span span = nullptr) {
    Entry& entry = EntryOf(draft.op);
    if (!entry.op.defined()) entry.op = GetOp(draft.op);  // It throws, and says what to include.
    const Op& op = entry.op;
    CallOptions options{.num_outputs = static_cast<std::int32_t>(names.size()), .span = std::move(span)};
    if (!names.empty()) options.name = names[0];
    if (names.size() > 1) options.other_names = {names.begin() + 1, names.end()};
    Array<Expr> args = draft.args;
    while (args.size() > op->min_inputs && !args.items().back().defined()) args.pop_back();
    Call call = MakeCall(op, std::move(args), AttrsOf(entry, draft.attrs), std::move(options));
    if (!op->checked_type_.defined()) InferType(op);
    try {
      call->checked_type_ = SharedTypeOf(call);
    } catch (Error& error) {
      if (!call->args.empty()) error.AddContext("with inputs ", DescribeArguments(*call));
      throw;
    }
    return call;
  }

 private:
  struct Entry {
    Op op;
    /// The first few distinct lists of attributes that the operator was called with, each with its node.
    std::vector<std::pair<std::vector<NamedValue>, ObjectRef>> first_attrs;
  };

  Entry& EntryOf(std::string_view name) {
    if (last_ == nullptr || last_->first != name) {
      const auto [entry, is_new] = ops_.try_emplace(name);
      if (is_new) entry->second.op = FindOp(name);
      last_ = &*entry;
    }
    return last_->second;
  }

  /// The cache key for the type of a call whose last input is a small constant, such as Unsqueeze(x, axes) or
  /// ConstantOfShape(shape). It holds all that the type depends on, and is also its own hash function.
  struct Signature {
    std::array<const Object*, 4> nodes;  ///< The operator, the attributes and the two inputs' types.
    std::string_view constant;
    bool operator==(const Signature&) const = default;
    std::size_t operator()(const Signature& key) const {
      return std::hash<std::string_view>()(key.constant) ^ HashAddress(key.nodes[2]);
    }
  };

  Type SharedTypeOf(const Call& call) {
    const std::span<const Any> args = call->args.items();
    const ConstantNode* last = args.size() == 1 || args.size() == 2 ? args.back().as<ConstantNode>() : nullptr;
    const ExprNode* first = last != nullptr ? args[0].as<ExprNode>() : nullptr;
    constexpr std::size_t kSmall = 64;
    // Unless the first input OwnsElements, it could have known elements that its type, and so the key, does not show.
    if (first == nullptr || call->num_outputs != 1 || last->data->nbytes() > kSmall ||
        (args.size() == 2 && !OwnsElements(*first)))
      return TypeOfCall(*call);
    const Object* first_type = args.size() == 2 ? first->checked_type_.get() : nullptr;
    const Signature key{{call->op.get(), call->attrs.get(), first_type, last->checked_type_.get()},
                        last->data->bytes()};
    if (const auto known = typed_calls_.find(key); known != typed_calls_.end()) return known->second->checked_type();
    Type type = TypeOfCall(*call);
    // A symbolic dimension may be a fresh one, which belongs to this call alone, so only constant shapes are cached.
    const TensorTypeNode* tensor = type.as<TensorTypeNode>();
    if (tensor != nullptr && SmallCount(tensor->shape, std::size_t{1} << 31)) typed_calls_.emplace(key, call);
    return type;
  }

  static ObjectRef AttrsOf(Entry& entry, const std::vector<NamedValue>& values) {
    constexpr std::size_t kKept = 16;
    const auto same = [](const NamedValue& a, const NamedValue& b) { return a.value == b.value && a.name == b.name; };
    for (const auto& [known, attrs] : entry.first_attrs) {
      if (std::equal(known.begin(), known.end(), values.begin(), values.end(), same)) return attrs;
    }
    ObjectRef attrs = MakeAttrs(*entry.op, values);
    if (entry.first_attrs.size() < kKept) entry.first_attrs.emplace_back(values, attrs);
    return attrs;
  }

  std::unordered_map<std::string_view, Entry> ops_;
  std::pair<const std::string_view, Entry>* last_ = nullptr;
  std::array<std::map<std::vector<std::int64_t>, Type>, kOnnxDataTypes.size()> constant_types_;
  std::unordered_map<Signature, Call, Signature> typed_calls_;  ///< Each call keeps its key alive.
  Op none_;
};

}  // namespace reflir::detail::onnx_import
