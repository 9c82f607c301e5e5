// Shorthand for patterns over the tensor IR: calls, attributes, types and constants.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <reflir/ir/infer_type.hpp>
#include <reflir/rewrite/pattern.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// The call's attributes, or its operator's defaults. Null if it has neither.
[[nodiscard]] REFLIR_TENSOR_API ObjectRef AttrsOf(const Call& call);

namespace pattern {

/// One operator or several, by name. An unknown name throws a KeyError at once.
struct Ops {
  Ops(const char* name) : list{GetOp(name)} {}
  Ops(std::string_view name) : list{GetOp(name)} {}
  Ops(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) list.push_back(GetOp(name));
  }
  explicit Ops(std::vector<Op> ops) : list(std::move(ops)) {}

  std::vector<Op> list;
};

/// A call whose attributes, or else their defaults, match: `HasAttrs(Field(&ConvAttrs::group, 1))`.
template <class P>
[[nodiscard]] Pattern<Call> HasAttrs(const P& attrs) {
  const auto read = [](const Any& call) { return Any(AttrsOf(call.cast<Call>())); };
  detail::Search search = detail::SearchFor<ObjectRef>(attrs);
  // The operator decides the type of the attributes, so an inherited member is no trap here.
  if (const TypeInfo* type = search->has_inherited ? detail::NodeTypeOf(*search) : nullptr) {
    search = detail::MatchAll({detail::MatchType(*type), search});
  }
  return Is<Call>(Pattern<Any>(detail::MatchPart("attrs", read, search)));
}

/// The pattern that CallOf returns. Its methods add further conditions.
class CallPattern : public Pattern<Call> {
 public:
  /// Matches a call of any of these operators, with any arguments.
  explicit CallPattern(const Ops& ops) : Pattern(OfOperators(ops.list)), ops_(ops.list) {}

  /// Also requires that the array of arguments matches.
  [[nodiscard]] CallPattern Args(const Pattern<Any>& args) const {
    return {*this & Field(&CallNode::args, args), ops_};
  }

  /// Also requires that an attribute matches a pattern or equals a value. Throws an AttributeError at once unless
  /// each of the operators has it.
  template <class P>
  [[nodiscard]] CallPattern Attr(std::string_view name, const P& value) const {
    detail::LeanVector<detail::Search> each;
    for (const Op& op : ops_) {
      if (op->attrs_type == nullptr)
        throw AttributeError(detail::Quoted(op->name), " has no attributes, so no ", detail::Quoted(name));
      const FieldInfo& field = FieldsOf(*op->attrs_type).Get(name);
      const auto has_type = [&](const detail::Search& one) { return one->type->hash() == op->attrs_type->hash(); };
      if (std::ranges::any_of(each, has_type)) continue;
      const detail::Search part = detail::SearchFor<Any>(value);
      const bool is_flag = field.declared_type().kind == FieldKind::kBool;
      each.push_back(detail::MatchField(*op->attrs_type, field, is_flag ? AsFlag(part) : part));
    }
    return {*this & HasAttrs(Pattern<Any>(detail::MatchEither(each))), ops_};
  }

 private:
  CallPattern(const Pattern<Call>& pattern, std::vector<Op> ops) : Pattern(pattern), ops_(std::move(ops)) {}

  /// Turns the literals 0 and 1, which is how ONNX spells a flag, into bools.
  REFLIR_TENSOR_API static detail::Search AsFlag(const detail::Search& part);

  REFLIR_TENSOR_API static detail::Search OfOperators(const std::vector<Op>& ops);

  std::vector<Op> ops_;
};

/// Matches a call of an operator with these operands: `CallOf("Conv", x, w, Optional(bias))`, or `CallOf({"Add",
/// "Sum"}, x, y)`. Without operands it matches any arguments.
template <class... Operands>
[[nodiscard]] CallPattern CallOf(const Ops& ops, const Operands&... operands) {
  if constexpr (sizeof...(Operands) == 0) {
    return CallPattern(ops);
  } else {
    return CallPattern(ops).Args(Pattern<Any>(detail::MatchItems({detail::SearchFor<Expr>(operands)...})));
  }
}

/// A call with these two operands in either order.
template <class A, class B>
[[nodiscard]] CallPattern Commutative(const Ops& ops, const A& a, const B& b) {
  const Pattern<Any> first(detail::SearchFor<Expr>(a));
  const Pattern<Any> second(detail::SearchFor<Expr>(b));
  return CallPattern(ops).Args(Items(first, second) | Items(second, first));
}

/// Matches one output of a call: a TupleGetItem of it or, if it has a single output, the call itself.
[[nodiscard]] REFLIR_TENSOR_API Pattern<Expr> OutputOf(const Pattern<Any>& call, std::int32_t index = 0);

/// An expression whose type matches a pattern or equals a value. It infers the type if need be.
template <class P>
[[nodiscard]] Pattern<Expr> HasType(const P& type) {
  const auto read = [](const Any& expr) { return Any(InferType(expr.cast<Expr>())); };
  return Is<Expr>(Pattern<Any>(detail::MatchPart("type", read, detail::SearchFor<Type>(type))));
}

/// An expression whose type is a tensor of this dtype.
[[nodiscard]] REFLIR_TENSOR_API Pattern<Expr> HasDtype(DataType dtype);

/// An expression whose type is a tensor of this rank.
[[nodiscard]] REFLIR_TENSOR_API Pattern<Expr> HasRank(std::size_t rank);

/// A constant that has elements, all equal to `value`: of bools, of integers, or of floats of 32 or 64 bits.
[[nodiscard]] REFLIR_TENSOR_API Pattern<Constant> Filled(double value);

}  // namespace pattern
}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/call_pattern.ipp>
#endif
