// Loading, querying, editing, drawing and running a whole model by name.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <reflir/eval/target.hpp>
#include <reflir/formats/format.hpp>
#include <reflir/graph/subgraph.hpp>
#include <reflir/impl/tensor/model/draw.hpp>
#include <reflir/impl/tensor/model/dump.hpp>
#include <reflir/impl/tensor/model/edit.hpp>
#include <reflir/impl/tensor/model/float16.hpp>
#include <reflir/impl/tensor/model/interface.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// Made on first use. Threads may race to do so, and one result is kept. A lock would hang the child of a fork.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(std::memory_order_relaxed); }

  template <class Make>
  const std::shared_ptr<const T>& Get(Make make) const {
    std::shared_ptr<const T>* held = value_.load(std::memory_order_acquire);
    if (held != nullptr) return *held;
    auto fresh = std::make_unique<std::shared_ptr<const T>>(std::make_shared<const T>(make()));
    return value_.compare_exchange_strong(held, fresh.get()) ? *fresh.release() : *held;
  }

 private:
  mutable std::atomic<std::shared_ptr<const T>*> value_{nullptr};
};

/// For the layer above.
inline const GraphIndex& IndexOf(const Reflector& graph);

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
  Reflector() { ResetGraph(); }
  explicit Reflector(const Module& module) { Init(module); }
  // Moving copies, so that no Reflector is ever without a graph.
  Reflector(const Reflector&) = default;
  Reflector& operator=(const Reflector&) = default;
  ~Reflector() = default;

  /// Views the module's function "main", after inferring its types.
  void Init(const Module& module) { Become(module, std::make_shared<char>()); }
  /// Becomes an empty graph.
  void ResetGraph() { Init(ModuleFromExpr(MakeTuple({}))); }

  /// Reads any registered format, which is detected from the content.
  void LoadGraph(const std::filesystem::path& path, const ModelOptions& options = {}) {
    LoadGraph(OpenModel(path, {options.map_file}), options);
  }
  /// From bytes in memory: `LoadGraph(std::as_bytes(std::span(text)))`. They need not outlive the call.
  void LoadGraph(std::span<const std::byte> bytes, const ModelOptions& options = {}) {
    LoadGraph(ModelSource{{{reinterpret_cast<const char*>(bytes.data()), bytes.size()}, nullptr}}, options);
  }
  void LoadGraph(const ModelSource& source, const ModelOptions& options = {}) {
    const Module module = LoadModel(source, options);
    if (source.path.empty()) {
      Init(module);
    } else {
      detail::InFile(source.path, [&] { Init(module); });
    }
  }

  /// The extension names the format: .json, .rfl, .rir, .dot, or that of any other registered one.
  void Save(const std::filesystem::path& path, const SaveOptions& options = {}) const {
    SaveModel(module(), path, options);
  }

  /// With every type inferred.
  [[nodiscard]] const Module& module() const { return state_->module; }
  /// The number of nodes.
  [[nodiscard]] std::size_t size() const { return Index()->values().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// In constant time; null when absent. FindNode tries the values' names and then the outputs'. The two differ
  /// when, for example, a net overwrites its input.
  [[nodiscard]] ReflectorNode FindNode(std::string_view name) const {
    const detail::ValueId id = Index()->FindValue(name);
    return id != detail::kNoValue ? At(id) : FindOutput(name);
  }
  [[nodiscard]] ReflectorNode FindInput(std::string_view name) const {
    const detail::ValueId id = Index()->FindValue(name);
    return id < Index()->num_params() ? At(id) : nullptr;
  }
  [[nodiscard]] ReflectorNode FindOutput(std::string_view name) const { return At(Index()->FindResult(name)); }

  /// Like FindNode, but throws a KeyError that suggests the nearest name.
  [[nodiscard]] ReflectorNode GetNode(const NodeName& name) const { return At(name.In(*Index())); }

  /// The first node, or null in an empty graph. The order is topological and survives saving: the inputs, then
  /// what the outputs need, depth first, and then the rest.
  [[nodiscard]] ReflectorNode FindNextNode() const { return empty() ? nullptr : At(0); }
  /// Null after the last.
  [[nodiscard]] ReflectorNode FindNextNode(const NodeName& node) const {
    const detail::ValueId next = node.In(*Index()) + 1;
    return next < size() ? At(next) : nullptr;
  }

  /// In the order of FindNextNode. Without a filter, all of them.
  [[nodiscard]] std::vector<ReflectorNode> FindAllNodes(
      const std::function<bool(const ReflectorNode&)>& filter = nullptr) const {
    const std::shared_ptr<const detail::GraphIndex> index = Index();  // The filter may edit the graph.
    std::vector<ReflectorNode> nodes;
    for (detail::ValueId id = 0; id < index->values().size(); ++id) {
      ReflectorNode node(index, id);
      if (!filter || filter(node)) nodes.push_back(std::move(node));
    }
    return nodes;
  }

  /// In the order of the function's parameters.
  [[nodiscard]] std::vector<ReflectorNode> Inputs() const {
    std::vector<ReflectorNode> nodes;
    for (detail::ValueId id = 0; id < Index()->num_params(); ++id) nodes.push_back(At(id));
    return nodes;
  }

  /// What FindOutput takes, in the order of the results.
  [[nodiscard]] std::vector<std::string> OutputNames() const {
    std::vector<std::string> names;
    for (const auto& result : Index()->results()) names.push_back(result.first.str());
    return names;
  }

  /// The trained parameters, as far as a graph shows them: constant tensors of floats or 8-bit integers, and the
  /// inputs and fills that only serve as the weights of layers such as Conv, Dense and BatchNormalization.
  [[nodiscard]] std::vector<ReflectorNode> Weights() const {
    const std::vector<bool> weights = detail::FindWeights(*Index());
    return FindAllNodes([&](const ReflectorNode& node) { return weights[node.position()]; });
  }

  /// How often the module calls each operator that its importer did not know.
  [[nodiscard]] std::map<std::string, std::size_t> UnsupportedOps() const {
    std::map<std::string, std::size_t> counts;
    detail::PointerMap<bool> met;
    for (const auto& entry : module()->functions) {
      detail::OperandsFirst(entry.second.get(), [&](const ExprNode* expr) {
        if (std::exchange(met[expr], true)) return false;
        if (detail::OpaqueAttrsOf(expr)) ++counts[detail::OperatorOf(expr).str()];
        return true;
      });
    }
    return counts;
  }

  /// The given nodes and all on paths between them.
  [[nodiscard]] Subgraph FindSubgraph(const std::vector<NodeName>& nodes) const {
    std::vector<bool> chosen(size());
    for (const NodeName& node : nodes) chosen[node.In(*Index())] = true;
    return {module(), Index(), chosen};
  }

  /// Every attribute of a call, defaults included; for an opaque call, those of its source. An input has
  /// "type_annotation", and a constant "data" and "kvs".
  [[nodiscard]] Map<String, Any> GetAttrs(const NodeName& node) const { return GetNode(node).attrs(); }

  /// Changes these attributes and keeps the others.
  void SetAttrs(const NodeName& node, const Map<String, Any>& attrs) {
    const detail::ValueId id = node.In(*Index());
    try {
      Change(Edit().SetAttrs(id, attrs));
    } catch (Error& error) {
      error.AddContext("setting attributes of ", detail::Quoted(node.name()));
      throw;
    }
  }

  /// Gives these inputs new types, all at once.
  void SetInputTypes(const InputTypes& types) { Change(detail::WithInputTypes(Edit().module(), types)); }

  /// Turns these inputs into constants of the same names. A named size that this settles is settled everywhere.
  void BindInputs(const Map<String, NDArray>& values) { Change(Edit().Bind(values)); }

  /// Whatever read `node` reads `replacement` instead, and so do the graph's outputs, which keep their names. The
  /// replacement may itself read `node`. It joins the graph as in Import, and `node` stays, unused.
  void ReplaceAllUses(const NodeName& node, Expr replacement) {
    const detail::ValueId id = node.In(*Index());
    if (!replacement.defined()) throw ValueError("the replacement must not be null");
    const detail::Editor editor(module(), Index(), &replacement);
    Change(editor.ReplaceUses(id, replacement));
  }
  void ReplaceAllUses(const NodeName& node, const NodeName& replacement) {
    ReplaceAllUses(node, GetNode(replacement).expr());
  }

  /// A graph in which these named sizes are numbers, and so are names such as "past + 1" that they settle.
  [[nodiscard]] Reflector FixSizes(const DimBindings& sizes) const {
    return Reflector(detail::WithSizesFixed(module(), sizes));
  }

  /// A graph that computes exactly these outputs from these inputs, under their names. Inputs that are Weights come
  /// along. Without outputs it has this graph's, and without inputs those of this graph's that it needs. Throws a
  /// ValueError that names the inputs that are needed and left out.
  [[nodiscard]] Reflector Cut(const std::vector<NodeName>& inputs, const std::vector<NodeName>& outputs) const {
    const detail::GraphIndex& index = *Index();
    std::vector<detail::ValueId> sources;
    sources.reserve(inputs.size());
    for (const NodeName& input : inputs) sources.push_back(input.In(index));
    std::vector<std::pair<String, detail::ValueId>> results;
    for (const NodeName& output : outputs) {
      const detail::ValueId result = output.node_ ? detail::kNoValue : index.FindResult(output.name());
      results.emplace_back(output.name(), result != detail::kNoValue ? result : output.In(index));
    }
    return Reflector(detail::CutOut(module(), index, sources, outputs.empty() ? index.results() : results));
  }

  /// A graph whose "main" computes in float16, with the same inputs and outputs. Operators that need the range of
  /// float32 keep it, and so does what follows them up to the next product. A weight that would overflow stays as it
  /// is, with a warning.
  [[nodiscard]] Reflector ToFloat16() const {
    return Reflector(WithFunction(module(), "main", detail::Halver(module(), *Index()).Run()));
  }

  /// A graph in which the inputs that have a default are plain constants, which passes may fold and nobody can feed.
  [[nodiscard]] Reflector FreezeDefaults() const {
    ModuleNode frozen = *module();
    frozen.attrs.erase(detail::kInputDefaults);
    return Reflector(Make(std::move(frozen)));
  }
  /// A graph without the inputs that nothing reads.
  [[nodiscard]] Reflector DropUnusedInputs() const {
    return Reflector(detail::WithoutUnusedInputs(module(), *Index()));
  }

  /// The node with all that it depends on, as JSON that Import and LoadGraph read.
  [[nodiscard]] std::string Export(const NodeName& node) const { return SaveJSON(Edit().Extract(node.In(*Index()))); }

  /// Adds what Export wrote and returns its node. An empty graph takes it as its output. In any other, an input
  /// becomes the value of that name if there is one, what the graph already has is reused, and a name that is
  /// taken by something else gets a suffix.
  ReflectorNode Import(std::string_view text) {
    const Module other = detail::AsModel(LoadJSON(text), {});
    const Reflector part(other);
    if (part.Index()->results().size() != 1) {
      throw ValueError("expected one exported node but found ", part.Index()->results().size(), " outputs");
    }
    if (empty()) {
      *this = part;
      return At(Index()->results()[0].second);
    }
    const auto [merged, id] = Edit().Merge(part.Edit().module());
    Reflector grown = *this;
    grown.Change(merged);
    ReflectorNode added = grown.At(id);  // It makes the index, which can fail, so it comes before the change.
    *this = grown;
    return added;
  }

  /// A typed line for each value, with constants summarised. The same graph always gives the same text.
  void DumpGraph(std::ostream& out = std::cout) const { out << detail::GraphDumper().Run(module(), *Index()); }
  /// Replaces the file atomically.
  void DumpGraph(const std::filesystem::path& path) const {
    WriteFile(path, detail::GraphDumper().Run(module(), *Index()));
  }

  /// A Graphviz drawing of the operators, their shapes and the storage that they share.
  [[nodiscard]] std::string ToDot() const { return detail::GraphDrawer(*Index()).Run(); }

  /// Evaluates the graph on a target, which gets it serialised. Only the inputs that the wanted values need must
  /// be fed, and one with a default may be. The target "cpu" comes from <reflir/eval.hpp>.
  [[nodiscard]] Map<String, NDArray> Run(const Map<String, NDArray>& feeds, const RunOptions& options = {}) const {
    const Target target = GetTarget(options.target);
    std::vector<std::string> own_names;
    own_names.reserve(options.outputs.size());
    for (const std::string& name : options.outputs) own_names.push_back(GetNode(name).name().str());
    const auto defaults = detail::AttrOr<Map<String, Type>>(module()->attrs, detail::kInputDefaults);
    const bool feeds_default =
        std::ranges::any_of(feeds, [&](const auto& feed) { return defaults.contains(feed.first); });
    const std::shared_ptr<const std::string> graph =
        feeds_default
            ? std::make_shared<const std::string>(SaveBinary(detail::WithFedDefaultsAsInputs(Edit().module(), feeds)))
            : state_->serialised.Get([&] { return SaveBinary(Edit().module()); });
    Map<String, NDArray> values = target(*graph, feeds, own_names);
    if (own_names == options.outputs) return values;
    Map<String, NDArray> renamed;
    for (std::size_t i = 0; i < own_names.size(); ++i) renamed.Set(options.outputs[i], values.at(own_names[i]));
    return renamed;
  }

 private:
  friend const detail::GraphIndex& detail::IndexOf(const Reflector& graph);

  struct State {
    Module module;
    Function main;
    /// See GraphIndex::history.
    std::shared_ptr<const void> history;
    detail::Lazy<detail::GraphIndex> index;
    detail::Lazy<std::string> serialised;
  };

  [[nodiscard]] const std::shared_ptr<const detail::GraphIndex>& Index() const {
    return state_->index.Get([&] {
      detail::GraphIndex index(state_->main);
      index.history = state_->history;
      return index;
    });
  }
  void Become(const Module& module, std::shared_ptr<const void> history) {
    auto state = std::make_shared<State>();
    state->module = InferType(module);
    state->main = state->module->Lookup("main");
    state->history = std::move(history);
    state_ = std::move(state);
  }
  /// For a module that comes from Edit, in which each value has the name that it had here.
  void Change(const Module& module) { Become(module, state_->history); }
  [[nodiscard]] ReflectorNode At(detail::ValueId id) const { return {Index(), id}; }
  [[nodiscard]] detail::Editor Edit() const { return {module(), Index()}; }

  std::shared_ptr<const State> state_;
};

inline const detail::GraphIndex& detail::IndexOf(const Reflector& graph) { return *graph.Index(); }

}  // namespace reflir
