// Turning a parsed ONNX model's graphs into Functions.
//
// proto.hpp has parsed the file into views of its bytes. Each graph gets a Scope (scope.hpp), which maps the file's
// names to expressions and sorts the nodes topologically. Each node then becomes one of three things:
//
//   - A call of a registered operator. The node is read into a Draft, which upgrade.hpp rewrites to the newest form of
//     the operator, and calls.hpp makes the call.
//   - The inlined body of a local function, or a call of a module function if reflir wrote it as a part (nested.hpp).
//   - An opaque call, which keeps the node's attributes and declared types (opaque_calls.hpp).
//
// For the node `y = Squeeze(x)` with `axes = [0]` at opset 11, where `x` has the shape [1, 3]:
//
//     DraftOf, AddKnown    Squeeze(x), with the attribute axes = [0]
//     Upgrader             Squeeze(x, c), where c is a new constant [0] that is named "y/Constant"
//     CallMaker            the call "y", of shape [3]
//     Define               the scope's slot "y" now holds that call
//
// Every expression is typed as soon as it is made, because the types of a loop's body and the meaning of some older
// operators depend on the types of their inputs. Names are unique in the whole module. What a file says beyond the
// computation, such as doc strings, is kept in SourceNotes for export.
//
// Local functions, loops and sparse tensors let a small file expand greatly. So each step is charged to two allowances,
// `nodes_` and `tensors_.room()`, which grow with the length of the file and throw when they run out.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <reflir/formats/input_types.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/tensor/ir/loop_types.hpp>
#include <reflir/impl/tensor/onnx/annotations.hpp>
#include <reflir/impl/tensor/onnx/calls.hpp>
#include <reflir/ir/operands.hpp>
#include <reflir/ir/warnings.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_import {

class Importer {
 public:
  /// `model` was parsed from `content`.
  Importer(const Model& model, const std::filesystem::path& path, const FileBytes& content, bool map_files)
      : tensors_(path, content, map_files),
        main_(model.graph, frame_, model.opsets),
        names_(main_),
        has_defaults_(model.ir_version >= 4) {
    nodes_.Grant(content.bytes.size());
    for (const LocalFunction& function : model.functions) {
      if (!functions_.emplace(std::tuple(function.domain, function.body.name, function.overload), &function).second) {
        throw ValueError("the function ", Quoted(function.body.name), " is defined twice");
      }
    }
    emitter_.constant = [this](NDArray data) { return calls_.TypedConstant(std::move(data), AddedName("Constant")); };
    emitter_.tensors = &tensors_;
    emitter_.is_default = [this](const ConstantNode& constant) {
      return notes().input_defaults.contains(constant.name);
    };
    annotator_.Training(model, main_);
    emitter_.call = [this](const Draft& draft) { return calls_.Make(draft, std::array{AddedName(draft.op)}); };
  }
  Importer(const Importer&) = delete;
  Importer& operator=(const Importer&) = delete;

  /// Imports the main graph. `given` overrides the types of inputs, and may turn an initializer into an input.
  Function Main(const InputTypes& given) {
    std::vector<std::string_view> names;
    names.reserve(main_.graph.inputs.size());
    for (const ValueInfo& input : main_.graph.inputs) names.push_back(input.name);
    for (const auto& [name, type] : given) {
      const Scope::Slot* slot = main_.Find(name);
      if (slot == nullptr || slot->node != kNone)
        throw KeyError("the model has no input ", Quoted(name), Suggestion(name, names));
      if (std::find(names.begin(), names.end(), name.view()) == names.end()) names.push_back(slot->name);
    }
    if (!functions_.empty()) {
      const Expansion least = Expanded(main_.graph, 0);
      nodes_.Expect(least.nodes);
      tensors_.room().Expect(least.bytes);
    }
    AddInitializers(main_, given);
    Array<Var> params;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const bool has_default = main_.Find(names[i])->value.expr.defined();
      if (has_default && !has_defaults_) continue;
      const String name = names[i];
      const Type declared = i < main_.graph.inputs.size() ? InputType(main_.graph.inputs[i], name) : nullptr;
      if (has_default) {
        notes().input_defaults.Set(name, declared);
        continue;
      }
      params.push_back(
          AddParam(main_, names[i], name, WithDistinctPlaceholders(given.Get(name).value_or(declared), name)));
      if (!given.contains(name)) continue;
      retyping_.Add(declared, params.back()->type_annotation);
      retyped_[params.back()] = !StructuralEqual(declared, params.back()->type_annotation);
      has_given_ = true;
    }
    if (!notes().input_defaults.empty()) notes().input_order = {names.begin(), names.end()};
    inputs_changed_ = !retyping_.IsCovered();
    return Finish(main_, params);
  }

  [[nodiscard]] onnx::SourceNotes& notes() { return annotator_.notes; }
  /// The functions that Main has made for the parts of a partitioned model.
  [[nodiscard]] const Map<String, Function>& parts() const { return parts_; }
  /// The nodes of known operators that became opaque, each with the reason.
  [[nodiscard]] const std::map<String, std::string>& opaque_fallbacks() const { return opaque_fallbacks_; }
  /// Whether the caller gave an input a type that its declaration does not cover.
  [[nodiscard]] bool inputs_changed() const { return inputs_changed_; }

 private:
  using Attributes = std::vector<Scope::Bound>;
  /// Gives the type of a subgraph's input from its position, or null for the declared one.
  using ParamTypes = std::function<Type(std::size_t)>;

  /// How many nodes and bytes a graph expands to once its local functions are inlined. The sums saturate.
  struct Expansion {
    std::size_t nodes = 0;
    std::size_t bytes = 0;

    void Add(const Expansion& more) {
      nodes += std::min(more.nodes, SIZE_MAX - nodes);
      bytes += std::min(more.bytes, SIZE_MAX - bytes);
    }
  };

  /// Sets a variable, and restores its old value at the end of the scope.
  template <class T>
  class Override {
   public:
    Override(T& variable, T value) : variable_(&variable), saved_(std::exchange(variable, std::move(value))) {}
    Override(const Override&) = delete;
    Override& operator=(const Override&) = delete;
    ~Override() { *variable_ = std::move(saved_); }

   private:
    T* variable_;
    T saved_;
  };

  static Type InputType(const ValueInfo& input, const String& name) {
    try {
      return ReadType(input.type, {name});
    } catch (Error& error) {
      error.AddContext("input ", Quoted(input.name));
      throw;
    }
  }

  static Var AddParam(Scope& scope, std::string_view in_file, const String& name, Type type) {
    Var param = MakeVar(name, std::move(type));
    InferType(param);
    scope.Find(in_file)->value = {param, name};
    return param;
  }

  void AddInitializers(Scope& scope, const InputTypes& replaced) {
    for (const auto& [in_file, encoded, sparse] : scope.graph.initializers) {
      Value& value = scope.Find(in_file)->value;
      if (value.frame != nullptr) throw ValueError("the initializer ", Quoted(in_file), " is defined twice");
      if (value.expr.defined() || (!replaced.empty() && replaced.contains(in_file))) continue;
      try {
        const String name = names_.Of(scope, in_file);
        value = Keep(scope,
                     calls_.TypedConstant(
                         sparse ? tensors_.ReadSparse(encoded) : tensors_.ReadInitializer(encoded, in_file), name),
                     name);
        annotator_.Tensor(encoded, sparse, name);
      } catch (Error& error) {
        error.AddContext("initializer ", Quoted(in_file));
        throw;
      }
    }
  }

  void AddNodes(Scope& scope) {
    const Override<std::size_t> deeper(depth_, depth_ + 1);
    CheckLimit(&Limits::max_nesting, depth_ - 1, "functions and subgraphs are recursive, or nested too deep");
    for (const GraphNode* node : scope.Order()) {
      try {
        AddNode(scope, *node);
      } catch (Error& error) {
        if (depth_ <= 4) error.AddContext(DescribeNode(scope.graph, *node));
        throw;
      }
      if (++made_ % 1024 == 0) CheckInterrupt();
    }
    annotator_.Values(scope, tensors_.room());
  }

  /// Imports the scope's nodes, and returns the Function that computes its outputs.
  Function Finish(Scope& scope, const Array<Var>& params) {
    AddNodes(scope);
    Array<Expr> results;
    Array<String> names;
    for (const ValueInfo& output : scope.graph.outputs) {
      const Value& value = Result(scope, output.name);
      results.push_back(scope.Use(value));
      names.push_back(value.name);
    }
    FunctionOptions options{.unused = scope.frame.Unused(), .attrs = {{"name", scope.graph.name}}};
    const std::string own_notes = &scope != &main_ ? Annotator::OfGraph(scope.graph) : "";
    if (!own_notes.empty()) options.attrs.Set(onnx::kGraphNotes, own_notes);
    return MakeGraphFunction(params, results, names, std::move(options));
  }

  static const Value& Result(Scope& scope, std::string_view name) {
    try {
      const Value& value = scope.Lookup(name);
      if (!value.expr.defined()) throw ValueError("it is an input that the caller left out");
      return value;
    } catch (Error& error) {
      error.AddContext("output ", Quoted(name));
      throw;
    }
  }

  /// Returns a unique name, after the current node, for a value that the importer adds.
  String AddedName(std::string_view op) {
    tensors_.room().Spend(current_name_.size());
    return names_.Unique(StrCat(current_name_, '/', op));
  }

  static std::int64_t OpsetOf(const Scope& scope, std::string_view domain) {
    std::int64_t version = 0;
    for (const auto& [imported, number] : scope.opsets)
      version = imported == domain ? std::max(version, number) : version;
    return version;
  }

  /// Returns the node's attributes, with each reference replaced by the attribute of the calling node. A reference to
  /// an attribute that the caller left out is dropped.
  static Attributes AttributesOf(Scope& scope, const GraphNode& node) {
    Attributes attributes;
    attributes.reserve(node.num_attributes);
    for (const Attribute& attribute : scope.graph.AttributesOf(node)) {
      if (attribute.reference.empty()) {
        attributes.push_back({attribute.name, &attribute, &scope});
      } else if (scope.arguments == nullptr) {
        throw ValueError("the attribute ", Quoted(attribute.name), " is a reference, outside any function");
      } else if (const Scope::Bound* given = FindAttribute(*scope.arguments, attribute.reference)) {
        attributes.push_back({attribute.name, given->attribute, given->origin});
      }
    }
    return attributes;
  }

  static const Scope::Bound* FindAttribute(const Attributes& attributes, std::string_view name) {
    SpendSteps(attributes.size() / 16);
    const auto found =
        std::find_if(attributes.begin(), attributes.end(), [&](const auto& bound) { return bound.name == name; });
    return found != attributes.end() ? &*found : nullptr;
  }

  static bool HoldsGraphs(const Scope::Bound& bound) {
    return bound.attribute->type == AttributeType::kGraph || bound.attribute->type == AttributeType::kGraphs;
  }

  Any ValueOf(const Scope::Bound& bound) {
    constexpr std::size_t kShort = 64;
    try {
      if (bound.attribute->encoded.size() > kShort) return ReadAttribute(*bound.attribute, tensors_);
      Any& value = short_attributes_[bound.attribute->encoded];
      if (!value.defined()) value = ReadAttribute(*bound.attribute, tensors_);
      return value;
    } catch (Error& error) {
      error.AddContext("attribute ", Quoted(bound.name));
      throw;
    }
  }

  static Draft DraftOf(Scope& scope, const GraphNode& node, std::string_view op, std::size_t num_outputs) {
    Draft draft{.op = op, .num_outputs = num_outputs};
    draft.args.reserve(node.num_inputs);
    for (std::size_t i = 0; i < node.num_inputs; ++i) draft.args.push_back(scope.Use(scope.Input(node, i)));
    return draft;
  }

  void AddNode(Scope& scope, const GraphNode& node) {
    nodes_.Spend(SizeOf(node));
    tensors_.room().Spend(scope.prefix.size() * (1 + node.num_outputs));
    if (node.op_type.empty()) throw ValueError("it names no operator");
    String only_name;  // Most nodes have one output, and then nothing is allocated.
    std::vector<String> several_names(node.num_outputs == 1 ? 0 : node.num_outputs);
    const std::span<String> names(node.num_outputs == 1 ? &only_name : several_names.data(), node.num_outputs);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (const Scope::Slot* slot = scope.Output(node, i)) names[i] = names_.Of(scope, slot->name);
    }
    const Override<std::string_view> current(current_name_,
                                             names.empty() || names[0].empty() ? node.op_type : names[0].view());
    const Attributes attributes = AttributesOf(scope, node);
    if (const LocalFunction* function = CalledBy(node)) {
      if (!AddPart(scope, node, *function, names)) Inline(scope, node, *function, attributes, names);
      return;
    }
    if (node.has_notes || !attributes.empty()) annotator_.Node(node, attributes, KeyOf(names), tensors_.room());
    const Span span = node.name.empty()
                          ? nullptr
                          : MakeSpan(scope.prefix.empty() ? String(node.name) : StrCat(scope.prefix, node.name), 0);
    try {
      if (node.domain.empty() && AddKnown(scope, node, attributes, names, span)) return;
    } catch (const TypeError& error) {
      if (!in_dead_branch_ && !in_branch_ && OpsetOf(scope, "") <= kNewestOpset) throw;
      if (!in_dead_branch_)
        opaque_fallbacks_.emplace(KeyOf(names), StrCat(DescribeNode(scope.graph, node), ": ", error.what()));
    } catch (const LimitError&) {
      throw;
    } catch (const AttributeError& error) {
      if (OpsetOf(scope, "") <= kNewestOpset) throw;
      opaque_fallbacks_.emplace(KeyOf(names), StrCat(DescribeNode(scope.graph, node), ": ", error.what()));
    } catch (const ValueError& error) {  // A newer opset may have given an attribute a further value.
      if (OpsetOf(scope, "") <= kNewestOpset) throw;
      opaque_fallbacks_.emplace(KeyOf(names), StrCat(DescribeNode(scope.graph, node), ": ", error.what()));
    }
    AddOpaque(scope, node, attributes, names, span);
  }

  /// Returns the key of a node in SourceNotes, which is the name of its first named output.
  static String KeyOf(std::span<const String> outputs) {
    const auto named = std::ranges::find_if(outputs, [](const String& name) { return !name.empty(); });
    return named != outputs.end() ? *named : String();
  }

  static void Define(Scope& scope, const GraphNode& node, const Call& call) {
    const Value value = Keep(scope, call, {});
    for (std::size_t i = 0; std::cmp_less(i, call->num_outputs); ++i) {
      if (Scope::Slot* slot = scope.Output(node, i))
        slot->value = {OutputOf(call, i), call->output_name(i), value.frame, value.position};
    }
  }

  /// Adds the node as a call of a registered operator, or as a constant. Returns false if no operator has its meaning.
  bool AddKnown(Scope& scope, const GraphNode& node, const Attributes& attributes, std::span<const String> names,
                const Span& span) {
    const std::int64_t opset = OpsetOf(scope, "");
    if (opset == 0) throw ValueError("the model imports no opset for the default domain");
    const std::string_view op = node.op_type;
    if (!calls_.Find(op).defined() && op != "Constant" && op != "Upsample" && op != "Scatter") return false;
    while (names.size() > 1 && names.back().empty() && op != "Split") names = names.first(names.size() - 1);
    Draft draft = DraftOf(scope, node, op, names.size());
    draft.attrs.reserve(attributes.size());
    const bool control_flow = op == "If" || op == "Loop" || op == "Scan";
    for (const Scope::Bound& bound : attributes) {
      // An attribute whose name starts with two underscores belongs to a tool, and not to the operator.
      if (!(control_flow && HoldsGraphs(bound)) && !bound.name.starts_with("__"))
        draft.attrs.push_back({bound.name, ValueOf(bound)});
    }
    if (op == "Constant") {
      if (draft.attrs.size() != 1 || node.num_inputs != 0 || names.size() != 1)
        throw ValueError("it needs one attribute, no input and one output");
      const Value value = Keep(scope, calls_.TypedConstant(ConstantValue(draft.attrs[0]), names[0], span), names[0]);
      if (Scope::Slot* slot = scope.Output(node, 0)) slot->value = value;
      annotator_.ConstantNode(*FindAttribute(attributes, draft.attrs[0].name)->attribute, names[0]);
      return true;
    }
    if (!(control_flow ? AddSubgraphs(draft, attributes, opset) : Upgrader(draft, opset, emitter_).Run())) return false;
    if (draft.casts_mask) {
      Define(scope, node, calls_.Make(draft, std::array{names[0], AddedName("mask")}, span));
      Value& mask = scope.Output(node, 1)->value;
      mask = Keep(scope, calls_.Make({"CastLike", {scope.Use(mask), draft.args[0]}}, names.last(1)), names[1]);
    } else {
      Define(scope, node, calls_.Make(draft, names, span));
    }
    if (draft.splits_evenly) notes().even_splits.Set(KeyOf(names), true);
    for (const Scope::Bound& bound : attributes) {
      if (bound.name.starts_with("__")) annotator_.ToolAttribute(*bound.attribute, KeyOf(names), tensors_.room());
    }
    return true;
  }

  /// Null unless the node calls a local function.
  const LocalFunction* CalledBy(const GraphNode& node) {
    const auto function = functions_.find({node.domain, node.op_type, node.overload});
    const bool local = function != functions_.end() && !(node.domain.empty() && calls_.Find(node.op_type).defined());
    return local ? function->second : nullptr;
  }

  /// What a node is charged to `nodes_`. A node with many outputs, inputs or attributes counts as several.
  static std::size_t SizeOf(const GraphNode& node) {
    return std::max<std::size_t>(node.num_outputs, 1) + (node.num_inputs + node.num_attributes) / 8;
  }

  // These are in opaque_calls.hpp.
  void AddOpaque(Scope& scope, const GraphNode& node, const Attributes& attributes, std::span<const String> names,
                 const Span& span);
  bool IsRetyped(const Expr& root);

  // These are in nested.hpp.
  Expansion Expanded(const Graph& graph, std::size_t depth);
  void Inline(Scope& caller, const GraphNode& node, const LocalFunction& function, Attributes arguments,
              std::span<const String> names);
  bool AddPart(Scope& caller, const GraphNode& node, const LocalFunction& function, std::span<const String> names);
  Function Subgraph(const Graph& graph, Scope& parent, const ParamTypes& types);
  Function Subgraph(const Attributes& attributes, std::string_view name, const ParamTypes& types);
  bool AddSubgraphs(Draft& draft, const Attributes& attributes, std::int64_t opset);
  Function LoopBody(const Draft& draft, const Attributes& attributes);
  Function ScanBody(const Draft& draft, const Attributes& attributes);
  void ScanBatches(Draft& draft, const Attributes& attributes);

  TensorReader tensors_;
  CallMaker calls_;
  Emitter emitter_;
  Frame frame_;
  Scope main_;
  Names names_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const LocalFunction*> functions_;
  Map<String, Function> parts_;
  /// The name of the part for each call, by its first output. A loop's body may be made several times.
  std::unordered_map<String, String> part_names_;
  /// The decoded values of short attributes, by their encoding.
  std::unordered_map<std::string_view, Any> short_attributes_;
  /// Before version 4 of the format, every initializer had to be listed as an input, and none could be replaced.
  bool has_defaults_;
  Annotator annotator_;
  std::map<String, std::string> opaque_fallbacks_;
  /// How the types that the caller gave to inputs differ from the declared ones.
  Retyping retyping_;
  bool inputs_changed_ = false;
  bool has_given_ = false;
  /// The memo of IsRetyped.
  std::unordered_map<Expr, bool> retyped_;
  std::size_t made_ = 0;
  std::string_view current_name_;
  std::unordered_map<const Graph*, Expansion> expansions_;
  Allowance nodes_ = ExpandedNodes();
  std::size_t depth_ = 0;
  /// `in_branch_` is set in a branch that may not run, and `in_dead_branch_` in one that is known not to. A node with a
  /// type error becomes opaque there, and is not an error. In a dead branch there is no warning either.
  bool in_branch_ = false;
  bool in_dead_branch_ = false;
};

}  // namespace reflir::detail::onnx_import
