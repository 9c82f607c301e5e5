// One value of a Reflector's graph.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <reflir/impl/tensor/model/describe.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

class NodeName;
class Reflector;
class Subgraph;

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
  [[nodiscard]] Call call() const { return GetRef(detail::ExprAs<CallNode>(Step().expr)); }
  /// The inferred type.
  [[nodiscard]] Type type() const { return Index().TypeOfValue(id_); }
  /// The input of the graph that leaves this value's type unknown by having no type itself. Null if the type is
  /// known, or is unknown for another reason.
  [[nodiscard]] ReflectorNode untyped_input() const {
    return {index_, type()->IsInstance<UnknownTypeNode>() ? Step().untyped_input : detail::kNoValue};
  }
  /// The blob that the source file writes the value to, or empty.
  [[nodiscard]] String storage() const { return Index().StorageOf(id_); }
  /// "Input", "Constant", or the name of the operator or function. An opaque call gives its source's name.
  [[nodiscard]] String op() const { return is_input() ? "Input" : detail::OperatorOf(Step().expr); }
  /// Its place in the graph's topological order.
  [[nodiscard]] std::size_t position() const { return Step().values.first + output_index(); }
  /// Which of its call's outputs it is.
  [[nodiscard]] std::size_t output_index() const { return id_ - Step().values.first; }

  /// Whether it is an input or an output of the graph, or comes from an operator that the importer did not know.
  [[nodiscard]] bool is_input() const { return id_ < Index().num_params(); }
  [[nodiscard]] bool is_output() const { return Index().values()[id_].is_result; }
  [[nodiscard]] bool is_opaque() const { return detail::OpaqueAttrsOf(Step().expr).defined(); }

  /// The operands in order, without the absent ones. A function among them stands for the values that it reads.
  [[nodiscard]] std::vector<ReflectorNode> inputs() const {
    std::vector<ReflectorNode> nodes;
    for (const detail::ValueId input : Index().InputsOf(Step())) nodes.push_back({index_, input});
    return nodes;
  }

  /// The nodes that have this one among their inputs, each once, in topological order.
  [[nodiscard]] std::vector<ReflectorNode> users() const {
    std::vector<ReflectorNode> nodes;
    for (const std::uint32_t user : Index().UsersOf(id_)) {
      const auto [first, count] = index_->steps()[user].values;
      for (detail::ValueId i = 0; i < count; ++i) nodes.push_back({index_, first + i});
    }
    return nodes;
  }

  /// What Reflector::GetAttrs gives.
  [[nodiscard]] Map<String, Any> attrs() const { return detail::AttrsOf(Step().expr, detail::WhichAttrs::kAll); }

 private:
  friend class NodeName;
  friend class Reflector;
  friend class Subgraph;

  ReflectorNode(std::shared_ptr<const detail::GraphIndex> index, detail::ValueId id)
      : index_(id != detail::kNoValue ? std::move(index) : nullptr), id_(id) {}

  [[nodiscard]] const detail::GraphIndex& Index() const {
    if (!defined()) detail::ThrowNull("ReflectorNode");
    return *index_;
  }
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

  [[nodiscard]] detail::ValueId In(const detail::GraphIndex& index) const {
    if (node_.index_.get() == &index) return node_.id_;
    if (!node_.defined()) return index.Lookup(name_);
    // A name that an index made up is only a position, which in another graph is that of another value.
    const ExprNode* old = node_.Step().expr;
    const bool is_edited = node_.index_->history == index.history && detail::HoldsName(old);
    if (is_edited) return index.Lookup(name_);
    if (detail::HoldsName(old) && detail::OwnName(old, node_.output_index()) == name_) {
      const detail::ValueId id = index.Lookup(name_);
      const detail::GraphIndex::Step& step = index.StepOf(id);
      if (index.values()[id].name != name_ || detail::OwnName(step.expr, id - step.values.first) == name_) return id;
    }
    const auto [first, count] = index.Find(old);
    if (count == 0) {
      throw KeyError("the unnamed value ", detail::Quoted(name_), " is from before an edit; find it again");
    }
    return first + static_cast<detail::ValueId>(node_.output_index());
  }

  String name_;
  ReflectorNode node_;
};

}  // namespace reflir
