// Writing a function, and the functions nested in it, as a GraphProto.
//
// model.hpp describes the whole export. The numbers that are passed to a Message are field numbers in onnx.proto.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/tensor/ir/loop_types.hpp>
#include <reflir/impl/tensor/onnx/export/layout.hpp>
#include <reflir/impl/tensor/onnx/export/lowering.hpp>
#include <reflir/impl/tensor/onnx/export/value_info.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ops/opaque.hpp>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

/// What the graph and the local functions of a model have in common.
struct Imports {
  /// The versions that the source file gave its domains, and those of the other domains that nodes have used.
  Map<String, std::int64_t> source;
  std::map<String, std::int64_t> used{};
  /// The local functions that have a result with an ambiguous shape; see Value::has_ambiguous_shape.
  std::unordered_set<String> ambiguous_functions{};
};

class GraphWriter {
 public:
  /// The last parameters of `main` stand for the `defaults`.
  GraphWriter(const Module& module, const Layout& layout, ModelState& model, Imports& imports, const FunctionNode& main,
              const Map<String, Constant>& defaults = {})
      : module_(module),
        layout_(&layout),
        imports_(&imports),
        model_(&model),
        notes_(model.notes),
        main_(&main),
        defaults_(defaults),
        from_onnx_(module->attrs.contains("onnx.opsets")),
        describer_(module, *notes_, main) {}

  /// Writes a GraphProto without its name and notes, or a FunctionProto without its name and opsets.
  Message Write(Sink::Kind kind) {
    for (const ExprNode* expr : layout_->order()) {
      model_->names.Reserve(OwnName(GetRef(expr)));
      if (const CallNode* call = Exactly<CallNode>(*expr)) {
        for (const String& name : call->other_names) model_->names.Reserve(name);
      }
    }
    return WriteGraph(*main_, kind);
  }

  [[nodiscard]] bool has_ambiguous_result() const { return ambiguous_graphs_.contains(main_); }

 private:
  using Role = ValueDescriber::Role;

  struct Graph {
    Sink sink;
    bool is_main;
    /// The outputs of the graph's calls, in order, and the constants that have notes.
    std::vector<Value> computed{};
    /// The names of all the graph's values.
    std::vector<String> defined{};
  };

  /// Writes one graph. This recurses on nested graphs, whose depth the Layout has bounded.
  Message WriteGraph(const FunctionNode& function, Sink::Kind kind = Sink::Kind::kGraph) {
    CheckInterrupt();
    const Scope& scope = *(*layout_)[&function].inner;
    const bool is_local = kind == Sink::Kind::kFunction;
    Graph graph{Sink(*model_, kind), scope.depth == 1 && !is_local};
    Message boundary;
    for (const Value& input : Inputs(graph, function)) {
      if (is_local) {
        boundary.Text(4, input.name);
      } else {
        boundary.Child(11, describer_.Describe(input));
      }
    }
    // If a result is named differently from its value, claim the result's name now, before another value takes it.
    std::vector<String> aliases;
    for (const auto& [name, value] : scope.results) {
      const bool free = name != OwnName(value) && !model_->names.taken(name);
      aliases.push_back(free && graph.is_main ? model_->names.Take(name) : String());
    }
    for (const auto& [name, value] : scope.results) {
      if (graph.is_main && name == OwnName(value)) NameEarly(value);
    }
    for (const ExprNode* member : scope.members) {
      try {
        WriteMember(graph, *member);
      } catch (Error& error) {
        if (member->IsInstance<CallNode>()) error.AddContext(Describe(*member));
        throw;
      }
    }
    std::unordered_set<String> inner;
    for (const Value& value : graph.computed) {
      if (!value.constant.defined()) inner.insert(value.name);
    }
    std::unordered_map<String, Value> copies;
    std::unordered_set<String> outputs;
    for (std::size_t i = 0; i < scope.results.size(); ++i) {
      Value value = Single(scope.results[i].value);
      // A subgraph's outputs must be distinct, and its own. The model may list one of its outputs twice.
      if (const auto copied = copies.find(scope.results[i].name); copied != copies.end()) {
        value = copied->second;
      } else if (!aliases[i].empty() || (inner.erase(value.name) == 0 && !graph.is_main)) {
        const Value copy{aliases[i].empty() ? model_->names.MakeUp(value.name) : aliases[i],
                         value.type,
                         {},
                         value.has_ambiguous_shape};
        graph.sink.Write({"Identity", {value}, {copy}});
        value = copy;
        if (graph.is_main) copies.emplace(copy.name, copy);
      }
      graph.sink.NoteRead(value);
      outputs.insert(value.name);
      if (value.has_ambiguous_shape) ambiguous_graphs_.insert(&function);
      if (is_local) {
        boundary.Text(5, value.name);
      } else {
        boundary.Child(12, describer_.Describe(value, graph.is_main ? Role::kOutput : Role::kOther));
      }
    }
    if (is_local) return std::move(graph.sink.Finish().Append(boundary));
    for (const Value& value : graph.computed) {
      const bool says_something = TypeMessage(value.type).size() != 0 || describer_.has_notes(value.name);
      if (says_something && !outputs.contains(value.name)) boundary.Child(13, describer_.Describe(value));
    }
    AddQuantization(graph, boundary);
    return std::move(graph.sink.Finish().Append(boundary));
  }

  /// Names the parameters, and returns those to list as inputs. An untyped input of the model is left out if nothing
  /// reads it.
  std::vector<Value> Inputs(Graph& graph, const FunctionNode& function) {
    std::vector<Value> listed;
    const bool has_ambiguous_shape = !graph.is_main && HasAmbiguousInputs(function);
    for (std::size_t i = 0; i < function.params.size(); ++i) {
      const Var param = function.params[i];
      if (values_.contains(param.get()))
        throw ValueError("the variable ", Quoted(param->name), " is bound more than once");
      const Value value{model_->names.Take(param->name), param->checked_type(), {}, has_ambiguous_shape};
      values_[param.get()] = {value};
      graph.defined.push_back(value.name);
      graph.sink.NoteDtype(value.dtype());
      if (graph.is_main && i + defaults_.size() >= function.params.size()) {
        graph.sink.Initializer(value.name, defaults_[param->name]->data, defaults_[param->name]->kvs);
      }
      if (!graph.is_main || TypeMessage(value.type).size() != 0) {
        listed.push_back(value);
      } else if (layout_->contains(param.get())) {
        throw TypeError("the input ", Quoted(param->name), " has no tensor type, which ONNX requires");
      }
    }
    if (graph.is_main && !defaults_.empty()) {
      Map<String, std::size_t> places;
      for (const String& name : notes_->input_order) places.Set(name, places.size());
      std::ranges::stable_sort(listed, {},
                               [&](const Value& value) { return places.Get(value.name).value_or(SIZE_MAX); });
    }
    return listed;
  }

  /// Whether a loop may pass its body other shapes than the body was typed for. The loop's operands must have been
  /// written.
  bool HasAmbiguousInputs(const FunctionNode& body) {
    const ExprNode* owner = (*layout_)[&body].owner;
    const CallNode* loop = owner != nullptr ? Exactly<CallNode>(*owner) : nullptr;
    if (loop == nullptr || body.params.empty()) return false;
    for (const Expr& operand : (*layout_)[owner].operands) {
      const auto values = values_.find(operand.get());
      if (values != values_.end() && std::ranges::any_of(values->second, &Value::has_ambiguous_shape)) return true;
    }
    if (loop->op.as<OpNode>() == nullptr || !IsAmong(loop->op.as<OpNode>()->name, "Loop Scan")) return false;
    // The type rule gives a result of unknown rank when the body does not fit the operands.
    const TupleTypeNode* tuple = loop->checked_type_.as<TupleTypeNode>();
    const Value last{"", tuple != nullptr && !tuple->fields.empty() ? tuple->fields.back() : loop->checked_type()};
    return !last.dtype().is_void() && last.rank() < 0;
  }

  /// Writes the quantisation annotations. An annotation is dropped if any tensor that it refers to is gone.
  void AddQuantization(const Graph& graph, Message& message) const {
    for (const String& name : notes_->quantization.empty() ? std::vector<String>() : graph.defined) {
      const auto parameters = notes_->quantization.Get(name);
      const auto is_written = [&](const auto& entry) { return model_->names.taken(entry.second); };
      if (!parameters || !std::all_of(parameters->begin(), parameters->end(), is_written)) continue;
      message.Child(14, Message().Text(1, name).Entries(2, *parameters));
    }
  }

  /// Names the outputs of the call behind a result before any other, so that they get the names that they ask for.
  void NameEarly(const Expr& value) {
    const TupleGetItemNode* item = value.as<TupleGetItemNode>();
    if (const CallNode* call = (item != nullptr ? item->tuple : value).as<CallNode>())
      Outputs(*call, call->num_outputs);
  }

  const Value& Single(const Expr& expr) {
    const auto values = values_.find(expr.get());
    if (values == values_.end() || values->second.size() != 1) {
      throw TypeError("ONNX has no value of the type ", Repr(InferType(expr)));
    }
    return values->second[0];
  }

  void WriteMember(Graph& graph, const ExprNode& expr) {
    const Expr node = GetRef(&expr);
    const std::vector<Expr>& operands = (*layout_)[&expr].operands;
    if (const CallNode* call = node.as<CallNode>()) return WriteCall(graph, *call);
    if (const ConstantNode* constant = node.as<ConstantNode>()) {
      const String name =
          constant->name.empty() ? model_->names.MakeUp("constant") : model_->names.Take(constant->name);
      const String node_name = notes_->constant_nodes.contains(name) ? NodeName(expr) : String();
      const Value value = graph.sink.Initializer(name, constant->data, constant->kvs, node_name);
      values_[&expr] = {value};
      graph.defined.push_back(name);
      if (describer_.has_notes(name)) graph.computed.push_back(value);
    } else if (const FunctionNode* function = node.as<FunctionNode>()) {
      Message inner = WriteGraph(*function);
      inner.Text(2, AttrOr<String>(function->attrs, "name", "body"));
      subgraphs_[&expr] = std::move(inner.Encoded(AttrOr<String>(function->attrs, onnx::kGraphNotes)));
    } else if (const TupleGetItemNode* item = node.as<TupleGetItemNode>()) {
      const std::vector<Value>& fields = values_[item->tuple.get()];
      CheckIndex(item->index, fields.size(), "a tuple");
      values_[&expr] = {fields[item->index]};
    } else if (node.as<TupleNode>() != nullptr) {
      std::vector<Value>& fields = values_[&expr];
      for (const Expr& field : operands) fields.push_back(Single(field));
    } else if (node.as<IfNode>() != nullptr) {
      const std::size_t count = (*layout_)[operands[1].get()].inner->results.size();
      OnnxNode choice{"If", {}, Outputs(expr, count)};
      Finish(graph, choice, expr, {"then_branch", "else_branch"});
      graph.sink.Write(choice);
    } else if (!operands.empty()) {  // A let, or its variable.
      values_[&expr] = values_[operands[0].get()];
    } else if (const VarNode* var = node.as<VarNode>(); var == nullptr) {
      throw TypeError("ONNX has no form for a ", expr.GetTypeKey());
    } else if (!values_.contains(var)) {
      throw ValueError("the variable ", Quoted(var->name), " is used outside the one function that binds it");
    }
  }

  /// Names the outputs of an expression on first use. If a call names some outputs, an unnamed one that nothing reads
  /// is written as an omitted optional output.
  const std::vector<Value>& Outputs(const ExprNode& expr, std::size_t count) {
    const auto [entry, is_new] = values_.try_emplace(&expr);
    const CallNode* call = Exactly<CallNode>(expr);
    const bool named = call != nullptr && (!call->name.empty() || !call->other_names.empty());
    const Placed& placed = (*layout_)[&expr];
    const TupleTypeNode* tuple = expr.checked_type_.as<TupleTypeNode>();
    for (std::size_t i = 0; is_new && i < count; ++i) {
      const String name = call != nullptr ? call->output_name(i) : String();
      const bool omitted = named && name.empty() && !placed.all_outputs_read && !placed.outputs_read.contains(i);
      entry->second.push_back(
          omitted ? Value()
                  : Value{model_->names.Take(name), tuple != nullptr ? tuple->fields[i] : expr.checked_type()});
    }
    return entry->second;
  }

  void WriteCall(Graph& graph, const CallNode& call) {
    const OpNode* op = call.op.as<OpNode>();
    if (const GlobalVarNode* global = call.op.as<GlobalVarNode>()) return WriteLocalCall(graph, call, global->name);
    if (op == nullptr) throw TypeError("ONNX cannot call a function that is a value");
    OnnxNode node{op->name, {}, Outputs(call, call.num_outputs)};
    node.name = NodeName(call);
    const auto named = std::ranges::find_if(node.outputs, [](const Value& output) { return !output.name.empty(); });
    const String key = named != node.outputs.end() ? call.output_name(named - node.outputs.begin()) : String();
    node.notes = notes_->node_notes.Get(key).value_or("");
    node.attribute_notes = notes_->attribute_notes.Get(key).value_or(Map<String, String>());
    node.splits_evenly = notes_->even_splits.contains(key);
    if (const OpaqueAttrs* opaque = call.attrs.as<OpaqueAttrs>()) {
      node.op_type = opaque->op_type;
      node.attrs = opaque->attrs;
      node.attr_types = opaque->attr_types;
      Finish(graph, node, call, opaque->subgraphs);
      return WriteInDomain(graph, node, opaque->domain, opaque->version);
    }
    const ObjectRef attrs = call.attrs.defined() ? call.attrs : op->DefaultAttrs();
    if (const String domain = TextAttrOf(op->attrs, kDomainAttr);
        op->name.view().starts_with(StrCat(domain, '.')) && !domain.empty()) {
      node.op_type = op->name.view().substr(domain.size() + 1);
      node.attrs = StatedAttrs(attrs, Defaults::kStated);
      Finish(graph, node, call, {});
      const String written = domain == "ai.onnx" ? String() : domain;
      return WriteInDomain(graph, node, written, imports_->source.Get(written).value_or(0));
    }
    node.attrs = StatedAttrs(attrs);
    const std::optional<OldForm>& old = (*layout_)[&call].old_form;
    const bool is_old = old && !old->op_type.empty();
    if (is_old) {
      node.op_type = old->op_type;
      node.attrs = old->attrs;
    } else if (attrs.defined()) {
      StateAnnotatedAttrs(attrs, node);
    }
    Array<String> subgraphs;
    if (op->name == "If") subgraphs = {"then_branch", "else_branch"};
    if (op->name == "Loop" || op->name == "Scan") subgraphs = {"body"};
    if (op->name != "Dense" && onnx::VersionsOf(op->name).empty()) {
      Finish(graph, node, call, subgraphs);
      return WriteInDomain(graph, node, "reflir", 1);
    }
    if (node.outputs.empty()) throw TypeError("ONNX needs a call of ", op->name, " to have an output");
    try {
      Finish(graph, node, call, subgraphs, Meaning::kOnnx);
      if (is_old) {
        Downgrader(graph.sink).WriteOldForm(std::move(node));
      } else {
        Lower(graph.sink, std::move(node));
      }
    } catch (const std::out_of_range&) {  // Inference does not check all of a call whose types are unknown.
      throw TypeError("a call of ", op->name, " lacks an input, or has an attribute of the wrong length");
    }
  }

  void WriteLocalCall(Graph& graph, const CallNode& call, const String& name) {
    const TupleTypeNode* tuple = call.checked_type_.as<TupleTypeNode>();
    OnnxNode node{name, {}, Outputs(call, tuple != nullptr ? tuple->fields.size() : 1)};
    if (imports_->ambiguous_functions.contains(name)) ambiguous_graphs_.insert(&call);
    Finish(graph, node, call, {});
    const String domain = TextAttrOf(module_->Lookup(name)->attrs, kDomainAttr);
    WriteInDomain(graph, node, domain, imports_->source.Get(domain).value_or(0));
  }

  String NodeName(const ExprNode& expr) {
    return from_onnx_ && expr.span.defined() && expr.span->line == 0 ? node_names_.Take(expr.span->source) : String();
  }

  /// An attribute that has a doc string is written even at its default.
  static void StateAnnotatedAttrs(const ObjectRef& attrs, OnnxNode& node) {
    for (const auto& entry : node.attribute_notes) {
      const FieldInfo* field = FieldsOf(attrs->GetTypeInfo()).Find(entry.first);
      const Any value = field != nullptr ? field->Read(attrs.get()) : Any();
      const bool is_empty = value.as<ArrayNode>() != nullptr && value.as<ArrayNode>()->items.empty();
      if (value.defined() && !is_empty && !node.attrs.contains(entry.first))
        node.annotated_attrs.Set(entry.first, value);
    }
  }

  /// Whether a node has ONNX's own meaning. An operator of another domain may share its name and attributes with one of
  /// ONNX's, and mean something else by them.
  enum class Meaning : bool { kOther, kOnnx };

  /// Adds the operands to the node, and records its outputs. The last operands are the subgraphs with these names.
  void Finish(Graph& graph, OnnxNode& node, const ExprNode& expr, const Array<String>& subgraphs,
              Meaning meaning = Meaning::kOther) {
    const std::vector<Expr>& operands = (*layout_)[&expr].operands;
    const std::size_t inputs = operands.size() - std::min(operands.size(), subgraphs.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (i < inputs) {
        node.inputs.push_back(operands[i].defined() ? Single(operands[i]) : Value());
      } else if (const auto subgraph = subgraphs_.find(operands[i].get()); subgraph != subgraphs_.end()) {
        node.subgraphs[subgraphs[i - inputs]].push_back(&subgraph->second);
      } else {
        throw TypeError("argument ", i, " must be a function");
      }
    }
    const auto has_ambiguous_shape = [&](const Expr& operand) { return ambiguous_graphs_.contains(operand.get()); };
    const bool ambiguous = std::ranges::any_of(node.inputs, &Value::has_ambiguous_shape) ||
                           std::ranges::any_of(operands, has_ambiguous_shape) || ambiguous_graphs_.contains(&expr) ||
                           (meaning == Meaning::kOnnx && HasAmbiguousShape(node, model_->opsets.written));
    // Dropout's mask had the dtype of its data.
    if (meaning == Meaning::kOnnx && node.op_type == "Dropout" && node.outputs.size() == 2 && !node.inputs.empty() &&
        model_->opsets.BothBefore(10)) {
      node.outputs[1].type = node.inputs[0].type;
    }
    for (Value& output : node.outputs) {
      output.has_ambiguous_shape = ambiguous;
      if (output.name.empty()) continue;
      graph.computed.push_back(output);
      graph.defined.push_back(output.name);
    }
    values_[&expr] = node.outputs;
  }

  void WriteInDomain(Graph& graph, OnnxNode& node, const String& domain, std::int64_t version) {
    node.domain = domain;
    const std::int64_t opset = model_->opsets.written;
    version = version != 0 ? version : (domain.empty() ? opset : 1);
    const std::int64_t written = domain.empty() ? opset : imports_->used.try_emplace(domain, version).first->second;
    const onnx::Schema* schema = domain.empty() ? onnx::SchemaAt(node.op_type, version) : nullptr;
    const bool is_unchanged =
        schema != nullptr && schema == onnx::SchemaAt(node.op_type, opset) && std::max(version, opset) <= kNewestOpset;
    if (written != version && !is_unchanged) {
      throw ValueError("the opaque operator ", Quoted(node.op_type), " must keep version ", version,
                       " of its domain, and cannot be written at ", written);
    }
    graph.sink.Write(node);
  }

  Module module_;
  const Layout* layout_;
  Imports* imports_;
  ModelState* model_;
  const onnx::SourceNotes* notes_;
  const FunctionNode* main_;
  Map<String, Constant> defaults_;
  bool from_onnx_;
  ValueDescriber describer_;
  UniqueNames node_names_;
  /// The functions that have a result with an ambiguous shape, and the calls of such local functions.
  std::unordered_set<const ExprNode*> ambiguous_graphs_;
  /// The ONNX values of each expression: one for a tensor, and one for each field of a tuple.
  std::unordered_map<const ExprNode*, std::vector<Value>> values_;
  std::unordered_map<const ExprNode*, Message> subgraphs_;
};

}  // namespace reflir::detail::onnx_export
