// A part of a Reflector's graph, which can be cut out as a function.
#pragma once

#include <memory>
#include <reflir/graph/node.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ir/results.hpp>
#include <reflir/transform/scopes.hpp>
#include <vector>

namespace reflir {

/// A set of nodes, as Reflector::FindSubgraph returns it. Like a ReflectorNode, it describes the graph as it was when
/// it was found. Each list is in topological order.
class Subgraph {
 public:
  /// From a value to one that reads it.
  struct Edge {
    ReflectorNode from;
    ReflectorNode to;
  };

  /// The nodes, in the order of the graph.
  [[nodiscard]] const std::vector<ReflectorNode>& nodes() const { return nodes_; }
  /// The edges that join two of the nodes.
  [[nodiscard]] const std::vector<Edge>& edges() const { return edges_; }
  /// What the nodes read from outside, other than constants, and the graph's inputs among the nodes.
  [[nodiscard]] const std::vector<ReflectorNode>& inputs() const { return inputs_; }
  /// The nodes whose results are read outside, are outputs of the graph, or are read by nothing inside.
  [[nodiscard]] const std::vector<ReflectorNode>& outputs() const { return outputs_; }

  /// A function from inputs() to outputs(), which keeps their names and holds the constants that it reads.
  [[nodiscard]] REFLIR_TENSOR_API Function ToFunction() const;

  /// ToFunction() as "main", with the functions that it calls.
  [[nodiscard]] REFLIR_TENSOR_API Module ToModule() const;

 private:
  friend class Reflector;

  /// Takes the values that `chosen` marks, and every value on a path between two of them.
  REFLIR_TENSOR_API Subgraph(Module module, std::shared_ptr<const detail::GraphIndex> index,
                             const std::vector<bool>& chosen);

  Module module_;
  std::shared_ptr<const detail::GraphIndex> index_;
  std::vector<ReflectorNode> nodes_;
  Array<Expr> captured_;
  std::vector<Edge> edges_;
  std::vector<ReflectorNode> inputs_;
  std::vector<ReflectorNode> outputs_;
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/model/subgraph.ipp>
#endif
