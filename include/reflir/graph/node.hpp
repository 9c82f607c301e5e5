// One value of a Reflector's graph.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/tensor/model/index.hpp>
#include <reflir/ir/operands.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string_view>
#include <vector>

namespace reflir {

class NodeName;
class Reflector;
class Subgraph;

namespace detail {
class Partitioner;
}  // namespace detail

/// An input, a constant, or one output of a call; or null. A call without outputs has one node.
///
/// It shares the graph as it was when the node was found, so it never dangles and never changes. After an edit,
/// a Reflector takes an old node to mean the value that now has its name. If a value without a name has
/// been rebuilt by anything but an edit, such as a pass, that is a KeyError. Reading a null node throws a ValueError.
class ReflectorNode {
 public:
  ReflectorNode() = default;
  ReflectorNode(std::nullptr_t /*null*/) {}

  /// False for the null that a failed search gives.
  [[nodiscard]] bool defined() const { return index_ != nullptr; }
  explicit operator bool() const { return defined(); }
  /// The same value of the same state of a graph.
  bool operator==(const ReflectorNode&) const = default;

  /// Unique in the graph. A value that has none is called "%" and its position.
  [[nodiscard]] String name() const { return Index().values()[id_].name; }
  /// For one output among several, a TupleGetItem of the call.
  [[nodiscard]] Expr expr() const { return Index().ExprOf(id_); }
  /// The call that makes the value, or null.
  [[nodiscard]] REFLIR_TENSOR_API Call call() const;
  /// The inferred type.
  [[nodiscard]] Type type() const { return Index().TypeOfValue(id_); }
  /// The input of the graph that leaves this value's type unknown by having no type itself. Null if the type is
  /// known, or is unknown for another reason.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode untyped_input() const;
  /// The blob that the source file writes the value to, or empty.
  [[nodiscard]] String storage() const { return Index().StorageOf(id_); }
  /// "Input", "Constant", or the name of the operator or function. An opaque call gives its source's name.
  [[nodiscard]] REFLIR_TENSOR_API String op() const;
  /// Its place in the graph's topological order.
  [[nodiscard]] std::size_t position() const { return Step().values.first + output_index(); }
  /// Which of its call's outputs it is.
  [[nodiscard]] std::size_t output_index() const { return id_ - Step().values.first; }

  /// Whether it is an input or an output of the graph, or comes from an operator that the importer did not know.
  [[nodiscard]] bool is_input() const { return id_ < Index().num_params(); }
  [[nodiscard]] bool is_output() const { return Index().values()[id_].is_result; }
  [[nodiscard]] REFLIR_TENSOR_API bool is_opaque() const;

  /// The operands in order, without the absent ones. A function among them stands for the values that it reads.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> inputs() const;

  /// The nodes that have this one among their inputs, each once, in topological order.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> users() const;

  /// What Reflector::GetAttrs gives.
  [[nodiscard]] REFLIR_TENSOR_API Map<String, Any> attrs() const;

 private:
  friend class NodeName;
  friend class Reflector;
  friend class Subgraph;
  friend class detail::Partitioner;

  REFLIR_TENSOR_API ReflectorNode(std::shared_ptr<const detail::GraphIndex> index, detail::ValueId id);

  [[nodiscard]] REFLIR_TENSOR_API const detail::GraphIndex& Index() const;
  [[nodiscard]] const detail::GraphIndex::Step& Step() const { return Index().StepOf(id_); }

  std::shared_ptr<const detail::GraphIndex> index_;
  detail::ValueId id_ = detail::kNoValue;
};

/// A parameter that takes a value's name, an output's name or a ReflectorNode.
class NodeName {
 public:
  template <std::convertible_to<std::string_view> Text>
  NodeName(const Text& name) : name_(std::string_view(name)) {}
  NodeName(const ReflectorNode& node) : name_(node.name()), node_(node) {}

  /// The name that was given, or the node's.
  [[nodiscard]] const String& name() const { return name_; }

 private:
  friend class Reflector;

  [[nodiscard]] REFLIR_TENSOR_API detail::ValueId In(const detail::GraphIndex& index) const;

  String name_;
  ReflectorNode node_;
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/model/node.ipp>
#endif
