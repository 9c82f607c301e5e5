// Queries about typed values, and builders of small expressions, for the rules of the standard passes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <reflir/impl/tensor/eval/convert.hpp>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/transform/pass.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::passes {

using pattern::Anything;
using Ints = std::vector<std::int64_t>;

inline pattern::Ops OpsIn(std::string_view names) {
  std::vector<Op> ops;
  for (const std::string_view name : NamesIn(names)) ops.push_back(GetOp(name));
  return pattern::Ops(std::move(ops));
}

/// Null unless the value is a call of this operator.
inline Call AsCallOf(const Expr& value, std::string_view name) {
  const CallNode* call = value.as<CallNode>();
  const OpNode* op = call != nullptr ? call->op.as<OpNode>() : nullptr;
  return op != nullptr && op->name == name ? GetRef(call) : nullptr;
}

template <class T = std::int64_t>
T AttrOf(const Call& call, std::string_view name) {
  return GetAttr(AttrsOf(call), name).cast<T>();
}

/// Returns an argument, or null if it is absent.
inline Expr ArgOf(const Call& call, std::size_t index) {
  return index < call->args.size() ? call->args[index] : nullptr;
}

/// Returns a new, unnamed call of the same operator, with these arguments and these changes to its attributes.
inline Call CallLike(const Call& call, Array<Expr> args, std::initializer_list<NamedValue> attrs = {}) {
  return MakeCall(call->op, std::move(args), attrs.size() == 0 ? call->attrs : WithAttrs(AttrsOf(call), attrs));
}

/// Null unless the rank is known.
inline const Array<Dim>* ShapeOf(const Expr& value) {
  const TensorTypeNode* type = value->checked_type_.as<TensorTypeNode>();
  return type != nullptr && type->ranked ? &type->shape : nullptr;
}

/// Negative if it is unknown.
inline std::int64_t RankOf(const Expr& value) { return ShapeOf(value) != nullptr ? std::ssize(*ShapeOf(value)) : -1; }

/// Void if it is unknown.
inline DataType DtypeOf(const Expr& value) {
  const TensorTypeNode* type = value->checked_type_.as<TensorTypeNode>();
  return type != nullptr ? type->dtype : DataType();
}

inline bool IsOne(const Dim& size) { return as_const_int(size) != nullptr && *as_const_int(size) == 1; }

inline bool HaveSameShape(const Expr& a, const Expr& b) {
  return ShapeOf(a) != nullptr && ShapeOf(b) != nullptr && std::ranges::equal(*ShapeOf(a), *ShapeOf(b), &ProvablyEqual);
}

/// Whether broadcasting `x` against a tensor with the dimensions `sizes` leaves its shape unchanged. A null dimension
/// is unknown.
inline bool Covers(const Expr& x, const Array<Dim>* sizes) {
  if (sizes == nullptr || (!sizes->empty() && RankOf(x) < std::ssize(*sizes))) return false;
  for (std::size_t i = 0; i < sizes->size(); ++i) {
    const Dim own = (*ShapeOf(x))[ShapeOf(x)->size() - sizes->size() + i];
    const Dim other = (*sizes)[i];
    if (as_const_int(own) != nullptr && !IsOne(own)) continue;
    if (!other.defined() || (!IsOne(other) && !ProvablyEqual(own, other))) return false;
  }
  return true;
}

/// Returns the elements of a small tensor of integers, if all are known. If `value` is null, returns `absent`.
inline std::optional<Ints> IntegersOf(const Expr& value, std::optional<Ints> absent = std::nullopt) {
  if (!value.defined()) return absent;
  const std::optional<Elements> elements = DtypeOf(value).is_integer() ? ElementsOf(*value) : std::nullopt;
  if (!elements) return std::nullopt;
  Ints integers;
  for (const Element& element : *elements) {
    if (as_const_int(element.value) == nullptr || element.is_assumed) return std::nullopt;
    integers.push_back(*as_const_int(element.value));
  }
  return integers;
}

/// Like IntegersOf for a list of axes of `x`, with negative axes counted from the front. If `axes` is null, returns the
/// first `count` axes.
inline std::optional<Ints> AxesOf(const Expr& axes, const Expr& x, std::size_t count) {
  Ints first(count);
  for (std::size_t i = 0; i < count; ++i) first[i] = static_cast<std::int64_t>(i);
  std::optional<Ints> found = RankOf(x) >= 0 ? IntegersOf(axes, first) : std::nullopt;
  for (std::size_t i = 0; found && i < found->size(); ++i) (*found)[i] += (*found)[i] < 0 ? RankOf(x) : 0;
  return found;
}

/// The value of a constant that holds one float.
inline std::optional<double> FloatOf(const Expr& value) {
  const ConstantNode* constant = value.as<ConstantNode>();
  if (constant == nullptr || constant->data->size() != 1 || !constant->kvs.empty()) return std::nullopt;
  const DataType dtype = constant->data->dtype();
  if (!dtype.is_float() || !kernels::IsConvertible(dtype)) return std::nullopt;
  return kernels::Widen(constant->data)->values<double>()[0];
}

/// Returns a name such as "conv1.bias" for a constant that is made for `value`, or no name if `value` has none.
inline String PartName(const Expr& value, std::string_view role) {
  const String name = OwnName(value);
  return name.empty() ? name : String(StrCat(name, '.', role));
}

inline Constant ListFor(const Expr& value, std::string_view role, const Ints& items) {
  return MakeConstant(NDArray::FromValues({std::ssize(items)}, items), {.name = PartName(value, role)});
}

/// Makes a scalar constant with the dtype of `value`.
inline Constant ScalarFor(const Expr& value, std::string_view role, double number) {
  return MakeConstant(kernels::Convert(NDArray::Scalar(number), DtypeOf(value)), {.name = PartName(value, role)});
}

inline std::vector<Rule> Together(std::initializer_list<std::vector<Rule>> tables) {
  std::vector<Rule> rules;
  for (const std::vector<Rule>& table : tables) rules.insert(rules.end(), table.begin(), table.end());
  return rules;
}

/// Whether the replacement makes a narrow dtype, such as float8, with another operator. Operators gained those dtypes
/// at different opsets, so the model might then need a later one.
inline bool MayRaiseOpset(const Expr& value, const Expr& replacement) {
  const DataType dtype = DtypeOf(value);
  const bool is_narrow = dtype.is_float() ? dtype.bits() < 16 : dtype.is_integer() && dtype.bits() < 8;
  const CallNode* before = value.as<CallNode>();
  const CallNode* after = replacement.as<CallNode>();
  return is_narrow && after != nullptr && (before == nullptr || !before->op.same_as(after->op));
}

/// Wraps the rules so that each declines if its replacement has a less precise type than the value, or MayRaiseOpset.
inline std::vector<Rule> KeepingTypes(std::vector<Rule> rules) {
  for (Rule& rule : rules) {
    rule.replace = [replace = std::move(rule.replace)](const Matched& m) -> ObjectRef {
      try {
        const auto found = Downcast<Expr>(replace(m));
        if (MayRaiseOpset(Downcast<Expr>(m.root()), found)) return nullptr;
        return found.defined() && KeepsType(Downcast<Expr>(m.root())->checked_type(), InferType(found)) ? found
                                                                                                        : nullptr;
      } catch (const LimitError&) {
        throw;
      } catch (const Error&) {
        return nullptr;  // The calls contradict each other. They may be in a branch that never runs.
      }
    };
  }
  return rules;
}

}  // namespace reflir::detail::passes
