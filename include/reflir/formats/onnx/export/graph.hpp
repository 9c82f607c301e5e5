// Writing a function, and the functions nested in it, as a GraphProto.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <reflir/formats/onnx/export/layout.hpp>
#include <reflir/formats/onnx/export/lowering.hpp>
#include <reflir/ops/opaque.hpp>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

template <class T>
T AttrOr(const Map<String, Any>& attrs, const char* key, T fallback = {}) {
  return attrs.contains(key) ? attrs[key].cast<T>() : fallback;
}

class GraphWriter {
 public:
  GraphWriter(const Module& module, const Layout& layout, ModelState& model)
      : layout_(&layout),
        model_(&model),
        from_onnx_(module->attrs.contains("onnx.opsets")),
        node_notes_(AttrOr<Map<String, String>>(module->attrs, "onnx.node_notes")),
        value_notes_(AttrOr<Map<String, String>>(module->attrs, "onnx.value_notes")),
        declared_types_(AttrOr<Map<String, Type>>(module->attrs, "onnx.output_types")) {}

  /// All of the GraphProto but its name and its notes.
  Message Write(const FunctionNode& main) {
    for (const ExprNode* expr : layout_->order()) {
      model_->names.Reserve(OwnName(GetRef(expr)));
      if (const CallNode* call = Exactly<CallNode>(*expr)) {
        for (const String& name : call->other_names) model_->names.Reserve(name);
      }
    }
    return WriteGraph(main);
  }

  /// The other domains that the nodes use, with their versions.
  [[nodiscard]] const std::map<String, std::int64_t>& domains() const { return domains_; }

 private:
  struct Graph {
    Sink sink;
    bool is_main;
    /// The outputs of its calls, in order.
    std::vector<Value> computed{};
  };

  /// It recurses on the nesting of graphs, which the layout has bounded.
  Message WriteGraph(const FunctionNode& function) {
    const Scope& scope = *(*layout_)[&function].inner;
    Graph graph{Sink(*model_), scope.depth == 1};
    Message interface = Inputs(function, graph.is_main);
    // A result that is not called by its value's name takes its own now, before anything else can.
    std::vector<String> aliases;
    for (const auto& [name, value] : scope.results) {
      const bool free = name != OwnName(value) && !model_->names.taken(name);
      aliases.push_back(free && graph.is_main ? model_->names.Take(name) : String());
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
    for (const Value& value : graph.computed) inner.insert(value.name);
    for (std::size_t i = 0; i < scope.results.size(); ++i) {
      Value value = Single(scope.results[i].value);
      // A subgraph's outputs must be distinct, and its own.
      if (!aliases[i].empty() || (inner.erase(value.name) == 0 && !graph.is_main)) {
        const Value copy{aliases[i].empty() ? model_->names.MakeUp(value.name) : aliases[i], value.type};
        graph.sink.Write({"Identity", {value}, {copy}});
        value = copy;
      }
      graph.sink.NoteRead(value);
      if (value.shape() == nullptr && graph.is_main) {
        value.type = declared_types_.Get(scope.results[i].name).value_or(value.type);
      }
      interface.Child(12, ValueInfo(value));
    }
    for (const Value& value : graph.computed) {
      if (inner.contains(value.name) && TypeMessage(value.type).size() != 0) interface.Child(13, ValueInfo(value));
    }
    return std::move(graph.sink.Finish().Append(interface));
  }

  /// An input of the model that has no type is left out if nothing reads it.
  Message Inputs(const FunctionNode& function, bool is_main) {
    Message inputs;
    for (const Var& param : function.params) {
      if (values_.contains(param.get()))
        throw ValueError("the variable ", Quoted(param->name), " is bound more than once");
      const Value value{model_->names.Take(param->name), param->checked_type()};
      values_[param.get()] = {value};
      CheckDtype(model_->opset, value.dtype());
      if (!is_main || TypeMessage(value.type).size() != 0) {
        inputs.Child(11, ValueInfo(value));
      } else if (layout_->contains(param.get())) {
        throw TypeError("the input ", Quoted(param->name), " has no tensor type, which ONNX requires");
      }
    }
    return inputs;
  }

  [[nodiscard]] Message ValueInfo(const Value& value) {
    constexpr std::size_t kUsualType = 1024;
    const Message type = TypeMessage(value.type);
    type_bytes_.Grant(kUsualType);
    type_bytes_.Spend(type.size());  // Values share a type in memory, but not in the file.
    Message info;
    info.Text(1, value.name);
    if (type.size() != 0) info.Child(2, type);
    return std::move(info.Encoded(value_notes_.Get(value.name).value_or("")));
  }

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
      values_[&expr] = {graph.sink.Initializer(name, constant->data, constant->kvs)};
    } else if (const FunctionNode* function = node.as<FunctionNode>()) {
      subgraphs_[&expr] = std::move(WriteGraph(*function).Text(2, AttrOr<String>(function->attrs, "name", "body")));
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

  /// Among named outputs, one without a name that nothing reads is an omitted optional one.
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
    if (op == nullptr) throw TypeError("ONNX cannot call a function that is a value");
    OnnxNode node{op->name, {}, Outputs(call, call.num_outputs)};
    if (from_onnx_ && call.span.defined() && call.span->line == 0) node.name = node_names_.Take(call.span->source);
    node.notes = node_notes_.Get(call.name).value_or("");
    if (const OpaqueAttrs* opaque = call.attrs.as<OpaqueAttrs>()) {
      node.op_type = opaque->op_type;
      node.attrs = opaque->attrs;
      node.attr_types = opaque->attr_types;
      Finish(graph, node, call, opaque->subgraphs);
      return WriteInDomain(graph, node, opaque->domain, opaque->version);
    }
    node.attrs = StatedAttrs(call.attrs.defined() ? call.attrs : op->DefaultAttrs());
    Array<String> subgraphs;
    if (op->name == "If") subgraphs = {"then_branch", "else_branch"};
    if (op->name == "Loop" || op->name == "Scan") subgraphs = {"body"};
    Finish(graph, node, call, subgraphs);
    if (op->name != "Dense" && FirstOpset(kOperatorsSince, op->name) == 0)
      return WriteInDomain(graph, node, "reflir", 1);
    if (node.outputs.empty()) throw TypeError("ONNX needs a call of ", op->name, " to have an output");
    try {
      Lower(graph.sink, std::move(node));
    } catch (const std::out_of_range&) {  // Inference does not check all of a call whose types are unknown.
      throw TypeError("a call of ", op->name, " lacks an input, or has an attribute of the wrong length");
    }
  }

  /// Adds the operands, of which the last are the named subgraphs.
  void Finish(Graph& graph, OnnxNode& node, const ExprNode& expr, const Array<String>& subgraphs) {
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
    for (const Value& output : node.outputs) {
      if (!output.name.empty()) graph.computed.push_back(output);
    }
  }

  void WriteInDomain(Graph& graph, OnnxNode& node, const String& domain, std::int64_t version) {
    node.domain = domain;
    version = version != 0 ? version : (domain.empty() ? model_->opset : 1);
    const std::int64_t written = domain.empty() ? model_->opset : domains_.try_emplace(domain, version).first->second;
    if (written != version) {
      throw ValueError("the opaque operator ", Quoted(node.op_type), " must keep version ", version,
                       " of its domain, and cannot be written at ", written);
    }
    graph.sink.Write(node);
  }

  const Layout* layout_;
  ModelState* model_;
  bool from_onnx_;
  Map<String, String> node_notes_;
  Map<String, String> value_notes_;
  Map<String, Type> declared_types_;
  UniqueNames node_names_;
  Allowance type_bytes_{&Limits::max_expanded_bytes, "the types of the model's values are too large to write"};
  /// One for a tensor, and the fields of a tuple.
  std::unordered_map<const ExprNode*, std::vector<Value>> values_;
  std::unordered_map<const ExprNode*, Message> subgraphs_;
  std::map<String, std::int64_t> domains_;
};

}  // namespace reflir::detail::onnx_export
