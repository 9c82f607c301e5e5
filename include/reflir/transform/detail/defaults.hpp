// Inputs with a default value are constants to a pass. Once it has relied on one, no caller may replace it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/algo/hash.hpp>
#include <reflir/ir/detail/model_attrs.hpp>
#include <reflir/ir/results.hpp>
#include <reflir/ir/warnings.hpp>
#include <reflir/transform/detail/upkeep.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace reflir::detail {

/// What a function does with its values, in terms that outlast a rewrite: their names.
struct Usage {
  /// For each constant, a sum over its data and its readers.
  std::unordered_map<String, std::uint64_t> readers;
  std::unordered_map<String, Call> calls;

  explicit Usage(const Function& main) {
    const FunctionScopes scopes(main);
    for (const FunctionScopes::Scope& scope : scopes.all()) {
      for (const ExprNode* value : scope.values) Add(GetRef(value));
      for (const NamedResult& result : NamedResults(GetRef(scope.function))) Read(result.value, 1);
    }
  }

  static std::uint64_t KindOf(const CallNode& call) {
    return HashMix(StructuralHash(call.op), StructuralHash(call.attrs));
  }

 private:
  void Add(const Expr& value) {
    if (const ConstantNode* constant = value.as<ConstantNode>()) Read(value, HashAddress(constant->data.get()));
    const CallNode* call = value.as<CallNode>();
    if (call == nullptr) return;
    const std::vector<String> names = NamesOf(call);
    const auto name = std::ranges::find_if(names, [](const String& one) { return !one.empty(); });
    if (name != names.end()) calls.emplace(*name, GetRef(call));
    for (std::size_t i = 0; i < call->args.size(); ++i) {
      if (call->args.items()[i].as<ConstantNode>() != nullptr) Read(call->args[i], HashMix(KindOf(*call), i));
    }
  }

  void Read(const Expr& value, std::uint64_t how) {
    if (const ConstantNode* constant = value.as<ConstantNode>()) readers[constant->name] += how;
  }
};

/// Whether inference knows as much of one value as of the other.
inline bool KnowsAlike(const Expr& a, const Expr& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  const auto known = [](const Expr& value) {
    const TensorTypeNode* type = value->checked_type_.as<TensorTypeNode>();
    const bool has_some = type != nullptr && type->elements_.defined() && OwnsElements(*value);
    return has_some ? std::ranges::count_if(type->elements_->elements, &Element::known) : 0;
  };
  return StructuralEqual(a->checked_type(), b->checked_type()) && known(a) == known(b);
}

inline bool IsSameCall(const CallNode& a, const CallNode& b) {
  const auto same_name = [](const Expr& x, const Expr& y) { return OwnName(x) == OwnName(y); };
  return Usage::KindOf(a) == Usage::KindOf(b) && std::ranges::equal(a.args, b.args, same_name);
}

/// The defaults that shape the types of `main`, if a call has changed whose types they shape.
inline std::unordered_set<String> DefaultsBehindTypes(const Function& main, const Map<String, Type>& declared,
                                                      const Usage& before, const Usage& after) {
  const Usage open(WithDefaultsAsInputs(main, FindConstants(main, declared), declared));
  std::unordered_set<String> shaping;
  bool changed = false;
  for (const auto& [name, call] : before.calls) {
    const Call& other = open.calls.at(name);
    const bool is_shaped = !KnowsAlike(call, other);
    if (!is_shaped && std::ranges::equal(call->args, other->args, &KnowsAlike)) continue;
    const auto now = after.calls.find(name);
    changed = changed || now == after.calls.end() || !IsSameCall(*call, *now->second);
    for (std::size_t i = 0; i < call->args.size(); ++i) {
      const ConstantNode* constant = call->args.items()[i].as<ConstantNode>();
      if (constant != nullptr && (is_shaped || !KnowsAlike(call->args[i], other->args[i])))
        shaping.insert(constant->name);
    }
  }
  return changed ? shaping : std::unordered_set<String>();
}

/// The defaults that `after`, which a pass made of `before`, may have built in. Both are typed.
inline std::vector<std::string> FoldedDefaults(const Module& before, const Module& after) {
  const auto declared = AttrOr<Map<String, Type>>(before->attrs, kInputDefaults);
  std::vector<std::string> folded;
  if (declared.empty() || !before->functions.contains("main")) return folded;
  const Usage old(before->Lookup("main"));
  const Usage now(after->Lookup("main"));
  const std::unordered_set<String> shaping = DefaultsBehindTypes(before->Lookup("main"), declared, old, now);
  for (const auto& [name, type] : declared) {
    if (!old.readers.contains(name)) continue;
    const auto readers = now.readers.find(name);
    if (readers == now.readers.end() || readers->second != old.readers.at(name) || shaping.contains(name)) {
      folded.push_back(name.str());
    }
  }
  return folded;
}

inline Module WithoutDefaults(const Module& module, const std::vector<std::string>& names) {
  if (names.empty()) return module;
  const std::unordered_set<std::string_view> gone(names.begin(), names.end());
  Map<String, Type> kept;
  for (const auto& [name, type] : AttrOr<Map<String, Type>>(module->attrs, kInputDefaults)) {
    if (!gone.contains(name)) kept.Set(name, type);
  }
  ModuleNode result = *module;
  result.attrs.Set(kInputDefaults, kept);
  return Make(std::move(result));
}

inline void WarnOfFoldedDefaults(std::string_view pass, const std::vector<std::string>& names) {
  if (names.empty()) return;
  constexpr std::size_t kListed = 5;
  const std::size_t listed = std::min(names.size(), kListed);
  Warn("the pass ", Quoted(pass), " folded inputs that have a default value, which a caller can no longer feed: ",
       StrJoin(std::span(names).first(listed), [](const std::string& name) { return Quoted(name); }),
       names.size() > listed ? StrCat(" and ", names.size() - listed, " more") : "");
}

}  // namespace reflir::detail
