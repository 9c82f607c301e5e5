// What gets a label, where that is defined, and which variables need another name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/flatten.hpp>
#include <reflir/impl/text/name_walk.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <string>
#include <utility>

namespace reflir::detail::text {

/// The whole text, or the braces of one node.
struct Block {
  std::uint32_t parent = 0;
  std::uint32_t depth = 0;
  LeanVector<std::uint32_t> labels{};  ///< Entries, each before those that it uses.
};

class Naming {
 public:
  Naming(Flattener& flat, Grammar& grammar, const TextOptions& options)
      : flat_(&flat), terms_(&flat.terms), grammar_(&grammar), options_(&options) {}

  LeanVector<Block> Run() {
    if (grammar_->lexicon() != nullptr) PrepareForLexicon();
    ChooseLabels();
    if (flat_->has_sharing && DefinesALabelTwice()) {
      ForgetLabels();
      repeats_names_ = false;
      ChooseLabels();
    }
    for (const auto& [place, name] : new_names_) terms_->all[place] = name;
    return has_labels_ ? PlaceLabels() : LeanVector<Block>(1);
  }

  /// Whether a variable's own fields can be written anywhere, and any number of times.
  static bool IsPlain(const Flattener& flat, std::uint32_t variable) {
    const Term& node = flat.terms.entries[variable].term;
    return !node.is_open && flat.facts[variable].weight < kLarge && !HasLabel(flat.terms, node);
  }

 private:
  /// Such a language has no labels, so what is shared is repeated; and it has no backquotes.
  void PrepareForLexicon() {
    if (flat_->has_sharing) CheckRepeatedSize();
    for (const std::uint32_t id : flat_->variables) {
      const Term& node = terms_->entries[id].term;
      const TypeText& type = (*grammar_)[node.detail];
      if (type.name == kNoField || !type.fields[type.name]->options.ignored || options_->keep_names) continue;
      const std::string name(terms_->TextOf(terms_->all[node.first + type.name]));
      if (IsName(type, name)) continue;
      std::string letters;
      for (const char c : name) letters.append(IsAsciiWordChar(c) && c != '_' ? 1 : 0, c);
      for (const std::string& other : {name + '_', name + '1', letters, 'v' + letters, std::string("v")}) {
        if (!IsName(type, other)) continue;
        terms_->all[node.first + type.name] = terms_->Text(other);
        break;
      }
    }
  }

  [[nodiscard]] bool IsName(const TypeText& type, std::string_view text) const {
    if (grammar_->lexicon() == nullptr) return true;
    const TypeInfo& root = flat_->facts.back().object->GetTypeInfo();
    const TokenId id = grammar_->LanguageFor(root, grammar_->no_language()).vocabulary.Classify(text);
    const bool may_be_keyword = !flat_->avoids_keywords || type.sigil_size != 0;
    return id == type.name_token || (may_be_keyword && grammar_->literals().PlainOf(id) == type.name_token);
  }

  void CheckRepeatedSize() {
    const std::uint64_t most = (std::uint64_t{1} << 20) + 64 * std::uint64_t{terms_->all.size()};
    const LeanVector<std::uint64_t> sizes(flat_->facts.size(), 1);
    for (std::size_t id = 0; id < sizes.size(); ++id) {
      ForEachReference(terms_->entries[id].term, [&](std::uint32_t child) { sizes[id] += sizes[child]; });
      if (sizes[id] <= most) continue;
      throw Unspellable(flat_->facts[id].object->GetTypeKey(),
                        StrCat("with all that it shares repeated, it has over ", most, " nodes"));
    }
  }

  void ChooseLabels() {
    if (flat_->may_have_labels || !repeats_names_) LabelShared();
    const auto has_fields = [&](std::uint32_t id) { return flat_->facts[id].has_fields; };
    const Stack<std::uint32_t>& variables = flat_->variables;
    // What a root hands up is known outside it, so equality goes by its identity.
    const bool keeps_identity =
        options_->keep_sharing || (!variables.empty() && HasOuterDefinitions(flat_->facts.back().object));
    if (has_labels_ || keeps_identity || AnyOf(variables, has_fields)) {
      LabelVariables(keeps_identity);
    }
    SeparateNames();
  }

  void ForgetLabels() {
    for (Entry& entry : terms_->entries) entry.is_labelled = false;
    for (Facts& facts : flat_->facts) facts.is_under_label = facts.is_free = false;
    new_names_.clear();
    has_labels_ = false;
  }

  /// Finds a variable that has a label and that the text defines more than once.
  struct Definitions {
    Term* Enter(const Term& name, bool defines, NameScopes& /*scopes*/) {
      Entry& entry = terms->entries[name.first];
      if (!entry.is_labelled) return defines ? &entry.term : nullptr;
      if (defines && Exchange(is_defined[name.first], 1) != 0) found = true;
      return Exchange(is_met[name.first], 1) == 0 ? &entry.term : nullptr;
    }
    static void Define(const Term& /*name*/, NameScopes& /*scopes*/) {}

    Terms* terms;
    LeanVector<std::uint8_t> is_defined = LeanVector<std::uint8_t>(terms->entries.size());
    LeanVector<std::uint8_t> is_met = is_defined;
    bool found = false;
  };

  /// A shared binder that is repeated reads back as two nodes. Each makes its own variable from a name, but both would
  /// bind the one variable of a label.
  bool DefinesALabelTwice() {
    const auto is_labelled = [&](std::uint32_t id) { return terms_->entries[id].is_labelled; };
    if (!AnyOf(flat_->variables, is_labelled)) return false;
    Definitions walk{terms_};
    NameWalk(*terms_, *grammar_, walk).Run(flat_->root);
    return walk.found;
  }

  static bool HasLabel(const Terms& terms, const Term& held) {
    const Term& term = terms.Through(held);
    for (std::uint32_t i = 0; term.has_children() && !term.is_default && i < term.count; ++i) {
      if (HasLabel(terms, terms.all[term.first + i])) return true;
    }
    return term.kind == Term::kEntry;
  }

  /// Counts what each variable means in the text: a definition, or being free.
  struct Meanings {
    struct Count {
      std::uint8_t meanings = 0;
      bool repeats = false;
    };

    Term* Enter(const Term& name, bool defines, NameScopes& scopes) {
      Count& count = counts[name.first];
      if (defines && scopes.BindsHere({KeyFor(name.first)})) {
        if (IsPlain(*flat, name.first)) return nullptr;  // It is assigned again, and means the same.
        count.repeats = true;
      }
      if (!defines && (scopes.Peek(KeyFor(name.first)) != nullptr || Exchange(flat->facts[name.first].is_free, true))) {
        return nullptr;
      }
      count.meanings = std::min(count.meanings + 1, 2);
      const bool gets_label = count.meanings > 1 && flat->facts[name.first].weight == kLarge;
      return gets_label ? nullptr : &flat->terms.entries[name.first].term;
    }
    static void Define(const Term& name, NameScopes& scopes) { scopes.Bind({{KeyFor(name.first)}}); }

    Flattener* flat;
    LeanVector<Count> counts;
  };

  /// Resolves names as the parser will, and marks the variables that would get in the way.
  struct Clashes {
    Term* Enter(const Term& name, bool defines, NameScopes& scopes) {
      const std::uint32_t id = name.first;
      Entry& entry = terms->entries[id];
      if (entry.is_labelled) return Exchange(marks[id], 1) != 0 ? nullptr : &entry.term;
      const Object* key = KeyFor(symbols[id]);
      if (defines && marks[id] == 0 && (may_hide ? scopes.BindsHere({key}) : scopes.Peek(key) != nullptr)) {
        if (scopes.Peek(key)->meaning != id) marks[id] = 1;
      }
      if (defines) return &entry.term;
      const auto stays = [&](std::uint32_t other) { return other == id || (marks[other] = 1) == 0; };
      if (marks[id] != 0 || scopes.Uncover(key, stays) != nullptr) return nullptr;
      std::uint32_t& owner = free[symbols[id]];
      if (owner == 0) owner = id + 1;
      if (owner != id + 1) marks[id] = 1;
      return nullptr;
    }
    void Define(const Term& name, NameScopes& scopes) const {
      if (marks[name.first] == 0) scopes.Bind({{KeyFor(symbols[name.first])}, name.first});
    }

    Terms* terms;
    bool may_hide;
    LeanVector<std::uint32_t> symbols;  ///< By entry, as are the marks.
    LeanVector<std::uint8_t> marks{};
    LeanVector<std::uint32_t> free{};  ///< By symbol: the entry that it stands for, plus one.
  };

  template <class Visit>
  void ForEachReference(const Term& term, Visit visit) {
    if (term.is_default) return;
    if (term.kind == Term::kEntry || term.kind == Term::kName) return visit(term.first);
    for (std::uint32_t i = 0; term.has_children() && i < term.count; ++i) {
      ForEachReference(terms_->all[term.first + i], visit);
    }
  }

  void Label(std::uint32_t id) {
    if (grammar_->lexicon() != nullptr) {
      throw Unspellable(flat_->facts[id].object->GetTypeKey(),
                        "it has to stay one node, for which it would need a label");
    }
    has_labels_ = terms_->entries[id].is_labelled = true;
  }

  /// A short list of nodes reads better when it is repeated, and its large items then get the labels.
  bool IsShortList(const Term& term) {
    if (term.kind != Term::kList || term.count >= kLarge) return false;
    const LeanSpan<Term> items = terms_->ChildrenOf(term);
    return AllOf(items, [&](const Term& item) {
      return item.kind == Term::kScalar || item.kind == Term::kName || terms_->Through(item).kind == Term::kNode;
    });
  }

  void LabelShared() {
    for (Facts& facts : flat_->facts) facts.uses = 0;
    flat_->facts.back().uses = 1;
    for (auto id = static_cast<std::uint32_t>(flat_->facts.size()); id-- > 0;) {
      const Facts& facts = flat_->facts[id];
      const Entry& entry = terms_->entries[id];
      if (facts.uses == 0) continue;
      const NodeKind kind = facts.object->GetTypeInfo().kind;
      const bool is_large = facts.weight == kLarge && grammar_->lexicon() == nullptr;
      const bool is_empty = (entry.term.kind == Term::kList || entry.term.kind == Term::kMap) && entry.term.count == 0;
      const bool is_kept = options_->keep_sharing && kind != NodeKind::kSingleton && !is_empty;
      const bool is_shared = facts.uses > 1 && kind != NodeKind::kVariable;
      const auto stays_one = [&] {
        return is_kept || (is_large && !IsShortList(entry.term)) || (entry.term.is_open && !repeats_names_) ||
               (kind != NodeKind::kSingleton && IsImpure(facts.object));
      };
      if (facts.needs_label || (is_shared && stays_one())) Label(id);
      const bool is_repeated = !entry.is_labelled && kind != NodeKind::kVariable;
      ForEachReference(entry.term, [&](std::uint32_t child) {
        Facts& below = flat_->facts[child];
        below.uses = std::min(below.uses + (is_repeated ? facts.uses : 1), 2);
        below.is_under_label = below.is_under_label || facts.is_under_label || entry.is_labelled;
      });
    }
  }

  /// A name stands for a new variable at each definition. That will not do for one that has several meanings and is
  /// also reached through a label, or whose fields are too large to repeat, so such a variable gets a label itself.
  void LabelVariables(bool keeps_identity) {
    MarkFieldsOfVariables();
    Meanings walk{flat_, LeanVector<Meanings::Count>(flat_->facts.size())};
    NameWalk(*terms_, *grammar_, walk).Run(flat_->root);
    for (const std::uint32_t id : flat_->variables) {
      const Facts& facts = flat_->facts[id];
      const Meanings::Count count = walk.counts[id];
      const bool name_is_not_enough = facts.is_under_label || keeps_identity || facts.weight == kLarge ||
                                      (facts.has_fields && (facts.is_free || count.repeats));
      if ((count.meanings > 1 && name_is_not_enough) || (facts.is_free && !IsPlain(*flat_, id))) Label(id);
    }
  }

  /// Any variable may yet get a label, so what its fields hold counts as under one.
  void MarkFieldsOfVariables() {
    for (std::size_t id = flat_->facts.size(); id-- > 0;) {
      const Term& term = terms_->entries[id].term;
      const Facts& facts = flat_->facts[id];
      if (!term.is_open || (!facts.is_under_label && facts.object->GetTypeInfo().kind != NodeKind::kVariable)) continue;
      ForEachReference(term, [&](std::uint32_t child) { flat_->facts[child].is_under_label = true; });
    }
  }

  void SeparateNames() {
    if (flat_->variables.size() < 2) return;
    Symbols symbols;
    symbols.Expect(flat_->variables.size());
    const auto intern = [&](std::uint32_t id) {
      const Term& node = terms_->entries[id].term;
      const std::uint32_t name = (*grammar_)[node.detail].name;
      return symbols.Intern(grammar_->NameSpaceOf((*grammar_)[node.detail]),
                            name != kNoField ? terms_->TextOf(terms_->all[node.first + name]) : "");
    };
    for (const std::uint32_t id : flat_->variables) {
      if (const std::size_t known = symbols.size(); intern(id) != known) break;
    }
    if (symbols.size() == flat_->variables.size()) return;
    Clashes walk{terms_, grammar_->allows_shadowing(), LeanVector<std::uint32_t>(flat_->facts.size())};
    for (const std::uint32_t id : flat_->variables) walk.symbols[id] = intern(id);
    walk.marks.resize(flat_->facts.size());
    walk.free.resize(symbols.size());
    NameWalk(*terms_, *grammar_, walk).Run(flat_->root);
    LeanVector<std::uint32_t> suffixes(symbols.size());
    std::uint32_t last_number = 0;
    for (const std::uint32_t id : flat_->variables) {
      if (walk.marks[id] == 0 || terms_->entries[id].is_labelled) continue;
      const Term& node = terms_->entries[id].term;
      const TypeText& type = (*grammar_)[node.detail];
      if (options_->keep_names || type.name == kNoField || !type.fields[type.name]->options.ignored) {
        Label(id);
        continue;
      }
      const std::uint32_t symbol = walk.symbols[id];
      const char* joint = IsName(type, StrCat(symbols.TextOf(symbol), "_1")) ? "_" : "";
      std::string name;
      for (const std::size_t known = symbols.size(); symbols.size() == known;) {
        name = StrCat(symbols.TextOf(symbol), joint, ++suffixes[symbol]);
        if (!IsName(type, name)) name = StrCat('v', ++last_number);  // It may have become too long, or a keyword.
        symbols.Intern(grammar_->NameSpaceOf(type), name);
      }
      new_names_.push_back({node.first + type.name, terms_->Text(name)});
    }
  }

  /// Each label goes in the innermost block that has all its uses. That of a variable goes at the top.
  LeanVector<Block> PlaceLabels() {
    LeanVector<Block> blocks(1);
    const auto use = [&](const Term& term, std::uint32_t block) {
      ForEachReference(term, [&](std::uint32_t child) {
        std::uint32_t& home = flat_->facts[child].home;
        for (std::uint32_t other = block; home != kNoField && home != other;) {
          std::uint32_t& deeper = blocks[home].depth > blocks[other].depth ? home : other;
          deeper = blocks[deeper].parent;
        }
        if (home == kNoField) home = block;
      });
    };
    flat_->facts.back().home = 0;
    for (auto id = static_cast<std::uint32_t>(flat_->facts.size()); id-- > 0;) {
      Facts& facts = flat_->facts[id];
      const Entry& entry = terms_->entries[id];
      if (facts.home == kNoField) continue;
      const TypeText* type = entry.term.kind == Term::kNode ? &(*grammar_)[entry.term.detail] : nullptr;
      const bool is_variable = type != nullptr && type->is_variable;
      if (entry.is_labelled) blocks[facts.home = is_variable ? 0 : facts.home].labels.push_back(id);
      if (type == nullptr || type->blocks.empty() || is_variable || facts.weight < kLarge ||
          blocks[facts.home].depth == kDeepest) {
        use(entry.term, facts.home);
        continue;
      }
      facts.first_block = static_cast<std::uint32_t>(blocks.size());
      blocks.resize(blocks.size() + type->forms[0].blocks, Block{facts.home, blocks[facts.home].depth + 1});
      for (std::uint32_t i = 0; i < entry.term.count; ++i) {
        use(terms_->all[entry.term.first + i],
            type->blocks[i] != 0 ? facts.first_block + type->blocks[i] - 1 : facts.home);
      }
    }
    return blocks;
  }

  Flattener* flat_;
  Terms* terms_;
  Grammar* grammar_;
  const TextOptions* options_;
  bool has_labels_ = false;
  bool repeats_names_ = true;  ///< Whether a small shared term that has variables in it may be written again.
  LeanVector<std::pair<std::size_t, Term>> new_names_;  ///< Each with its place in the terms.
};

}  // namespace reflir::detail::text
