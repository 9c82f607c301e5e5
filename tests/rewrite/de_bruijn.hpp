// What the language of support/scoped.hpp means, by plain recursion and without reflir's scopes.
#pragma once

#include <algorithm>
#include <map>
#include <reflir/algo/match.hpp>
#include <set>
#include <string>
#include <vector>

#include "support/scoped.hpp"

namespace scoped {

/// Writes a term with `#n` for a variable that was bound n bindings ago. Equal terms, and only those, get one text.
class DeBruijn {
 public:
  /// The text for a free variable, where that is not its name.
  std::map<std::string, std::string> replacements;
  std::set<std::string> free;

  std::string operator()(const T& term) { return List({term}); }

 private:
  std::string Name(const V& var) {
    const auto found = std::find(bound_.rbegin(), bound_.rend(), var);
    if (found != bound_.rend()) return reflir::StrCat('#', found - bound_.rbegin(), ' ');
    free.insert(var->name);
    return replacements.contains(var->name) ? replacements[var->name] : "(" + var->name + ")";
  }

  /// A second definition in one scope is a use of the first.
  std::string Define(const V& var, std::size_t scope) {
    if (std::find(bound_.begin() + scope, bound_.end(), var) != bound_.end()) return Name(var);
    bound_.push_back(var);
    return "new ";
  }

  std::string Under(const std::vector<V>& vars, const T& term) {
    bound_.insert(bound_.end(), vars.begin(), vars.end());
    std::string text = List({term});
    bound_.resize(bound_.size() - vars.size());
    return text;
  }

  std::string List(const Terms& items, const T& result = nullptr) {
    const std::size_t scope = bound_.size();
    std::string text;
    for (const T& item : items) text += Hoist(item, false, scope);
    for (const T& item : items) text += Text(item, false);
    if (result.defined()) text += "=>" + List({result});
    bound_.resize(scope);
    return text;
  }

  std::string Hoist(const T& term, bool all, std::size_t scope) {
    std::string text;
    reflir::Match(
        term, [&](const Fun& fun) { text = Define(fun.var, scope); },
        [&](const Decl& decl) { text = all ? Define(decl.var, scope) : ""; },
        [&](const Rec& rec) { text = all ? Define(rec.var, scope) : ""; },
        [&](const Seq& seq) {
          for (const T& item : {seq.first, seq.second}) text += Hoist(item, all, scope);
        },
        [&](const Group& group) {
          for (const T& item : group.items) text += Hoist(item, true, scope);
        },
        [](const Term& /*other*/) {});
    return text;
  }

  std::string Text(const T& term, bool hoisted) {
    if (term->IsInstance<Var>()) return Name(reflir::Downcast<Var>(term));
    std::string text = reflir::StrCat(term->GetTypeKey(), '(');
    const auto add = [&](const std::string& part) { text += part + ','; };
    reflir::Match(
        term, [&](const Int& number) { add(std::to_string(number.value)); },
        [&](const Add& sum) {
          add(List({sum.a}));
          add(List({sum.b}));
        },
        [&](const Lambda& lambda) {
          const std::size_t scope = bound_.size();
          for (const V& param : lambda.params) add(Define(param, scope));
          add(List({lambda.body}));
          bound_.resize(scope);
        },
        [&](const Let& let) {
          add(List({let.value}));
          add(Under({let.var}, let.body));
        },
        [&](const Overlap& o) {
          add(Under({o.x}, o.left));
          add(Under({o.x, o.y}, o.both));
          add(Under({o.y}, o.right));
        },
        [&](const Switch& choice) {
          for (const Arm& arm : choice.arms) add(Under({arm.var}, arm.body));
        },
        [&](const Decl& decl) {
          add(List({decl.value}));
          if (!hoisted) bound_.push_back(decl.var);
        },
        [&](const Rec& rec) {
          if (!hoisted) bound_.push_back(rec.var);
          add(Under({rec.param}, rec.body));
        },
        [&](const Fun& fun) { add(Under({fun.param}, fun.body)); }, [&](const Block& block) { add(List(block.body)); },
        [&](const Branches& both) {
          for (const auto& items : {both.then, both.otherwise}) add(List({items.begin(), items.end()}));
        },
        [&](const Do& steps) {
          add(List({steps.steps.begin(), steps.steps.end()}, steps.result));
        },
        [&](const Seq& seq) {
          add(Text(seq.first, hoisted));
          add(Text(seq.second, hoisted));
        },
        [&](const Group& group) {
          for (const T& item : group.items) add(Text(item, true));
        });
    return text + ')';
  }

  std::vector<V> bound_;
};

}  // namespace scoped
