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

/// One value of a graph: an input, a constant, or one output of a call. A call without outputs has one node. A failed
/// search gives a null node, and reading that throws a ValueError.
///
///     for (const ReflectorNode& user : graph.GetNode("conv1").users()) std::cout << user.op().view() << '\n';
///
/// A node refers to the graph as it was when the node was found, so it never dangles and never changes. If you pass an
/// old node to a Reflector after an edit, it means the value that now has its name. That throws a KeyError if the value
/// had no name and was rebuilt by something other than an edit, such as a pass.
class ReflectorNode {
 public:
  ReflectorNode() = default;
  ReflectorNode(std::nullptr_t /*null*/) {}

  /// False for the null that a failed search gives.
  [[nodiscard]] bool defined() const { return index_ != nullptr; }
  explicit operator bool() const { return defined(); }
  /// Whether both are the same value in the same version of a graph.
  bool operator==(const ReflectorNode&) const = default;

  /// The value's name, which is unique in the graph. An unnamed value is called "%" followed by its position.
  [[nodiscard]] String name() const { return Index().values()[id_].name; }
  /// The value's expression. For one output among several, it is a TupleGetItem of the call.
  [[nodiscard]] Expr expr() const { return Index().ExprOf(id_); }
  /// The call that makes the value, or null.
  [[nodiscard]] REFLIR_TENSOR_API Call call() const;
  /// The inferred type.
  [[nodiscard]] Type type() const { return Index().TypeOfValue(id_); }
  /// The untyped input of the graph that causes this value's type to be unknown. Null if the type is known, or is
  /// unknown for another reason.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode untyped_input() const;
  /// The blob that the source file writes the value to, or empty.
  [[nodiscard]] String storage() const { return Index().StorageOf(id_); }
  /// "Input", "Constant", or the name of the operator or function. For an opaque call it is the operator's name in the
  /// source file.
  [[nodiscard]] REFLIR_TENSOR_API String op() const;
  /// The value's position in the graph's topological order.
  [[nodiscard]] std::size_t position() const { return Step().values.first + output_index(); }
  /// The value's index among the outputs of its call.
  [[nodiscard]] std::size_t output_index() const { return id_ - Step().values.first; }

  /// Whether the value is an input of the graph, is an output, or comes from an operator that the importer did not
  /// know.
  [[nodiscard]] bool is_input() const { return id_ < Index().num_params(); }
  [[nodiscard]] bool is_output() const { return Index().values()[id_].is_result; }
  [[nodiscard]] REFLIR_TENSOR_API bool is_opaque() const;

  /// The operands in order, without the absent ones. A branch or a loop's body is replaced by the values that it
  /// captures.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> inputs() const;

  /// The nodes that have this one among their inputs, each once, in topological order.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> users() const;

  /// The value's attributes; see Reflector::GetAttrs.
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
