// What an operator's type rule is given.
#pragma once

#include <cstddef>
#include <optional>
#include <reflir/ir/expr.hpp>
#include <vector>

namespace reflir {

/// A rule throws this to say that it cannot know the type. The call then gets an UnknownType with this reason.
class REFLIR_SHARED_TYPE UnknownTypeError : public TypeError {
 public:
  using TypeError::TypeError;
};

namespace detail {

/// The number of elements of `shape`. Nothing unless the shape is constant and that number is at most `limit`.
REFLIR_TENSOR_API std::optional<std::size_t> SmallCount(const Array<Dim>& shape, std::size_t limit = kMaxElements);

/// Whether the elements cached on the expression's type describe this expression. That holds only for an output of a
/// call of an operator or a GlobalVar, and for a ShapeVar. Any other expression may share its type node with a value
/// that has other elements.
REFLIR_TENSOR_API bool OwnsElements(const ExprNode& expr);

/// See TypeContext::elements.
REFLIR_TENSOR_API std::optional<Elements> ElementsOf(const ExprNode& expr, std::size_t limit = kMaxElements);

/// The value of a condition with one element, if inference knows it.
REFLIR_TENSOR_API std::optional<bool> KnownTruth(const ExprNode& expr);

}  // namespace detail

/// The argument of a type rule. It describes a call whose inputs have their types, and whose input count and attributes
/// have been checked.
///
///     Type RepeatTwiceType(const TypeContext& context) {
///       Array<Dim> shape = context.shape(0);
///       shape.Set(0, shape[0] * 2);
///       return MakeTensorType(shape, context.dtype(0));
///     }
class TypeContext {
 public:
  TypeContext(const CallNode& call, const ObjectRef& attrs) : call_(&call), attrs_(&attrs) {}

  /// The call, and its counts of inputs and outputs. `has_input` is false for an absent optional one.
  [[nodiscard]] const CallNode& call() const { return *call_; }
  [[nodiscard]] std::size_t num_inputs() const { return call_->args.size(); }
  [[nodiscard]] std::size_t num_outputs() const { return call_->num_outputs; }
  [[nodiscard]] bool has_input(std::size_t index) const {
    return index < num_inputs() && call_->args.items()[index].defined();
  }

  /// The call's attributes, or the operator's defaults.
  template <class Attrs>
  [[nodiscard]] const Attrs& attrs() const {
    const Attrs* attrs = attrs_->as<Attrs>();
    if (attrs == nullptr) detail::ThrowWrongNode(kTypeKey<Attrs>, attrs_->get());
    return *attrs;
  }

  /// The expression of an input that is present.
  [[nodiscard]] REFLIR_TENSOR_API const ExprNode& input(std::size_t index) const;
  /// The type of an input that is present.
  [[nodiscard]] Type type(std::size_t index) const { return input(index).checked_type(); }

  /// The tensor type of an input, and its dtype. Both throw a TypeError if the input is not a tensor, and an
  /// UnknownTypeError if its type is unknown.
  [[nodiscard]] REFLIR_TENSOR_API const Node<TensorTypeNode>& tensor(std::size_t index) const;
  [[nodiscard]] DataType dtype(std::size_t index) const { return tensor(index).dtype; }

  /// The shape of an input. Throws as `tensor` does, and also throws an UnknownTypeError if the rank is unknown.
  [[nodiscard]] REFLIR_TENSOR_API const Array<Dim>& shape(std::size_t index) const;

  /// Whether anything may be known about the input's elements. This test is cheap, whereas `elements` copies them.
  [[nodiscard]] bool has_elements(std::size_t index) const {
    return input(index).IsInstance<ConstantNode>() || tensor(index).elements_.defined();
  }

  /// What is known of each element of an input, in row-major order. Returns nothing unless the input's shape is
  /// constant and has at most `limit` elements.
  [[nodiscard]] REFLIR_TENSOR_API std::optional<Elements> elements(std::size_t index,
                                                                   std::size_t limit = detail::kMaxElements) const;

  /// Records the elements of an output, for the type rules of later calls. Give one entry for each element of the
  /// output.
  REFLIR_TENSOR_API void set_elements(Elements elements, std::size_t output = 0) const;
  /// What `set_elements` was given, by output.
  [[nodiscard]] const std::vector<Elements>& noted_elements() const { return noted_; }

  /// A new symbol for a dimension that depends on data. It is named after the call, so inference is repeatable.
  [[nodiscard]] Dim FreshSize() const {
    return call_->name.empty() ? FreshDim() : FreshDim(call_->name, fresh_count_++);
  }

 private:
  mutable std::vector<Elements> noted_;
  mutable std::size_t fresh_count_ = 0;
  const CallNode* call_;
  const ObjectRef* attrs_;
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/type_rule.ipp>
#endif
