// Loading, querying, editing, drawing and running a whole model by name.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <reflir/algo/dot.hpp>
#include <reflir/eval/target.hpp>
#include <reflir/formats/format.hpp>
#include <reflir/graph/subgraph.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/ir/warnings.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {
namespace detail {

class Editor;

/// The index of the graph's "main", for <reflir/backend.hpp>.
REFLIR_TENSOR_API std::shared_ptr<const GraphIndex> IndexOf(const Reflector& graph);

}  // namespace detail

/// For Reflector::Run.
struct RunOptions {
  /// The values to return. Without any, the graph's outputs.
  std::vector<std::string> outputs{};
  std::string target = "cpu";
};

/// Queries, edits and runs a module's function "main", in which every type is inferred.
///
///     Reflector graph;
///     graph.LoadGraph("model.onnx");
///     graph.ReplaceAllUses("dropout1", graph.GetNode("dropout1").inputs()[0]);
///     graph.Save("edited.onnx");
///
/// A copy is cheap, and editing it leaves the original unchanged. Threads may share a Reflector that nobody edits.
///
/// An edit takes time linear in the graph, infers types again only where they may have changed, and leaves the graph as
/// it was if it throws. Methods that take a NodeName throw a KeyError when there is no such value.
class Reflector {
 public:
  REFLIR_TENSOR_API Reflector();
  REFLIR_TENSOR_API explicit Reflector(const Module& module);
  // Moving copies, so that no Reflector is ever without a graph.
  Reflector(const Reflector&) = default;
  Reflector& operator=(const Reflector&) = default;
  ~Reflector() = default;

  /// Views the module's function "main", after inferring its types.
  REFLIR_TENSOR_API void Init(const Module& module);
  /// Becomes an empty graph.
  REFLIR_TENSOR_API void ResetGraph();

  /// Reads any registered format, which is detected from the content.
  REFLIR_TENSOR_API void LoadGraph(const std::filesystem::path& path, const ModelOptions& options = {});
  /// Reads a model from memory: `LoadGraph(std::as_bytes(std::span(text)))`. The bytes need not outlive the call.
  REFLIR_TENSOR_API void LoadGraph(std::span<const std::byte> bytes, const ModelOptions& options = {});
  REFLIR_TENSOR_API void LoadGraph(const ModelSource& source, const ModelOptions& options = {});

  /// Writes the model in the format that the extension names: .json, .rfl, .rir, .dot, or any other registered one.
  REFLIR_TENSOR_API void Save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  /// The module, with every type inferred.
  [[nodiscard]] REFLIR_TENSOR_API const Module& module() const;
  /// The number of nodes.
  [[nodiscard]] REFLIR_TENSOR_API std::size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// These find a node by name in constant time, and return null if there is none. FindNode tries the names of values,
  /// and then those of outputs. The two differ when, for example, a Caffe2 net overwrites its input.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindNode(std::string_view name) const;
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindInput(std::string_view name) const;
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindOutput(std::string_view name) const;

  /// Like FindNode, but throws a KeyError that suggests the nearest name.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode GetNode(const NodeName& name) const;

  /// The first node, or null in an empty graph. The order is topological and survives saving: the inputs, then
  /// what the outputs need, depth first, and then the rest.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindNextNode() const;
  /// The node after this one, or null after the last.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindNextNode(const NodeName& node) const;

  /// The nodes that pass the filter, in the order of FindNextNode. Without a filter, it returns all nodes.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> FindAllNodes(
      const std::function<bool(const ReflectorNode&)>& filter = nullptr) const;

  /// The graph's inputs, in the order of the function's parameters.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> Inputs() const;

  /// The names of the outputs, in the order of the results. FindOutput takes these names.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<std::string> OutputNames() const;

  /// The trained parameters, as far as a graph shows them: constant tensors of floats or 8-bit integers, and the
  /// inputs and fills that only serve as the weights of layers such as Conv, Dense and BatchNormalization.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> Weights() const;

  /// How often the module calls each operator that its importer did not know.
  [[nodiscard]] REFLIR_TENSOR_API std::map<std::string, std::size_t> UnsupportedOps() const;

  /// The subgraph of the given nodes and of every node on a path between two of them.
  [[nodiscard]] REFLIR_TENSOR_API Subgraph FindSubgraph(const std::vector<NodeName>& nodes) const;

  /// Every attribute of a call, defaults included; for an opaque call, those of its source. An input has
  /// "type_annotation", and a constant "data" and "kvs".
  [[nodiscard]] REFLIR_TENSOR_API Map<String, Any> GetAttrs(const NodeName& node) const;

  /// Changes these attributes and keeps the others.
  REFLIR_TENSOR_API void SetAttrs(const NodeName& node, const Map<String, Any>& attrs);

  /// Gives these inputs new types, all at once.
  REFLIR_TENSOR_API void SetInputTypes(const InputTypes& types);

  /// Turns these inputs into constants of the same names. If that fixes a named dimension, the name is replaced by its
  /// number throughout the graph.
  REFLIR_TENSOR_API void BindInputs(const Map<String, NDArray>& values);

  /// Makes every user of `node` read `replacement` instead. That includes the graph's outputs, which keep their names.
  /// The replacement may itself read `node`, and is connected to the graph as in Import. `node` stays in the graph,
  /// even if it is now unused.
  REFLIR_TENSOR_API void ReplaceAllUses(const NodeName& node, Expr replacement);
  REFLIR_TENSOR_API void ReplaceAllUses(const NodeName& node, const NodeName& replacement);

  /// Returns a graph in which these named dimensions are numbers: `graph.FixSizes({{"batch", 1}})`. Names that are
  /// formulas of them, such as "past + 1", become numbers too.
  [[nodiscard]] REFLIR_TENSOR_API Reflector FixSizes(const DimBindings& sizes) const;

  /// Returns a graph that computes exactly these outputs from these inputs. Both keep their names.
  ///
  ///     const Reflector head = graph.Cut({"pool5"}, {"logits"});
  ///
  /// Inputs that are Weights are kept without being listed. If `outputs` is empty, this graph's outputs are used. If
  /// `inputs` is empty, those of this graph's inputs that are needed are used. Throws a ValueError that names any input
  /// that is needed but not listed.
  [[nodiscard]] REFLIR_TENSOR_API Reflector Cut(const std::vector<NodeName>& inputs,
                                                const std::vector<NodeName>& outputs) const;

  /// Returns a graph that computes in float16, with the same inputs and outputs. Operators that need the range of
  /// float32 stay float32, and so does what follows them, up to the next matrix multiplication or convolution. A weight
  /// that would overflow stays float32, with a warning. So do the values and operators that `keep` names, without one.
  [[nodiscard]] REFLIR_TENSOR_API Reflector ToFloat16(const std::vector<std::string>& keep = {}) const;

  /// A graph in which the inputs that have a default are plain constants, which passes may fold and nobody can feed.
  [[nodiscard]] REFLIR_TENSOR_API Reflector FreezeDefaults() const;
  /// A graph without the inputs that nothing reads.
  [[nodiscard]] REFLIR_TENSOR_API Reflector DropUnusedInputs() const;

  /// The node with all that it depends on, as JSON that Import and LoadGraph read.
  [[nodiscard]] REFLIR_TENSOR_API std::string Export(const NodeName& node) const;

  /// Adds the JSON that Export wrote to the graph, and returns the exported node. In an empty graph that node becomes
  /// the output. Otherwise each imported input is connected to the value of the same name if there is one, values that
  /// the graph already has are reused, and a name that another value has taken gets a suffix.
  REFLIR_TENSOR_API ReflectorNode Import(std::string_view text);

  /// Prints a typed line for each value, with constants summarised. The same graph always gives the same text.
  REFLIR_TENSOR_API void DumpGraph(std::ostream& out = std::cout) const;
  /// Writes that text to a file, which it replaces atomically.
  REFLIR_TENSOR_API void DumpGraph(const std::filesystem::path& path) const;

  /// A Graphviz drawing of the operators, their shapes and the storage that they share.
  [[nodiscard]] REFLIR_TENSOR_API std::string ToDot() const;

  /// Evaluates the graph on a target, and returns the wanted values by name.
  ///
  ///     const NDArray logits = graph.Run({{"image", image}}, {.outputs = {"logits"}}).at("logits");
  ///
  /// Only the inputs that the wanted values need must be fed, and an input with a default may be. The target gets the
  /// graph in serialised form. The target "cpu" comes from <reflir/eval.hpp>.
  [[nodiscard]] REFLIR_TENSOR_API Map<String, NDArray> Run(const Map<String, NDArray>& feeds,
                                                           const RunOptions& options = {}) const;

 private:
  friend std::shared_ptr<const detail::GraphIndex> detail::IndexOf(const Reflector& graph);

  struct State;

  [[nodiscard]] REFLIR_TENSOR_API const std::shared_ptr<const detail::GraphIndex>& Index() const;
  REFLIR_TENSOR_API void Become(const Module& module, std::shared_ptr<const void> history);
  /// Switches to a module that comes from Edit, in which each value has kept its name.
  REFLIR_TENSOR_API void Change(const Module& module);
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode At(detail::ValueId id) const;
  [[nodiscard]] REFLIR_TENSOR_API detail::Editor Edit() const;

  std::shared_ptr<const State> state_;
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/model/reflector.ipp>
#endif
