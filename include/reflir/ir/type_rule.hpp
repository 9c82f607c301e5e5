// What an operator's type rule is given.
#pragma once

#include <cstddef>
#include <functional>
#include <reflir/ir/expr.hpp>

namespace reflir {

/// A rule throws this to say that it cannot know the type. The call then gets an UnknownType with this reason.
class REFLIR_SHARED_TYPE UnknownTypeError : public TypeError {
 public:
  using TypeError::TypeError;
};

/// A call whose arguments have their types, and whose argument count and attributes have been checked.
class TypeContext {
 public:
  TypeContext(const CallNode& call, const ObjectRef& attrs) : call_(&call), attrs_(&attrs) {}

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

  [[nodiscard]] const ExprNode& input(std::size_t index) const {
    if (!has_input(index)) throw TypeError("input ", index, " is absent");
    return *call_->args.items()[index].as<ExprNode>();
  }
  [[nodiscard]] Type type(std::size_t index) const { return input(index).checked_type(); }

  /// Throws a TypeError if the input is no tensor, and an UnknownTypeError if its type is unknown.
  [[nodiscard]] const TensorTypeNode& tensor(std::size_t index) const {
    const Cache<TypeNode>& type = input(index).checked_type_;
    if (const TensorTypeNode* tensor = type.as<TensorTypeNode>()) return *tensor;
    if (const UnknownTypeNode* unknown = type.as<UnknownTypeNode>()) throw UnknownTypeError(unknown->reason);
    throw TypeError("input ", index, " must be a tensor");
  }
  [[nodiscard]] DataType dtype(std::size_t index) const { return tensor(index).dtype; }

  /// Also throws an UnknownTypeError if the input's rank is unknown.
  [[nodiscard]] const Array<Dim>& shape(std::size_t index) const {
    if (!tensor(index).ranked) throw UnknownTypeError("it depends on a tensor of unknown rank");
    return tensor(index).shape;
  }

 private:
  const CallNode* call_;
  const ObjectRef* attrs_;
};

/// Returns the result's type, or throws a TypeError that says what is wrong; InferType adds the call's name,
/// operator and input types. For an operator with optional outputs, return a TupleType of all that it can have,
/// and the call keeps as many as it asks for.
using TypeRule = std::function<Type(const TypeContext&)>;

}  // namespace reflir
