// Defines what <reflir/ir/results.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/ir/results.hpp>
#include <unordered_map>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API String OwnName(const Expr& value) {
  if (const VarNode* var = value.as<VarNode>()) return var->name;
  if (const ConstantNode* constant = value.as<ConstantNode>()) return constant->name;
  const TupleGetItemNode* item = value.as<TupleGetItemNode>();
  const CallNode* call = (item != nullptr ? item->tuple : value).as<CallNode>();
  if (call == nullptr || (item != nullptr) != (call->num_outputs != 1)) return {};
  const std::int32_t index = item != nullptr ? item->index : 0;
  return index >= 0 && index < call->num_outputs ? call->output_name(index) : String();
}

}  // namespace detail

REFLIR_TENSOR_API std::vector<NamedResult> NamedResults(const Function& function) {
  const auto names = function->attrs.Get("output_names").value_or(Array<String>()).cast<Array<String>>();
  Expr last = function->body;
  while (const LetNode* let = last.as<LetNode>()) last = Expr(let->body);
  const TupleNode* tuple = last.as<TupleNode>();
  const CallNode* call = last.as<CallNode>();
  const TupleTypeNode* type = last->checked_type_.as<TupleTypeNode>();
  // Of these sources for the number of results, a later one is more reliable and overrides an earlier one.
  std::size_t count = std::max<std::size_t>(names.size(), 1);
  if (call != nullptr && call->num_outputs != 1) count = call->num_outputs;
  if (type != nullptr) count = type->fields.size();
  if (tuple != nullptr) count = tuple->fields.size();
  if (tuple == nullptr) detail::CheckLimit(&Limits::max_outputs, count, "a call has too many outputs");

  std::vector<NamedResult> results;
  std::unordered_map<String, Expr> taken;
  for (std::int32_t i = 0; std::cmp_less(i, count); ++i) {
    const bool whole = count == 1 && tuple == nullptr && type == nullptr;
    const Expr field = whole ? last : (tuple != nullptr ? tuple->fields[i] : MakeTupleGetItem(last, i));
    String name = std::cmp_less(i, names.size()) ? names[i] : detail::OwnName(field);
    if (std::cmp_greater_equal(i, names.size())) {
      for (std::size_t n = i; name.empty() || !taken.try_emplace(name, field).first->second.same_as(field); ++n) {
        name = StrCat("output", n);
      }
    }
    // A field may use the variables of the lets around it, so it is then read from the whole body.
    const bool in_let = !last.same_as(function->body);
    results.push_back({name, in_let ? (whole ? function->body : MakeTupleGetItem(function->body, i)) : field});
  }
  return results;
}

}  // namespace reflir
