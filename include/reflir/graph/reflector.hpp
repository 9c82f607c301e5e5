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

/// A view of a module's "main", with every type inferred. A copy is cheap, and edits to it leave the original
/// alone. Threads may share one that nobody edits.
///
/// An edit takes time linear in the graph, infers types again only where they may have changed, and leaves the
/// graph as it was if it throws. Methods that take a NodeName throw a KeyError when there is no such value.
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
  /// From bytes in memory: `LoadGraph(std::as_bytes(std::span(text)))`. They need not outlive the call.
  REFLIR_TENSOR_API void LoadGraph(std::span<const std::byte> bytes, const ModelOptions& options = {});
  REFLIR_TENSOR_API void LoadGraph(const ModelSource& source, const ModelOptions& options = {});

  /// The extension names the format: .json, .rfl, .rir, .dot, or that of any other registered one.
  REFLIR_TENSOR_API void Save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  /// With every type inferred.
  [[nodiscard]] REFLIR_TENSOR_API const Module& module() const;
  /// The number of nodes.
  [[nodiscard]] REFLIR_TENSOR_API std::size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// In constant time; null when absent. FindNode tries the values' names and then the outputs'. The two differ
  /// when, for example, a net overwrites its input.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindNode(std::string_view name) const;
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindInput(std::string_view name) const;
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindOutput(std::string_view name) const;

  /// Like FindNode, but throws a KeyError that suggests the nearest name.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode GetNode(const NodeName& name) const;

  /// The first node, or null in an empty graph. The order is topological and survives saving: the inputs, then
  /// what the outputs need, depth first, and then the rest.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindNextNode() const;
  /// Null after the last.
  [[nodiscard]] REFLIR_TENSOR_API ReflectorNode FindNextNode(const NodeName& node) const;

  /// In the order of FindNextNode. Without a filter, all of them.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> FindAllNodes(
      const std::function<bool(const ReflectorNode&)>& filter = nullptr) const;

  /// In the order of the function's parameters.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> Inputs() const;

  /// What FindOutput takes, in the order of the results.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<std::string> OutputNames() const;

  /// The trained parameters, as far as a graph shows them: constant tensors of floats or 8-bit integers, and the
  /// inputs and fills that only serve as the weights of layers such as Conv, Dense and BatchNormalization.
  [[nodiscard]] REFLIR_TENSOR_API std::vector<ReflectorNode> Weights() const;

  /// How often the module calls each operator that its importer did not know.
  [[nodiscard]] REFLIR_TENSOR_API std::map<std::string, std::size_t> UnsupportedOps() const;

  /// The given nodes and all on paths between them.
  [[nodiscard]] REFLIR_TENSOR_API Subgraph FindSubgraph(const std::vector<NodeName>& nodes) const;

  /// Every attribute of a call, defaults included; for an opaque call, those of its source. An input has
  /// "type_annotation", and a constant "data" and "kvs".
  [[nodiscard]] REFLIR_TENSOR_API Map<String, Any> GetAttrs(const NodeName& node) const;

  /// Changes these attributes and keeps the others.
  REFLIR_TENSOR_API void SetAttrs(const NodeName& node, const Map<String, Any>& attrs);

  /// Gives these inputs new types, all at once.
  REFLIR_TENSOR_API void SetInputTypes(const InputTypes& types);

  /// Turns these inputs into constants of the same names. A named size that this settles is settled everywhere.
  REFLIR_TENSOR_API void BindInputs(const Map<String, NDArray>& values);

  /// Whatever read `node` reads `replacement` instead, and so do the graph's outputs, which keep their names. The
  /// replacement may itself read `node`. It joins the graph as in Import, and `node` stays, unused.
  REFLIR_TENSOR_API void ReplaceAllUses(const NodeName& node, Expr replacement);
  REFLIR_TENSOR_API void ReplaceAllUses(const NodeName& node, const NodeName& replacement);

  /// A graph in which these named sizes are numbers, and so are names such as "past + 1" that they settle.
  [[nodiscard]] REFLIR_TENSOR_API Reflector FixSizes(const DimBindings& sizes) const;

  /// A graph that computes exactly these outputs from these inputs, under their names. Inputs that are Weights come
  /// along. Without outputs it has this graph's, and without inputs those of this graph's that it needs. Throws a
  /// ValueError that names the inputs that are needed and left out.
  [[nodiscard]] REFLIR_TENSOR_API Reflector Cut(const std::vector<NodeName>& inputs,
                                                const std::vector<NodeName>& outputs) const;

  /// A graph whose functions compute in float16, with the same inputs and outputs. Operators that need the range of
  /// float32 keep it, and so does what follows them up to the next product. A weight that would overflow stays as it
  /// is, with a warning. So do the values and the operators that `keep` names.
  [[nodiscard]] REFLIR_TENSOR_API Reflector ToFloat16(const std::vector<std::string>& keep = {}) const;

  /// A graph in which the inputs that have a default are plain constants, which passes may fold and nobody can feed.
  [[nodiscard]] REFLIR_TENSOR_API Reflector FreezeDefaults() const;
  /// A graph without the inputs that nothing reads.
  [[nodiscard]] REFLIR_TENSOR_API Reflector DropUnusedInputs() const;

  /// The node with all that it depends on, as JSON that Import and LoadGraph read.
  [[nodiscard]] REFLIR_TENSOR_API std::string Export(const NodeName& node) const;

  /// Adds what Export wrote and returns its node. An empty graph takes it as its output. In any other, an input
  /// becomes the value of that name if there is one, what the graph already has is reused, and a name that is
  /// taken by something else gets a suffix.
  REFLIR_TENSOR_API ReflectorNode Import(std::string_view text);

  /// A typed line for each value, with constants summarised. The same graph always gives the same text.
  REFLIR_TENSOR_API void DumpGraph(std::ostream& out = std::cout) const;
  /// Replaces the file atomically.
  REFLIR_TENSOR_API void DumpGraph(const std::filesystem::path& path) const;

  /// A Graphviz drawing of the operators, their shapes and the storage that they share.
  [[nodiscard]] REFLIR_TENSOR_API std::string ToDot() const;

  /// Evaluates the graph on a target, which gets it serialised. Only the inputs that the wanted values need must
  /// be fed, and one with a default may be. The target "cpu" comes from <reflir/eval.hpp>.
  [[nodiscard]] REFLIR_TENSOR_API Map<String, NDArray> Run(const Map<String, NDArray>& feeds,
                                                           const RunOptions& options = {}) const;

 private:
  friend std::shared_ptr<const detail::GraphIndex> detail::IndexOf(const Reflector& graph);

  struct State;

  [[nodiscard]] REFLIR_TENSOR_API const std::shared_ptr<const detail::GraphIndex>& Index() const;
  REFLIR_TENSOR_API void Become(const Module& module, std::shared_ptr<const void> history);
  /// For a module that comes from Edit, in which each value has the name that it had here.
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
