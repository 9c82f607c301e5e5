// The process-wide registry of operators.
#pragma once

#include <cstddef>
#include <reflir/core/process_wide.hpp>
#include <reflir/ir/type_rule.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

namespace detail {

/// "<domain>.<op_type>", where ONNX's default domain is "ai.onnx".
REFLIR_TENSOR_API std::string QualifiedName(std::string_view domain, std::string_view op_type);

}  // namespace detail

/// The registered operator called `name`. If there is none, throws a KeyError that suggests the nearest name.
[[nodiscard]] REFLIR_TENSOR_API Op GetOp(std::string_view name);
/// The registered operator called `name`, or null if there is none.
[[nodiscard]] REFLIR_TENSOR_API Op FindOp(std::string_view name);
/// The names of all registered operators, in alphabetical order.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::string> ListOps();

/// The builder that REFLIR_REGISTER_OP yields. Chain calls of its setters. OpNode describes the members that they set.
class OpRegistration {
 public:
  explicit OpRegistration(std::string_view name, detail::Site site = {}) : site_(site), op_(Make<OpNode>()) {
    Draft().name = name;
  }

  /// Sets the line that describes the operator in the table of operators.
  OpRegistration& describe(std::string_view description) { return Set(&OpNode::description, description); }
  /// Sets the number of inputs, as an exact count or as the least and the most. It is checked before the type rule
  /// runs.
  OpRegistration& set_num_inputs(std::size_t count) { return set_num_inputs(count, count); }
  OpRegistration& set_num_inputs(std::size_t min, std::size_t max) {
    return Set(&OpNode::min_inputs, min).Set(&OpNode::max_inputs, max);
  }
  /// Sets the node type of a call's attributes, and registers that type too.
  template <class Attrs>
  OpRegistration& set_attrs_type() {
    return Set(&OpNode::attrs_type, &TypeInfoOf<Attrs>());
  }
  /// Like set_attrs_type, for a type that is known only at run time.
  OpRegistration& set_attrs_info(const TypeInfo& type) { return Set(&OpNode::attrs_type, &type); }
  /// Sets the function that computes the result's type from the inputs' types.
  OpRegistration& set_type_rule(TypeRule rule) { return Set(&OpNode::type_rule, std::move(rule)); }
  /// Keeps passes from merging, folding or dropping the operator's calls, except for calls for which `unless` is true.
  OpRegistration& set_impure(bool (*unless)(const CallNode&) = nullptr) {
    return Set(&OpNode::pure, false).Set(&OpNode::is_pure_call, unless);
  }
  /// Lets the type rule run even when an input's type is unknown.
  OpRegistration& set_accepts_unknown() { return Set(&OpNode::accepts_unknown, true); }
  /// Adds a note for passes and back ends.
  REFLIR_TENSOR_API OpRegistration& set_attr(String key, Any value);

  /// Registers the operator immediately, whereas the macro does so at start-up. Throws a ValueError if the name is
  /// taken.
  REFLIR_TENSOR_API Op Register();

  /// Ends the chain of setters. Only REFLIR_REGISTER_OP calls it.
  REFLIR_TENSOR_API detail::Registration Finish();

 private:
  /// The operator under construction. Throws a ValueError once it has been registered.
  REFLIR_TENSOR_API OpNode& Draft();

  template <class Member, class Value>
  OpRegistration& Set(Member OpNode::*member, Value&& value) {
    Draft().*member = std::forward<Value>(value);
    return *this;
  }

  detail::Site site_;
  Op op_;
};

}  // namespace reflir

/// Registers an operator at start-up. Write it at namespace scope, in a header or a source file:
///
///     REFLIR_REGISTER_OP("Twice").set_num_inputs(1).set_type_rule([](const TypeContext& c) { return c.type(0); });
#define REFLIR_REGISTER_OP(name) REFLIR_REGISTRATION = ::reflir::OpRegistration(name, REFLIR_SITE)

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/op.ipp>
#endif
