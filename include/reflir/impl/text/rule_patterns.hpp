// Turning the parser's terms for the two sides of a rule into patterns. rule_reader.hpp is the main file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/builder.hpp>
#include <reflir/rewrite/rule.hpp>
#include <string>
#include <utility>

namespace reflir::detail::text {

/// Converts one rule. A hole such as `?e` becomes a capture. A variable that the left side defines also becomes a
/// capture, under its name. A variable that only the right side defines is a fresh one each time that the rule fires.
///
/// In `let t = ?e in t => let u = ?e in u`, the left side captures `t` and `e`, and `u` is fresh.
REFLIR_LAZY
class RulePatterns {
 public:
  RulePatterns(ParseJob& job, Builder& builder, std::string name)
      : job_(&job), builder_(&builder), name_(std::move(name)) {}

  Rule Run(const TypeInfo& type, const Term& left, const Term& right) {
    const Search matched = MatchAll({MatchType(type), Side(left)});
    is_right_ = true;
    const Search built = Side(right);
    return job_->lexer.At(
        right.at, [&] { return MakeRule(name_, pattern::Pattern<Any>(matched), pattern::Pattern<Any>(built)); });
  }

 private:
  static constexpr int kDeepest = 200;

  template <class... Pieces>
  [[noreturn]] void Fail(const Term& term, const Pieces&... pieces) const {
    job_->lexer.Fail(term.at, "the rule ", Quoted(name_), ": ", pieces...);
  }

  Search Side(const Term& root) {
    defined_ = {};
    terms_ = 0;
    FindDefinitions(root, false, 0);
    return Convert(root);
  }

  /// Adds the variables that a side defines to defined_. It also bounds the side's depth and size, which labels could
  /// make exponential.
  void FindDefinitions(const Term& term, bool defines, int depth) {
    constexpr std::size_t kMostTerms = 100'000;
    if (depth > kDeepest) Fail(term, "a rule may nest at most ", kDeepest, " deep");
    if (++terms_ > kMostTerms) Fail(term, "a rule may have at most ", kMostTerms, " parts");
    if (term.kind == Term::kEntry) return FindDefinitions(job_->terms.entries[term.first].term, defines, depth + 1);
    if (term.kind == Term::kName && defines && Exchange(defined_[term.first], true)) {
      Fail(term, "it defines ", Quoted(job_->symbols.TextOf(term.first)), " twice; give one another name");
    }
    if (term.kind == Term::kName && term.count != 0) FindDefinitions(job_->terms.all[term.count - 1], false, depth + 1);
    const TypeText* type = term.kind == Term::kNode ? &job_->grammar[term.detail] : nullptr;
    for (std::size_t i = 0; term.has_children() && i < term.count; ++i) {
      const bool here = type != nullptr && i < type->fields.size() && type->fields[i]->options.definition;
      FindDefinitions(job_->terms.all[term.first + i], defines || here, depth + 1);
    }
  }

  Search Convert(const Term& term) {
    switch (term.kind) {
      case Term::kHole: return Hole(term, false);
      case Term::kName: return Variable(term);
      case Term::kEntry: return Convert(job_->terms.entries[term.first].term);
      case Term::kCase: {
        const Search value = Convert(job_->terms.all[term.first]);
        const auto index = static_cast<std::int32_t>(term.detail);
        return index < 0 ? value : NewPattern({.kind = PatternNode::kCase, .parts = {value}, .literal = index});
      }
      case Term::kList: {
        if (term.count == 1 && IsWholeList(job_->terms.all[term.first])) return Hole(job_->terms.all[term.first], true);
        LeanVector<Search> items;
        for (std::size_t i = 0; i < term.count; ++i) items.push_back(Convert(job_->terms.all[term.first + i]));
        return MatchItems(std::move(items));
      }
      case Term::kNode:
        if (job_->grammar[term.detail].info->kind != NodeKind::kSingleton) return Node(term);
        [[fallthrough]];
      default:
        if (term.is_open) Fail(term, "a capture or a variable can stand only in a node or a list");
        return MatchLiteral(builder_->Build(term));
    }
  }

  static bool IsWholeList(const Term& term) { return term.kind == Term::kHole && term.detail != 0; }

  /// Returns the capture for `?x`, which is the same pattern wherever the rule has that name.
  Search Hole(const Term& hole, bool is_whole_list) {
    const std::string name(job_->terms.TextOf(hole));
    if (IsWholeList(hole) && !is_whole_list)
      Fail(hole, '?', name, "... stands for a whole list, so it must be alone in one");
    Search& capture = holes_[name];
    if (capture == nullptr && is_right_)
      Fail(hole, "its right side has ?", name, ", which its left side does not bind");
    if (capture == nullptr) capture = MatchCapture(name, true, MatchAll({}));
    return capture;
  }

  /// Returns the pattern for a node of exactly this type. A subtype is written in another form, and so does not match.
  /// On a left side, a field that the text leaves out must have its default, or the rule would lose its value. A field
  /// that is ignored or carries over may hold anything.
  Search Node(const Term& node) {
    const TypeText& type = job_->grammar[node.detail];
    LeanVector<Search> all{NewPattern({.kind = PatternNode::kType, .type = type.info, .is_exact = true})};
    for (std::size_t i = 0; i < Min<std::size_t>(node.count, type.fields.size()); ++i) {
      const FieldInfo& field = *type.fields[i];
      const Term child = job_->terms.all[node.first + i];
      Search part;
      if (child.kind != Term::kAbsent) {
        const bool is_name = type.is_variable && i == type.name;
        part = is_name && !is_right_ ? nullptr : Convert(child);
      } else if (field.options.carry_over || field.options.ignored) {
        continue;
      } else if (type.table->IsRequired(field)) {
        if (type.Needs(i)) Fail(node, type.info->key, " is missing the field ", Quoted(field.name));
        part = MatchItems({});
      } else if (!is_right_) {
        part = MatchLiteral(type.table->DefaultOf(field));
      }
      if (part == nullptr) continue;
      job_->lexer.At(child.at, [&] { CheckCanMatchField(*type.info, field, *part); });
      all.push_back(MatchField(*type.info, field, part));
    }
    return MatchAll(all);
  }

  Search Variable(const Term& name) {
    const std::string text(job_->symbols.TextOf(name.first));
    if (const Search* known = variables_.Find(name.first)) return *known;
    if (defined_.Find(name.first) == nullptr) {
      const Map<String, ObjectRef>& given = job_->options.variables;
      if (!given.contains(text))
        Fail(name, "nothing defines the variable ", Quoted(text), "; for a capture, write ?", text);
      return MatchLiteral(given.at(text));
    }
    if (name.count != 0 && Exchange(begun_[name.first], true)) Fail(name, "this is defined in terms of itself");
    const TypeText& type = job_->grammar[name.detail];
    const Search node = is_right_ || name.count != 0 ? Node(job_->NodeOf(name, name.first)) : MatchType(*type.info);
    return variables_[name.first] =
               is_right_ ? NewPattern({.kind = PatternNode::kFresh, .parts = {node}}) : MatchCapture(text, false, node);
  }

  ParseJob* job_;
  Builder* builder_;
  std::string name_;
  bool is_right_ = false;
  std::size_t terms_ = 0;  ///< The size so far of the current side.
  LeanMap<std::string, Search> holes_;
  /// The pattern for each variable so far. The keys of these three maps are symbols.
  LeanMap<std::uint32_t, Search> variables_;
  LeanMap<std::uint32_t, bool> defined_;  ///< The variables that the current side defines.
  LeanMap<std::uint32_t, bool> begun_;    ///< The variables whose fields have been entered, to detect a cycle.
};

}  // namespace reflir::detail::text
