// What an operator's type rule is given.
#pragma once

#include <cstddef>
#include <optional>
#include <reflir/ir/expr.hpp>
#include <utility>
#include <vector>

namespace reflir {

/// A rule throws this to say that it cannot know the type. The call then gets an UnknownType with this reason.
class REFLIR_SHARED_TYPE UnknownTypeError : public TypeError {
 public:
  using TypeError::TypeError;
};

namespace detail {

/// The number of elements, if the shape is constant and they are at most `limit`.
inline std::optional<std::size_t> SmallCount(const Array<Dim>& shape, std::size_t limit = kMaxElements) {
  std::size_t count = 1;
  for (const Any& dim : shape.items()) {
    const IntImmNode* size = dim.as<IntImmNode>();
    if (size == nullptr || static_cast<std::size_t>(size->value) > limit) return std::nullopt;
    count *= static_cast<std::size_t>(size->value);
    if (count > limit) return std::nullopt;
  }
  return count;
}

/// Whether the elements noted on the expression's type are its own. Any other expression may have borrowed its type.
inline bool OwnsElements(const ExprNode& expr) {
  const ExprNode* source =
      expr.IsInstance<TupleGetItemNode>() ? static_cast<const TupleGetItemNode&>(expr).tuple.get() : &expr;
  return source->IsInstance<CallNode>() &&
         static_cast<const CallNode*>(source)->op->GetTypeInfo().kind == NodeKind::kSingleton;
}

/// See TypeContext::elements.
inline std::optional<Elements> ElementsOf(const ExprNode& expr, std::size_t limit = kMaxElements) {
  const TensorTypeNode* type = expr.checked_type_.as<TensorTypeNode>();
  if (type == nullptr || !type->ranked) return std::nullopt;
  const std::optional<std::size_t> count = SmallCount(type->shape, limit);
  SpendSteps(count.value_or(0));
  if (type->elements_.defined() && OwnsElements(expr)) return type->elements_->elements;
  if (!count) return std::nullopt;
  return expr.IsInstance<ConstantNode>() ? ReadElements(*static_cast<const ConstantNode&>(expr).data)
                                         : Elements(*count);
}

inline std::optional<bool> KnownTruth(const ExprNode& expr) {
  const std::optional<Elements> elements = ElementsOf(expr, 1);
  const std::optional<double> number = elements && !elements->empty() ? elements->front().number() : std::nullopt;
  return number ? std::optional(*number != 0) : std::nullopt;
}

}  // namespace detail

/// A call whose arguments have their types, and whose argument count and attributes have been checked.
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
  [[nodiscard]] const ExprNode& input(std::size_t index) const {
    if (!has_input(index)) throw TypeError("input ", index, " is absent");
    return *call_->args.items()[index].as<ExprNode>();
  }
  /// The type of an input that is present.
  [[nodiscard]] Type type(std::size_t index) const { return input(index).checked_type(); }

  /// Throws a TypeError if the input is no tensor, and an UnknownTypeError if its type is unknown.
  [[nodiscard]] const Node<TensorTypeNode>& tensor(std::size_t index) const {
    const Cache<TypeNode>& type = input(index).checked_type_;
    if (const auto* tensor = type.as<TensorTypeNode>()) return *tensor;
    if (const UnknownTypeNode* unknown = type.as<UnknownTypeNode>()) throw UnknownTypeError(unknown->reason);
    throw TypeError("input ", index, " must be a tensor");
  }
  [[nodiscard]] DataType dtype(std::size_t index) const { return tensor(index).dtype; }

  /// Also throws an UnknownTypeError if the input's rank is unknown.
  [[nodiscard]] const Array<Dim>& shape(std::size_t index) const {
    if (!tensor(index).ranked) throw UnknownTypeError("it depends on a tensor of unknown rank");
    return tensor(index).shape;
  }

  /// Whether anything may be known about the input's elements. It is cheap, where `elements` copies.
  [[nodiscard]] bool has_elements(std::size_t index) const {
    return input(index).IsInstance<ConstantNode>() || tensor(index).elements_.defined();
  }

  /// What is known of each element of an input, in row-major order. There is nothing unless its shape is constant
  /// and has at most `limit` elements.
  [[nodiscard]] std::optional<Elements> elements(std::size_t index, std::size_t limit = detail::kMaxElements) const {
    return detail::ElementsOf(input(index), limit);
  }

  /// Tells the rules of later calls what an output holds. Give one element for each of the output's.
  void set_elements(Elements elements, std::size_t output = 0) const {
    if (elements.size() > detail::kMaxElements ||
        std::none_of(elements.begin(), elements.end(), std::mem_fn(&Element::known)))
      return;
    if (output >= noted_.size()) noted_.resize(output + 1);
    noted_[output] = std::move(elements);
  }
  /// What `set_elements` was given, by output.
  [[nodiscard]] const std::vector<Elements>& noted_elements() const { return noted_; }

  /// A new symbol for a size that depends on data. It is named after the call, so inference is repeatable.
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
