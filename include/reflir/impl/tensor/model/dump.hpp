// A module as text, with a typed line for each value.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <reflir/impl/structure/value_text.hpp>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/ir/module.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail {

class GraphDumper {
 public:
  /// Prints "main" first, and then the other functions. A function that is an argument of a call gets a label such as
  /// `$1`, and is printed after the function that contains it.
  std::string Run(const Module& module, const GraphIndex& main) {
    Write("main", main, 0);
    WriteInner();
    for (const auto& [name, function] : module->functions) {
      if (name == "main") continue;
      Write(Name(name), scopes_.emplace_back(function), 0);
      WriteInner();
    }
    return std::move(out_);
  }

 private:
  /// The deepest nesting that is printed. Each level is indexed again, so this limit bounds the work.
  static constexpr int kDeepest = 16;

  struct Inner {
    Function function;
    const GraphIndex* outer;
    int depth;
  };

  /// Returns the name, in quotes if it is empty, is `_` or has unusual characters.
  static std::string Name(std::string_view name) {
    const auto is_plain = [](char c) {
      return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
             std::string_view("_./@%-").find(c) != std::string_view::npos;
    };
    return name != "_" && !name.empty() && std::ranges::all_of(name, is_plain) ? std::string(name)
                                                                               : Enquoted(name, '"');
  }

  void WriteInner() {
    for (; written_ < inner_.size(); ++written_) {
      const Inner inner = inner_[written_];
      Write(StrCat('$', written_ + 1), scopes_.emplace_back(inner.function, inner.outer), inner.depth);
    }
  }

  void Write(std::string_view title, const GraphIndex& index, int depth) {
    out_ += StrCat("function ", title, " {\n");
    for (ValueId id = 0; id < index.values().size(); ++id) {
      if (index.OuterScopeOf(index.StepOf(id).expr) != nullptr) continue;
      const String& name = index.values()[id].name;
      const String storage = index.StorageOf(id);
      out_ += StrCat("  ", Name(name), ": ", Repr(index.TypeOfValue(id)), " = ", Definition(index, id, depth),
                     storage.empty() || storage == name ? "" : " in " + Name(storage), '\n');
    }
    const auto result = [&](const auto& entry) {
      const String& own = index.values()[entry.second].name;
      return own == entry.first ? Name(own) : StrCat(Name(own), " as ", Name(entry.first));
    };
    out_ += StrCat("  return", index.results().empty() ? "" : " ", StrJoin(index.results(), result), "\n}\n");
  }

  std::string Definition(const GraphIndex& index, ValueId id, int depth) {
    const GraphIndex::Step& step = index.StepOf(id);
    if (id < index.num_params()) return "Input";
    if (id != step.values.first) {
      return StrCat("output ", id - step.values.first, " of ", Name(index.values()[step.values.first].name));
    }
    if (const auto* constant = ExprAs<ConstantNode>(step.expr)) {
      const std::string summary = Summary(*constant->data);
      const std::size_t elements = summary.find("], [");
      return StrCat("Constant(", elements != std::string::npos ? summary.substr(elements + 3) : "...)");
    }
    std::vector<std::string> parts;
    if (const auto* call = ExprAs<CallNode>(step.expr)) {
      if (!call->op->IsInstance<OpNode>() && !call->op->IsInstance<GlobalVarNode>()) {
        parts.push_back(Operand(index, call->op, depth));
      }
      for (const Expr& arg : call->args) parts.push_back(Operand(index, arg, depth));
    } else if (step.expr->IsInstance<VarNode>()) {
      for (const ValueId input : index.InputsOf(step)) parts.push_back(Name(index.values()[input].name));
    } else {
      ForEachOperand(*step.expr,
                     [&](const ExprNode* operand) { parts.push_back(Operand(index, GetRef(operand), depth)); });
    }
    for (const auto& [name, value] : AttrsOf(step.expr, WhichAttrs::kNotDefault)) {
      if (value.defined()) parts.push_back(StrCat(Name(name), '=', AttrText(value)));
    }
    return StrCat(OpaqueAttrsOf(step.expr) ? "opaque " : "", Name(OperatorOf(step.expr)), '(', StrJoin(parts), ')');
  }

  std::string Operand(const GraphIndex& index, const Expr& operand, int depth) {
    if (!operand.defined()) return "_";
    if (const GlobalVarNode* global = operand.as<GlobalVarNode>()) return Name(global->name);
    if (const auto [first, count] = index.Find(operand.get()); count != 0) {
      return StrCat(count > 1 ? "outputs of " : "", Name(index.values()[first].name));
    }
    if (operand.as<FunctionNode>() == nullptr) return Repr(operand);
    if (depth == kDeepest) return "$...";
    std::size_t& label = labels_[operand.get()];
    if (label == 0) {
      inner_.push_back({Downcast<Function>(operand), &index, depth + 1});
      label = inner_.size();
    }
    return StrCat('$', label);
  }

  std::string out_;
  std::deque<GraphIndex> scopes_;
  std::vector<Inner> inner_;
  std::size_t written_ = 0;
  PointerMap<std::size_t> labels_;
};

}  // namespace reflir::detail
