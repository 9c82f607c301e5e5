// Defines what <reflir/rewrite/language.hpp> declares.
#pragma once

#include <reflir/algo/walk.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/scope_notes.hpp>
#include <reflir/impl/rules/type_names.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/rewrite/language.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// The walk behind Language::Diagnose. What the language says about each type is worked out once, and cached.
REFLIR_LAZY
class LanguageCheck {
 public:
  explicit LanguageCheck(const Language& language) : language_(language) {}

  std::vector<Diagnostic> Run(const ObjectRef& root) {
    // A misspelt field name throws even if the graph has no node of that type.
    for (const Language::Change& change : language_.changes()) {
      for (std::string_view rest = change.fields; !rest.empty();) {
        static_cast<void>(FieldsOf(*change.owner).Get(TakeName(rest)));
      }
    }
    Walk(
        root, [&](const ObjectRef& node) { Check(path_.push_back(node.get())); },
        [&](const ObjectRef& /*node*/) { path_.pop_back(); });
    return diagnostics_.Take();
  }

 private:
  /// A field, and the last call of Only that restricts it.
  struct Narrowed {
    const FieldInfo* field;
    const Language::Change* change;
  };
  struct Rules {
    bool is_allowed = false;
    LeanVector<Narrowed> narrowed;
  };

  const Rules& RulesOf(const TypeInfo& type) {
    if (const Rules* known = rules_.Find(&type)) return *known;
    Rules& rules = rules_[&type];
    rules.is_allowed = language_.Allows(type);
    for (const Language::Change& change : language_.changes()) {
      for (std::string_view rest = change.fields; !rest.empty() && type.IsSubtypeOf(*change.owner);) {
        const FieldInfo* field = &FieldsOf(type).Get(TakeName(rest));
        rules.narrowed.EraseIf([&](const Narrowed& earlier) { return earlier.field == field; });
        rules.narrowed.push_back({field, &change});
      }
    }
    return rules;
  }

  void Check(const Object* node) {
    const Rules& rules = RulesOf(node->GetTypeInfo());
    if (!rules.is_allowed) Report(node, "the language ", Quoted(language_.name()), " has no ", node->GetTypeKey());
    for (const auto [field, change] : rules.narrowed) {
      for (ForEachEdge(*field->type, field->In(node), children_); !children_.nodes.empty();) {
        const Object* child = children_.nodes.Pop();
        if (!IsNode(child)) {
          children_.AddItemsOf(child);
        } else if (!IsAmong(child->GetTypeInfo(), change->types)) {
          Report(node, "in the language ", Quoted(language_.name()), ", ", node->GetTypeKey(), '.', field->name,
                 " may hold only ", StrJoin(change->types, [](const TypeInfo* one) { return one->key; }),
                 ", but has a ", child->GetTypeKey())
              .At(Share(child));
        }
      }
    }
  }

  /// Reports an error at the nearest span on the path to the node. The span is cached for each node on that path, so
  /// that many errors on a long path take linear time.
  template <class... Pieces>
  Diagnostic& Report(const Object* node, const Pieces&... pieces) {
    std::size_t first = path_.size();
    while (first != 0 && spans_.Find(path_[first - 1]) == nullptr) --first;
    Span span = first != 0 ? spans_[path_[first - 1]] : nullptr;
    for (; first != path_.size(); ++first) {
      if (Span own = SpanOf(Share(path_[first]))) span = std::move(own);
      spans_[path_[first]] = span;
    }
    diagnostics_.Focus(Share(node), std::move(span));
    return diagnostics_.Error(pieces...);
  }

  const Language& language_;
  Diagnostics diagnostics_;
  Lazily<PointerMap<Rules>, Late> rules_;
  Lazily<PointerMap<Span>, Late> spans_;
  Stack<const Object*> path_;
  ChildList children_;
};

}  // namespace detail

REFLIR_ENGINE Language::Language(const TypeInfo& member)
    : prefix_(detail::PrefixOf(member)), name_(prefix_.empty() ? member.key : prefix_.substr(0, prefix_.size() - 1)) {}

REFLIR_ENGINE Language Language::Named(std::string name) const {
  Language copy = *this;
  copy.name_ = std::move(name);
  return copy;
}

REFLIR_ENGINE Language Language::Changed(Change change) const {
  Language copy = *this;
  copy.changes_.push_back(std::move(change));
  return copy;
}

REFLIR_ENGINE const Language::Change* Language::ChangeOf(const TypeInfo& type) const {
  const Change* last = nullptr;
  for (const Change& change : changes_) {
    if (change.kind != Change::kOnly && detail::IsAmong(type, change.types)) last = &change;
  }
  return last;
}

REFLIR_ENGINE bool Language::Has(const TypeInfo& type) const {
  if (const Change* change = ChangeOf(type)) return change->kind == Change::kWith;
  return type.depth != 0 && type.builtin == detail::Builtin::kNone && detail::PrefixOf(type) == prefix_;
}

REFLIR_ENGINE bool Language::Allows(const TypeInfo& type) const {
  if (Has(type) || ChangeOf(type) != nullptr) return Has(type);
  for (const TypeInfo* above = type.parent; above != nullptr; above = above->parent) {
    if (Has(*above)) return false;
  }
  return true;
}

REFLIR_ENGINE std::vector<Diagnostic> Language::Diagnose(const ObjectRef& root) const {
  return detail::LanguageCheck<Late>(*this).Run(root);
}

}  // namespace reflir
