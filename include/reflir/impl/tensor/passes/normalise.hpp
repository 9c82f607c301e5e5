// Normalising a function around each pass: its list of unused values, unique names, and the names of its results.
//
// module_runner.hpp says when each step runs.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/tensor/ir/type_of.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/results.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/transform/scopes.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Returns the names that an expression stores, one for each output. An unnamed output has an empty name.
inline std::vector<String> NamesOf(const ExprNode* value) {
  if (!value->IsInstance<CallNode>()) {
    return value->IsInstance<TupleGetItemNode>() ? std::vector<String>() : std::vector{OwnName(GetRef(value))};
  }
  const auto* call = static_cast<const CallNode*>(value);
  std::vector<String> names{call->name};
  names.insert(names.end(), call->other_names.begin(), call->other_names.end());
  names.resize(std::min<std::size_t>(names.size(), call->num_outputs));
  return names;
}

/// Whether the function has no nested function, let or GlobalVar. A null in `unused` also gives false, so that the
/// general path reports it.
inline bool IsFlat(const FunctionNode& function) {
  if (!std::ranges::all_of(function.unused.items(), &Any::defined)) return false;
  return !HasOperand(function, [&](const ExprNode* expr) {
    return expr->IsInstance<GlobalVarNode>() || expr->IsInstance<LetNode>() ||
           (expr != &function && expr->IsInstance<FunctionNode>());
  });
}

/// New fields for some expressions of a function.
using FieldEdits = std::unordered_map<const Object*, std::vector<NamedValue>>;

/// Applies the edits. A new `unused` lists expressions of the old function, which are mapped to their rebuilt forms.
inline Function WithEdits(const Function& function, const FieldEdits& edits) {
  if (edits.empty()) return function;
  PointerMap<ObjectRef> rebuilt;
  return RewriteExprs(function, [&](const Expr& original, Expr expr) {
    if (const auto found = edits.find(original.get()); found != edits.end()) {
      std::vector<NamedValue> fields = found->second;
      if (fields[0].name == "unused") {
        Array<Expr> unused;
        for (const Expr& value : fields[0].value.cast<Array<Expr>>()) {
          const ObjectRef* now = rebuilt.Find(value.get());
          unused.push_back(now != nullptr ? Downcast<Expr>(*now) : value);
        }
        fields[0].value = unused;
      }
      expr = WithAttrs(expr, fields);
    }
    if (!expr.same_as(original)) rebuilt[original.get()] = expr;
    return expr;
  });
}

/// Returns the distinct values of `owner` among `roots`. A tuple or a tuple item is replaced by its operands, and
/// variables are left out.
inline Array<Expr> OwnValues(std::vector<const ExprNode*> roots, const FunctionNode* owner,
                             const FunctionScopes& scopes) {
  Array<Expr> values;
  PointerMap<bool> met;
  for (std::size_t i = 0; i < roots.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    const ExprNode* value = roots[i];
    if (scopes.OwnerOf(value) != owner || value->IsInstance<VarNode>() || std::exchange(met[value], true)) continue;
    if (value->IsInstance<TupleNode>() || value->IsInstance<TupleGetItemNode>()) {
      ForEachOperand(*value, [&](const ExprNode* operand) { roots.push_back(operand); });
    } else {
      values.push_back(GetRef(value));
    }
  }
  return values;
}

inline std::vector<const ExprNode*> UnusedOf(const FunctionNode* function) {
  std::vector<const ExprNode*> unused;
  for (const Expr& value : function->unused) unused.push_back(&*value);
  return unused;
}

/// Lists in `unused` every value that nested functions capture. Such a value would otherwise move into them when its
/// last other user is removed, and run in each iteration of a loop. In a function with a let, the value may depend on
/// the variable, so nothing is listed.
inline Function WithCapturesListed(const Function& function) {
  const FunctionScopes scopes(function);
  FieldEdits edits;
  for (const FunctionScopes::Scope& scope : scopes.all()) {
    if (scope.captured.empty() || scope.has_let) continue;
    std::vector<const ExprNode*> roots = UnusedOf(scope.function);
    roots.insert(roots.end(), scope.captured.begin(), scope.captured.end());
    const Array<Expr> unused = OwnValues(std::move(roots), scope.function, scopes);
    if (unused != scope.function->unused) edits[scope.function] = {{"unused", unused}};
  }
  return WithEdits(function, edits);
}

/// Removes from each `unused` the values that its function reaches anyway.
inline void TrimUnused(const FunctionScopes& scopes, FieldEdits& edits) {
  for (const FunctionScopes::Scope& scope : scopes.all()) {
    if (scope.function->unused.empty()) continue;
    const Array<Expr> listed = OwnValues(UnusedOf(scope.function), scope.function, scopes);
    PointerMap<bool> reached;
    std::vector<const ExprNode*> pending;
    const auto reach = [&](const ExprNode* value) {
      if (scopes.OwnerOf(value) == scope.function && !std::exchange(reached[value], true)) pending.push_back(value);
    };
    reach(scope.function->body.get());
    for (const Expr& value : listed) pending.push_back(value.get());
    while (!pending.empty()) {
      const ExprNode* value = pending.back();
      pending.pop_back();
      if (!value->IsInstance<FunctionNode>()) ForEachOperand(*value, reach);
    }
    Array<Expr> unused;
    for (const Expr& value : listed) {
      if (reached.Find(value.get()) == nullptr) unused.push_back(value);
    }
    if (unused != scope.function->unused) edits[scope.function] = {{"unused", unused}};
  }
}

/// Makes names unique by adding suffixes. Among values that share a name, a variable keeps it, or else the value
/// nearest to the results.
inline void SeparateNames(const FunctionScopes& scopes, FieldEdits& edits) {
  LeanVector<String> taken;
  IdTable<> ids;
  ids.Reset(std::bit_ceil(2 * scopes.all()[0].values.size() + 16));
  const auto take = [&](const String& name) {
    const std::uint64_t hash = std::hash<String>()(name);
    if (ids.Find(hash, [&](std::uint32_t id) { return taken[id] == name; }) != nullptr) return false;
    ids.MakeRoom();
    ids.Add(hash, static_cast<std::uint32_t>(taken.size()));
    taken.push_back(name);
    return true;
  };
  std::vector<std::pair<const ExprNode*, std::size_t>> clashes;
  for (const bool variables : {true, false}) {
    for (const FunctionScopes::Scope& scope : scopes.all()) {
      for (const ExprNode* value : scope.values) {
        if (value->IsInstance<VarNode>() != variables) continue;
        const std::vector<String> names = NamesOf(value);
        for (std::size_t i = 0; i < names.size(); ++i) {
          if (!names[i].empty() && !take(names[i]) && !variables) clashes.emplace_back(value, i);
        }
      }
    }
  }
  if (clashes.empty()) return;
  for (const NamedResult& result : NamedResults(GetRef(scopes.all()[0].function))) take(result.name);
  std::unordered_map<String, std::size_t> suffixes;
  std::unordered_map<const ExprNode*, std::vector<String>> renamed;
  for (const auto& [value, output] : clashes) {
    std::vector<String>& names = renamed[value];
    if (names.empty()) names = NamesOf(value);
    const String base = names[output];
    while (!take(names[output])) names[output] = StrCat(base, '_', ++suffixes[base]);
  }
  for (const auto& [value, names] : renamed) {
    edits[value] = {{"name", names[0]}};
    if (names.size() > 1) edits[value].push_back({"other_names", Array<String>(names.begin() + 1, names.end())});
  }
}

/// Returns the function with minimal `unused` lists and unique names.
inline Function NormalisedFunction(const Function& function) {
  const FunctionScopes scopes(function);
  FieldEdits edits;
  TrimUnused(scopes, edits);
  SeparateNames(scopes, edits);
  return WithEdits(function, edits);
}

inline Array<String> ResultNames(const Function& function) {
  Array<String> names;
  for (const NamedResult& result : NamedResults(function)) names.push_back(result.name);
  return names;
}

/// Returns `now` with the result names of `old`. Throws if the names of the inputs, or the types, have changed.
inline Function WithInterfaceOf(const Function& old, const Function& now) {
  InferType(now);
  const auto inputs = [](const Function& function) {
    return StrJoin(function->params, [](const Var& param) { return Quoted(param->name); });
  };
  if (old->params != now->params && inputs(old) != inputs(now)) {
    throw ValueError("it changed the inputs from (", inputs(old), ") to (", inputs(now), ")");
  }
  Map<ObjectRef, ObjectRef> sizes;
  if (!Fits(now->checked_type(), old->checked_type(), sizes)) {
    const bool results = !Fits(now->ret_type, old->ret_type, sizes);
    throw TypeError("it changed the type of the ", results ? "results" : "graph", " from ",
                    Repr(results ? Type(old->ret_type) : old->checked_type()), " to ",
                    Repr(results ? Type(now->ret_type) : now->checked_type()));
  }
  const Array<String> names = ResultNames(old);
  if (names == ResultNames(now)) return now;
  Map<String, Any> attrs = now->attrs;
  attrs.Set("output_names", names);
  return WithAttrs(now, {{"attrs", attrs}});
}

/// The same for the "main" of a module. The result is typed.
inline Module WithInterfaceOf(const Module& before, const Module& after) {
  Module typed = InferType(after);
  if (!before->functions.contains("main")) return typed;
  const Function main = WithInterfaceOf(before->Lookup("main"), typed->Lookup("main"));
  return main.same_as(typed->Lookup("main")) ? typed : InferType(WithFunction(typed, "main", main));
}

}  // namespace reflir::detail
