// Between Bril's lists of labels and instructions, and blocks.
#pragma once

#include <reflir/reflir.hpp>
#include <unordered_map>

#include "ssa.hpp"

namespace bril {

using Names = std::unordered_map<std::string, Ref<ssa::Name>>;

inline Ref<ssa::Name> Named(Names& known, const std::string& name) {
  return known[name] ? known[name] : known[name] = Make<ssa::Name>(name);
}

/// Null for a function that uses the extensions for SSA or speculation, or has a variable without just one type.
inline Ref<ssa::Function> IntoBlocks(const Function& function, Names& functions) {
  std::unordered_map<std::string, Ref<ssa::Register>> registers;
  bool is_plain = true;
  const auto define = [&](const std::string& name, const Ref<Type>& type) {
    if (!registers[name]) registers[name] = Make<ssa::Register>(name, type);
    is_plain = is_plain && type && StructuralEqual(registers[name]->type, type);
    return registers[name];
  };
  ssa::Block block{Make<ssa::Name>("entry")};
  for (const Ref<Parameter>& one : function.parameters) block.parameters.push_back(define(one->name, one->type));
  for (const Ref<Item>& item : function.body) {
    if (const auto* definition = item.as<Definition>()) define(definition->result, definition->type);
  }
  ssa::Function result{Named(functions, function.name), {}};
  const auto start = [&](const Ref<ssa::Name>& label, const Ref<ssa::Instruction>& terminator) {
    block.body.push_back(terminator);
    result.blocks.push_back(Make(std::exchange(block, {label})));
  };
  Names labels;
  const Ref<ssa::Name> end = Make<ssa::Name>("end");  // Falling off it costs nothing, unlike a `ret`.
  const auto add = [&](const auto& own, const Ref<ssa::Register>& to) {
    ssa::Apply apply{own.op};
    std::vector<ssa::Edge> edges;
    for (const Ref<Operand>& operand : own.operands) {
      if (operand.as<Target>()) edges.push_back({Named(labels, operand->name)});
      if (operand.as<Callee>()) apply.callee = Named(functions, operand->name);
      if (operand.as<Variable>()) is_plain = apply.args.emplace_back(registers[operand->name]) && is_plain;
    }
    is_plain = is_plain && own.op < Op::kPhi && edges.size() == (own.op == Op::kBr ? 2U : own.op == Op::kJmp);
    is_plain = is_plain && (edges.empty() || apply.args.size() + 1 == edges.size());
    const auto made = Make<ssa::Instruction>(to, Make(apply), edges, own.span);
    if (own.op == Op::kRet && apply.args.empty()) return start(Make<ssa::Name>("dead"), ssa::Jump(end));
    if (own.op == Op::kRet || !edges.empty()) return start(Make<ssa::Name>("dead"), made);
    if (own.op != Op::kNop) block.body.push_back(made);
  };
  for (const Ref<Item>& item : function.body) {
    if (const auto* own = item.as<Label>()) start(Named(labels, own->name), ssa::Jump(Named(labels, own->name)));
    if (const auto* own = item.as<Effect>()) add(*own, nullptr);
    if (const auto* own = item.as<Value>()) add(*own, registers[own->result]);
    if (const auto* own = item.as<Const>()) {
      const Int* whole =
          StructuralEqual(own->type, Make(Scalar{Scalar::Kind::kFloat})) ? own->value.as<Int>() : nullptr;
      const Ref<Literal> value = whole ? Make<Float>(static_cast<double>(whole->value)) : own->value;
      block.body.push_back(Define(registers[own->result], Make<ssa::Constant>(value)));
    }
  }
  start(end, ssa::Jump(end));
  start(nullptr, ssa::Define(nullptr, Make<ssa::Apply>(Op::kRet)));
  return is_plain ? Make(std::move(result)) : nullptr;
}

/// Reading a variable that has no value is an error, even to copy it. So it gets any; there is no constant pointer.
inline void DefineAnyhow(const std::string& to, const Ref<Type>& type, std::vector<Ref<Item>>& body) {
  const Ref<Literal> any[] = {Make<Int>(1), Make<Bool>(false), Make<Float>(0.0), Make<Char>("'a'")};
  const Scalar* scalar = type.as<Scalar>();
  if (scalar) {
    body.emplace_back(Make(Definition{to, type}, Const{any[static_cast<int>(scalar->kind)]}));
    return;
  }
  body.emplace_back(Make(Definition{to + "_size", Make(Scalar{Scalar::Kind::kInt})}, Const{any[0]}));
  body.emplace_back(Make(Definition{to, type}, Value{Op::kAlloc, {Make(Operand{to + "_size"}, Variable{})}}));
  body.emplace_back(Make(Effect{Op::kFree, {Make(Operand{to}, Variable{})}}));
}

/// For blocks without parameters, but for the first.
inline Ref<Function> FromBlocks(const ssa::Function& function, const Ref<Type>& result_type) {
  Function out{function.name->name, {}, result_type};
  std::unordered_map<ObjectRef, std::size_t> ids;
  const auto name = [&](const auto& one) { return StrCat(one->name, '.', ids.emplace(one, ids.size()).first->second); };
  for (const auto& one : function.blocks[0]->parameters)
    out.parameters.push_back(Make<Parameter>(name(one), one->type));
  const auto add = [&](const ssa::Instruction& own, const Ref<ssa::Name>& next) {
    const Definition to = own.result ? Definition{name(own.result), own.result->type} : Definition();
    const ssa::Apply* apply = own.value.as<ssa::Apply>();
    if (!apply) {
      out.body.emplace_back(Make(to, Const{own.value.as<ssa::Constant>()->value}));
      return;
    }
    if (apply->op == Op::kUndef) return DefineAnyhow(to.result, to.type, out.body);
    if (apply->op == Op::kJmp ? own.edges[0].to == next : apply->op == Op::kRet && apply->args.empty() && !next) return;
    std::vector<Ref<Operand>> all;
    if (apply->callee) all.emplace_back(Make(Operand{apply->callee->name}, Callee{}));
    for (const auto& arg : apply->args) all.emplace_back(Make(Operand{name(Downcast<ssa::Register>(arg))}, Variable{}));
    for (const ssa::Edge& edge : own.edges) all.emplace_back(Make(Operand{name(edge.to)}, Target{}));
    out.body.push_back(own.result ? Ref<Item>(Make(to, Value{apply->op, all})) : Make(Effect{apply->op, all}));
  };
  for (const Ref<ssa::Block>& block : function.blocks) {
    if (block != function.blocks[0]) out.body.emplace_back(Make<Label>(name(block->label)));
    for (const auto& one : block->body) add(*one, block != function.blocks.back() ? (&block)[1]->label : nullptr);
  }
  return Make(std::move(out));
}

}  // namespace bril
