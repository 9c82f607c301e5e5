// The second stage of printing from terms: choosing what gets a label, where, and which variables are renamed.
//
// A label, `$name = ...;`, makes one object of all its uses. A name does less: the parser makes a new variable at each
// definition, and resolves each use to the innermost definition of that name. Naming makes sure that the text still
// reads back as an equal graph. It has four steps:
//
// - LabelShared labels each shared entry that is large or impure, or whose sharing the options ask to keep.
// - LabelVariables labels each variable that a name cannot express.
// - SeparateNames resolves names as the parser will, and renames or labels each variable that would capture another's
//   use.
// - PlaceLabels puts each definition in the innermost block that contains all its uses.
//
// For instance, let two different variables both be called `x`, in `let x = 1 in let x = 2 in x + x`, and let the left
// operand be the outer one. At that operand SeparateNames finds the inner `x` in the way, and marks it. The text is
// then `let x = 1 in let x_1 = 2 in x + x_1`.
#pragma once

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

/// A place where labels can be defined. Block 0 is the whole text, and each other block is a pair of braces of one
/// node.
struct Block {
  std::uint32_t parent = 0;
  std::uint32_t depth = 0;
  LeanVector<std::uint32_t> labels{};  ///< The entries that are defined here. Each comes before those that it uses.
};

class Naming {
 public:
  Naming(Flattener& flat, Grammar& grammar, const TextOptions& options)
      : flat_(&flat), terms_(&flat.terms), grammar_(&grammar), options_(&options) {}

  /// Marks the labelled entries, changes names in the terms, and returns the blocks.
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

  /// Whether a variable's own fields can be written anywhere, and any number of times: they are small, and contain no
  /// variable and no label.
  static bool IsPlain(const Flattener& flat, std::uint32_t variable) {
    const Term& node = flat.terms.entries[variable].term;
    return !node.is_open && flat.facts[variable].weight < kLarge && !HasLabel(flat.terms, node);
  }

 private:
  /// A language with a Lexicon has no labels, so all that is shared is repeated, and this checks the resulting size. It
  /// also has no backquotes, so this replaces each name that is not a valid token.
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

  /// Whether `text` is read as the name of a variable of this type. Without a Lexicon any text is, thanks to
  /// backquotes.
  [[nodiscard]] bool IsName(const TypeText& type, std::string_view text) const {
    if (grammar_->lexicon() == nullptr) return true;
    const TypeInfo& root = flat_->facts.back().object->GetTypeInfo();
    const TokenId id = grammar_->LanguageFor(root, grammar_->no_language()).vocabulary.Classify(text);
    const bool may_be_keyword = !flat_->avoids_keywords || type.sigil_size != 0;
    return id == type.name_token || (may_be_keyword && grammar_->literals().PlainOf(id) == type.name_token);
  }

  /// Throws Unspellable if repeating the shared entries would make the text vastly larger than the graph.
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
    // If the root is a statement that declares a variable, that variable is visible outside the root, so equality
    // compares it by identity.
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

  /// A policy for NameWalk, which finds a variable that has a label and that the text defines more than once.
  struct Definitions final : NamePolicy {
    explicit Definitions(Terms* terms) : terms(terms) {}

    Term* Enter(Term& name, bool defines, NameScopes& /*scopes*/) override {
      Entry& entry = terms->entries[name.first];
      if (!entry.is_labelled) return defines ? &entry.term : nullptr;
      if (defines && Exchange(is_defined[name.first], 1) != 0) found = true;
      return Exchange(is_met[name.first], 1) == 0 ? &entry.term : nullptr;
    }
    void Define(Term& /*name*/, NameScopes& /*scopes*/) override {}

    Terms* terms;
    LeanVector<std::uint8_t> is_defined = LeanVector<std::uint8_t>(terms->entries.size());
    LeanVector<std::uint8_t> is_met = is_defined;
    bool found = false;
  };

  /// A shared binder that is repeated reads back as two nodes. That is fine if its variable is a name, since each copy
  /// then makes its own. If the variable has a label, both copies would bind the same one, so Run starts again and
  /// labels the binder.
  bool DefinesALabelTwice() {
    const auto is_labelled = [&](std::uint32_t id) { return terms_->entries[id].is_labelled; };
    if (!AnyOf(flat_->variables, is_labelled)) return false;
    Definitions walk(terms_);
    NameWalk<>(*terms_, *grammar_, walk).Run(flat_->root);
    return walk.found;
  }

  static bool HasLabel(const Terms& terms, const Term& held) {
    const Term& term = terms.Through(held);
    for (std::uint32_t i = 0; term.has_children() && !term.is_default && i < term.count; ++i) {
      if (HasLabel(terms, terms.all[term.first + i])) return true;
    }
    return term.kind == Term::kEntry;
  }

  /// A policy for NameWalk, which counts the meanings of each variable in the text. Each definition is one meaning, and
  /// all free uses together are another.
  struct Meanings final : NamePolicy {
    explicit Meanings(Flattener* flat) : flat(flat), counts(flat->facts.size()) {}

    struct Count {
      std::uint8_t meanings = 0;  ///< Capped at 2.
      bool repeats = false;       ///< One scope defines it twice, and its fields are not plain.
    };

    Term* Enter(Term& name, bool defines, NameScopes& scopes) override {
      Count& count = counts[name.first];
      if (defines && scopes.BindsHere({KeyFor(name.first)})) {
        if (IsPlain(*flat, name.first)) return nullptr;  // A second assignment adds no meaning.
        count.repeats = true;
      }
      if (!defines && (scopes.Peek(KeyFor(name.first)) != nullptr || Exchange(flat->facts[name.first].is_free, true))) {
        return nullptr;
      }
      count.meanings = Min(count.meanings + 1, 2);
      const bool gets_label = count.meanings > 1 && flat->facts[name.first].weight == kLarge;
      return gets_label ? nullptr : &flat->terms.entries[name.first].term;
    }
    void Define(Term& name, NameScopes& scopes) override { scopes.Bind({{KeyFor(name.first)}}); }

    Flattener* flat;
    LeanVector<Count> counts;
  };

  /// A policy for NameWalk, which resolves names as the parser will. It marks each variable that would hide another at
  /// a use, or would be merged with another. A marked variable gets a unique name, so it is ignored from then on.
  struct Clashes final : NamePolicy {
    Clashes(Terms* terms, bool may_hide, std::size_t entries)
        : terms(terms), may_hide(may_hide), symbols(entries), marks(entries) {}

    Term* Enter(Term& name, bool defines, NameScopes& scopes) override {
      const std::uint32_t id = name.first;
      Entry& entry = terms->entries[id];
      if (entry.is_labelled) return Exchange(marks[id], 1) != 0 ? nullptr : &entry.term;
      const Object* key = KeyFor(symbols[id]);
      if (defines && marks[id] == 0 && (may_hide ? scopes.BindsHere({key}) : scopes.Peek(key) != nullptr)) {
        if (scopes.Peek(key)->meaning != id) marks[id] = 1;
      }
      if (defines) return &entry.term;
      // Mark and unbind each variable of this name that lies between the use and its own definition.
      const auto stays = [&](std::uint32_t other) { return other == id || (marks[other] = 1) == 0; };
      if (marks[id] != 0 || scopes.Uncover(key, stays) != nullptr) return nullptr;
      std::uint32_t& owner = free[symbols[id]];
      if (owner == 0) owner = id + 1;
      if (owner != id + 1) marks[id] = 1;
      return nullptr;
    }
    void Define(Term& name, NameScopes& scopes) override {
      if (marks[name.first] == 0) scopes.Bind({{KeyFor(symbols[name.first])}, name.first});
    }

    Terms* terms;
    bool may_hide;                      ///< Whether the language allows shadowing.
    LeanVector<std::uint32_t> symbols;  ///< By entry: the symbol of the variable's name.
    LeanVector<std::uint8_t> marks;     ///< By entry: 1 for a clash. For a labelled variable, 1 means visited.
    LeanVector<std::uint32_t> free{};   ///< By symbol: the entry of the free variable with that name, plus one.
  };

  /// Calls `visit(entry)` for each reference in `term`, without following it. Fields that are left out are skipped.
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

  /// Whether the term is a short list of nodes or scalars. Such a list reads better when it is repeated, and its large
  /// items then get the labels.
  bool IsShortList(const Term& term) {
    if (term.kind != Term::kList || term.count >= kLarge) return false;
    const LeanSpan<Term> items = terms_->ChildrenOf(term);
    return AllOf(items, [&](const Term& item) {
      return item.kind == Term::kScalar || item.kind == Term::kName || terms_->Through(item).kind == Term::kNode;
    });
  }

  /// Visits parents before children, counts how often each entry would be written, and labels those that must be
  /// written once.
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
        below.uses = Min(below.uses + (is_repeated ? facts.uses : 1), 2);
        below.is_under_label = below.is_under_label || facts.is_under_label || entry.is_labelled;
      });
    }
  }

  /// Labels the variables for which a name is not enough. A name gives a new variable at each definition. That is wrong
  /// for a variable with several meanings if it is also reached through a label, must keep its identity, or has fields
  /// that cannot be repeated. A free variable also needs a label unless its fields are plain.
  void LabelVariables(bool keeps_identity) {
    MarkFieldsOfVariables();
    Meanings walk(flat_);
    NameWalk<>(*terms_, *grammar_, walk).Run(flat_->root);
    for (const std::uint32_t id : flat_->variables) {
      const Facts& facts = flat_->facts[id];
      const Meanings::Count count = walk.counts[id];
      const bool name_is_not_enough = facts.is_under_label || keeps_identity || facts.weight == kLarge ||
                                      (facts.has_fields && (facts.is_free || count.repeats));
      if ((count.meanings > 1 && name_is_not_enough) || (facts.is_free && !IsPlain(*flat_, id))) Label(id);
    }
  }

  /// Any variable may still get a label, so this marks all that its fields hold as being under a label.
  void MarkFieldsOfVariables() {
    for (std::size_t id = flat_->facts.size(); id-- > 0;) {
      const Term& term = terms_->entries[id].term;
      const Facts& facts = flat_->facts[id];
      if (!term.is_open || (!facts.is_under_label && facts.object->GetTypeInfo().kind != NodeKind::kVariable)) continue;
      ForEachReference(term, [&](std::uint32_t child) { flat_->facts[child].is_under_label = true; });
    }
  }

  /// Adds a number to the name of each variable that clashes. If the name must stay, because of the options or because
  /// equality compares it, the variable gets a label instead.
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
    // No two variables have the same name.
    if (symbols.size() == flat_->variables.size()) return;
    Clashes walk(terms_, grammar_->allows_shadowing(), flat_->facts.size());
    for (const std::uint32_t id : flat_->variables) walk.symbols[id] = intern(id);
    walk.free.resize(symbols.size());
    NameWalk<>(*terms_, *grammar_, walk).Run(flat_->root);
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
        if (!IsName(type, name)) name = StrCat('v', ++last_number);  // The name may be too long, or a keyword.
        symbols.Intern(grammar_->NameSpaceOf(type), name);
      }
      new_names_.push_back({node.first + type.name, terms_->Text(name)});
    }
  }

  /// Puts each label in the innermost block that contains all its uses, which is their lowest common ancestor in the
  /// tree of blocks. The label of a variable goes at the top of the text. Only a large node gets blocks of its own.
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
  bool repeats_names_ = true;  ///< Whether a small shared term that contains variables may be repeated.
  LeanVector<Pair<std::size_t, Term>> new_names_;  ///< Each with the index of the term that it replaces.
};

}  // namespace reflir::detail::text
