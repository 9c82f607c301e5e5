// Defines what <reflir/graph/reflector.hpp> declares.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <reflir/graph/reflector.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/impl/tensor/model/cut.hpp>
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

/// A value that is computed on first use. Threads may race to compute it, and one result is kept. There is no lock,
/// because a lock that is held during a fork would hang the child.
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

}  // namespace detail

/// One immutable version of the graph, which copies of a Reflector share. An edit installs a new State.
struct Reflector::State {
  Module module;
  Function main;
  /// See GraphIndex::history.
  std::shared_ptr<const void> history;
  detail::Lazy<detail::GraphIndex> index;
  detail::Lazy<std::string> serialised;
};

REFLIR_TENSOR_API void Reflector::LoadGraph(const ModelSource& source, const ModelOptions& options) {
  const Module module = LoadModel(source, options);
  if (source.path.empty()) {
    Init(module);
  } else {
    detail::InFile(source.path, [&] { Init(module); });
  }
}

REFLIR_TENSOR_API ReflectorNode Reflector::FindNode(std::string_view name) const {
  const detail::ValueId id = Index()->FindValue(name);
  return id != detail::kNoValue ? At(id) : FindOutput(name);
}

REFLIR_TENSOR_API ReflectorNode Reflector::FindInput(std::string_view name) const {
  const detail::ValueId id = Index()->FindValue(name);
  return id < Index()->num_params() ? At(id) : nullptr;
}

REFLIR_TENSOR_API ReflectorNode Reflector::FindNextNode(const NodeName& node) const {
  const detail::ValueId next = node.In(*Index()) + 1;
  return next < size() ? At(next) : nullptr;
}

REFLIR_TENSOR_API std::vector<ReflectorNode> Reflector::FindAllNodes(
    const std::function<bool(const ReflectorNode&)>& filter) const {
  const std::shared_ptr<const detail::GraphIndex> index = Index();  // The filter may edit the graph.
  std::vector<ReflectorNode> nodes;
  for (detail::ValueId id = 0; id < index->values().size(); ++id) {
    ReflectorNode node(index, id);
    if (!filter || filter(node)) nodes.push_back(std::move(node));
  }
  return nodes;
}

REFLIR_TENSOR_API std::vector<ReflectorNode> Reflector::Inputs() const {
  std::vector<ReflectorNode> nodes;
  for (detail::ValueId id = 0; id < Index()->num_params(); ++id) nodes.push_back(At(id));
  return nodes;
}

REFLIR_TENSOR_API std::vector<std::string> Reflector::OutputNames() const {
  std::vector<std::string> names;
  for (const auto& result : Index()->results()) names.push_back(result.first.str());
  return names;
}

REFLIR_TENSOR_API std::vector<ReflectorNode> Reflector::Weights() const {
  const std::vector<bool> weights = detail::FindWeights(*Index());
  return FindAllNodes([&](const ReflectorNode& node) { return weights[node.position()]; });
}

REFLIR_TENSOR_API std::map<std::string, std::size_t> Reflector::UnsupportedOps() const {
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

REFLIR_TENSOR_API Subgraph Reflector::FindSubgraph(const std::vector<NodeName>& nodes) const {
  std::vector<bool> chosen(size());
  for (const NodeName& node : nodes) chosen[node.In(*Index())] = true;
  return {module(), Index(), chosen};
}

REFLIR_TENSOR_API void Reflector::SetAttrs(const NodeName& node, const Map<String, Any>& attrs) {
  const detail::ValueId id = node.In(*Index());
  try {
    Change(Edit().SetAttrs(id, attrs));
  } catch (Error& error) {
    error.AddContext("setting attributes of ", detail::Quoted(node.name()));
    throw;
  }
}

REFLIR_TENSOR_API void Reflector::SetInputTypes(const InputTypes& types) {
  Change(detail::WithInputTypes(Edit().module(), types));
}

REFLIR_TENSOR_API void Reflector::ReplaceAllUses(const NodeName& node, Expr replacement) {
  const detail::ValueId id = node.In(*Index());
  if (!replacement.defined()) throw ValueError("the replacement must not be null");
  const detail::Editor editor(module(), Index(), &replacement);
  Change(editor.ReplaceUses(id, replacement));
}

REFLIR_TENSOR_API Reflector Reflector::FixSizes(const DimBindings& sizes) const {
  return Reflector(detail::WithSizesFixed(module(), sizes));
}

REFLIR_TENSOR_API Reflector Reflector::Cut(const std::vector<NodeName>& inputs,
                                           const std::vector<NodeName>& outputs) const {
  const detail::GraphIndex& index = *Index();
  const auto find = [&](const NodeName& name) -> detail::Cutter::Named {
    return {name.name(), name.node_ || FindNode(name.name()) ? name.In(index) : detail::kNoValue};
  };
  std::vector<detail::Cutter::Named> sources;
  sources.reserve(inputs.size());
  for (const NodeName& input : inputs) sources.push_back(find(input));
  std::vector<detail::Cutter::Named> results;
  results.reserve(outputs.size());
  for (const NodeName& output : outputs) {
    const detail::ValueId result = output.node_ ? detail::kNoValue : index.FindResult(output.name());
    results.push_back(result != detail::kNoValue ? detail::Cutter::Named{output.name(), result} : find(output));
  }
  return Reflector(detail::Cutter(module(), index).Run(sources, outputs.empty() ? index.results() : results));
}

REFLIR_TENSOR_API Reflector Reflector::ToFloat16(const std::vector<std::string>& keep) const {
  return Reflector(detail::InFloat16(module(), Index(), keep));
}

REFLIR_TENSOR_API Reflector Reflector::FreezeDefaults() const {
  ModuleNode frozen = *module();
  frozen.attrs.erase(detail::kInputDefaults);
  return Reflector(Make(std::move(frozen)));
}

REFLIR_TENSOR_API Reflector Reflector::DropUnusedInputs() const {
  return Reflector(detail::WithoutUnusedInputs(module(), *Index()));
}

REFLIR_TENSOR_API ReflectorNode Reflector::Import(std::string_view text) {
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

REFLIR_TENSOR_API void Reflector::DumpGraph(std::ostream& out) const {
  out << detail::GraphDumper().Run(module(), *Index());
}

REFLIR_TENSOR_API void Reflector::DumpGraph(const std::filesystem::path& path) const {
  WriteFile(path, detail::GraphDumper().Run(module(), *Index()));
}

REFLIR_TENSOR_API std::string Reflector::ToDot() const { return detail::GraphDrawer(*Index()).Run(); }

REFLIR_TENSOR_API Map<String, NDArray> Reflector::Run(const Map<String, NDArray>& feeds,
                                                      const RunOptions& options) const {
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

REFLIR_TENSOR_API const std::shared_ptr<const detail::GraphIndex>& Reflector::Index() const {
  return state_->index.Get([&] {
    detail::GraphIndex index(state_->main);
    index.history = state_->history;
    return index;
  });
}

REFLIR_TENSOR_API void Reflector::Become(const Module& module, std::shared_ptr<const void> history) {
  auto state = std::make_shared<State>();
  state->module = InferType(module);
  state->main = state->module->Lookup("main");
  state->history = std::move(history);
  state_ = std::move(state);
}

REFLIR_TENSOR_API std::shared_ptr<const detail::GraphIndex> detail::IndexOf(const Reflector& graph) {
  return graph.Index();
}

REFLIR_TENSOR_API Reflector::Reflector() { ResetGraph(); }

REFLIR_TENSOR_API Reflector::Reflector(const Module& module) { Init(module); }

REFLIR_TENSOR_API void Reflector::Init(const Module& module) { Become(module, std::make_shared<char>()); }

REFLIR_TENSOR_API void Reflector::ResetGraph() { Init(ModuleFromExpr(MakeTuple({}))); }

REFLIR_TENSOR_API void Reflector::LoadGraph(const std::filesystem::path& path, const ModelOptions& options) {
  LoadGraph(OpenModel(path, {options.map_file}), options);
}

REFLIR_TENSOR_API void Reflector::LoadGraph(std::span<const std::byte> bytes, const ModelOptions& options) {
  LoadGraph(ModelSource{{{reinterpret_cast<const char*>(bytes.data()), bytes.size()}, nullptr}}, options);
}

REFLIR_TENSOR_API void Reflector::Save(const std::filesystem::path& path, const SaveOptions& options) const {
  SaveModel(module(), path, options);
}

REFLIR_TENSOR_API const Module& Reflector::module() const { return state_->module; }

REFLIR_TENSOR_API std::size_t Reflector::size() const { return Index()->values().size(); }

REFLIR_TENSOR_API ReflectorNode Reflector::FindOutput(std::string_view name) const {
  return At(Index()->FindResult(name));
}

REFLIR_TENSOR_API ReflectorNode Reflector::GetNode(const NodeName& name) const { return At(name.In(*Index())); }

REFLIR_TENSOR_API ReflectorNode Reflector::FindNextNode() const { return empty() ? nullptr : At(0); }

REFLIR_TENSOR_API Map<String, Any> Reflector::GetAttrs(const NodeName& node) const { return GetNode(node).attrs(); }

REFLIR_TENSOR_API void Reflector::BindInputs(const Map<String, NDArray>& values) { Change(Edit().Bind(values)); }

REFLIR_TENSOR_API void Reflector::ReplaceAllUses(const NodeName& node, const NodeName& replacement) {
  ReplaceAllUses(node, GetNode(replacement).expr());
}

REFLIR_TENSOR_API std::string Reflector::Export(const NodeName& node) const {
  return SaveJSON(Edit().Extract(node.In(*Index())));
}

REFLIR_TENSOR_API void Reflector::Change(const Module& module) { Become(module, state_->history); }

REFLIR_TENSOR_API ReflectorNode Reflector::At(detail::ValueId id) const { return {Index(), id}; }

REFLIR_TENSOR_API detail::Editor Reflector::Edit() const { return {module(), Index()}; }

}  // namespace reflir
