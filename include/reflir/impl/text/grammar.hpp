// The grammar of one dialect: the TypeText and the slot of each type, and the languages that the types form.
//
// A family is all types under one direct child of Object. A language is a family together with every family that its
// fields lead to. Keywords belong to a language, so `for` may be a keyword in one IR and a name in another. In
// examples/loops.hpp, all types derive from loops.Located, so they are one family and share one vocabulary.
//
// Everything is built on first use. That is also when a language is checked: two forms that cannot be told apart in a
// slot, or a format that cannot read its own text (see example.hpp), give a TypeError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/text/example.hpp>
#include <utility>

namespace reflir::detail::text {

/// The tokens of one language, and the set of its families, each by the hash of its top type.
struct Language {
  Vocabulary vocabulary;
  LeanMap<std::uint64_t, bool> families{};
};

/// Each thread has its own grammars, since they grow with use and have no locks. Registering a type or a syntax makes a
/// grammar stale. It is then replaced, and a job that is still running keeps the old one through its shared_ptr.
class Grammar final : public Automaton {
 public:
  explicit Grammar(Dialect dialect) : Automaton(dialect), no_language_{Vocabulary(dialect)} {
    no_language_.vocabulary.Finish(literals_);
  }

  /// Returns this thread's up-to-date grammar for the dialect.
  static std::shared_ptr<Grammar> Current(Dialect dialect = {}) {
    Registry::Get().Sync();
    LeanVector<std::shared_ptr<Grammar>>& all = OfThread();
    if (!all.empty() && all[0]->is_stale()) all.clear();
    const auto* known = FindIf(all, [&](const auto& one) { return one->literals_.dialect() == dialect; });
    return known != nullptr ? *known : all.push_back(Shared(new Grammar(dialect)));
  }

  /// Runs `job`. All printing and parsing goes through here. A grammar that ran out of memory while growing may be half
  /// changed, so std::bad_alloc drops the thread's grammars.
  template <class Job>
  static auto Guarded(Job job) {
    try {
      return job();
    } catch (const std::bad_alloc&) {
      OfThread().clear();
      throw;
    }
  }

  /// Calls `job(grammar)` and returns the grammar. The job may meet types that were never registered, which makes the
  /// grammar stale. It is then called again with a new grammar, up to eight times in all.
  template <class Job>
  static std::shared_ptr<Grammar> Prepared(Dialect dialect, Job job) {
    std::shared_ptr<Grammar> grammar;
    for (int round = 0; round < 8 && (round == 0 || grammar->is_stale()); ++round) job(*(grammar = Current(dialect)));
    return grammar;
  }

  /// Returns the type with this index, for which Describe must have been called.
  [[nodiscard]] const TypeText& operator[](std::uint32_t index) const { return *types_[index]; }

  REFLIR_INLINE const TypeText& Describe(const TypeInfo& type) {
    const TypeRecord& record = RecordOf(type);
    return record.index < types_.size() && types_[record.index] != nullptr ? *types_[record.index] : Add(record);
  }

  /// Returns the type whose index a node's header has, or null if the header has none or Describe has not been called.
  [[nodiscard]] REFLIR_INLINE const TypeText* Find(std::uint32_t index) const {
    return index != 0 && index < type_count_ ? types_[index].get() : nullptr;
  }

  /// Returns the slot for a field of this type. Throws a TypeError if two of its forms cannot be told apart.
  REFLIR_INLINE Slot& SlotFor(const TypeInfo& type) {
    const std::uint32_t index = RecordOf(type).index;
    return index < slots_.size() && slots_[index] != nullptr ? *slots_[index] : AddSlot(type);
  }

  /// Returns the slot of the highest ancestor of `type` whose forms can be told apart. With that slot, the text of a
  /// root does not depend on the type of the handle through which it is printed or parsed. With a Lexicon, it is the
  /// type's own slot.
  Slot& WidestSlotFor(const TypeInfo& type) {
    Slot*& widest = widest_[&type];
    if (widest != nullptr) return *widest;
    SlotFor(type);
    const TypeInfo* top = &type;
    while (lexicon() == nullptr && top->depth > 1 &&
           ClashIn(SlotOf({top->parent}), /*looks_ahead=*/false).first == nullptr)
      top = top->parent;
    return *(widest = &SlotFor(*top));
  }

  /// Returns the slot in which the root of a text is read, which is usually the widest. But some forms, such as a list
  /// of statements, may be a single term or empty. In a wider slot such a root could not be told from its single term,
  /// so it is read in its own slot.
  Slot& RootSlotFor(const TypeInfo& type) {
    Slot& own = SlotFor(type);
    const auto may_be_bare = [&](const Form* form) {
      const auto is_whole = [&](std::uint32_t first) {
        const Element& element = form->elements[first];
        return element.kind == Element::kTerm && element.may_end && !element.type->node_type->IsSubtypeOf(type);
      };
      return form->type->info->IsSubtypeOf(type) &&
             (form->elements.back().may_end || AnyOf(form->elements.back().next, is_whole));
    };
    return !literals_.dialect().is_version_1 && AnyOf(own.forms, may_be_bare) ? own : WidestSlotFor(type);
  }

  /// Whether every operand that this state takes leads back to the state, and cannot be continued by any token.
  REFLIR_INLINE bool IsSteady(State& state) {
    if (state.steadiness == 0) state.steadiness = FindSteady(state) ? 1 : -1;
    return state.steadiness > 0;
  }

  /// Returns the form that an empty text has in this slot, or null.
  [[nodiscard]] static const Form* EmptyFormIn(const Slot& slot) {
    const auto* found = FindIf(slot.forms, [&](const Form* form) {
      return form->elements.back().may_end && form->callbacks == nullptr && slot.Accepts(*form->type->info);
    });
    return found != nullptr ? *found : nullptr;
  }

  [[nodiscard]] bool allows_shadowing() const { return lexicon() == nullptr || lexicon()->shadowing; }
  /// Returns the namespace of a type of variable. The printer gives two variables the same name only if their
  /// namespaces differ, or their scopes allow it.
  [[nodiscard]] std::uint32_t NameSpaceOf(const TypeText& type) const { return allows_shadowing() ? type.index : 0; }

  /// Returns the language without any forms, for text whose type is not known.
  [[nodiscard]] const Language& no_language() const { return no_language_; }

  /// Returns `current` if that includes the type, and otherwise the type's own language.
  const Language& LanguageFor(const TypeInfo& type, const Language& current) {
    if (type.depth == 0 || current.families.Find(type.lineage[1]) != nullptr) return current;
    Box<Language>& language = languages_[type.lineage[1]];
    if (language == nullptr) language = Gather(type);
    return *language;
  }

  /// The printer's KnownShapes, or null. See shape_cache.hpp.
  Owned shapes_of_nodes, shapes_of_terms;

 private:
  /// Returns this thread's grammars, the oldest first.
  static LeanVector<std::shared_ptr<Grammar>>& OfThread() {
    static thread_local LeanVector<std::shared_ptr<Grammar>> all;
    return all;
  }

  [[nodiscard]] bool is_stale() const { return changes_ != ProcessWide<TypeTable>().changes(); }

  REFLIR_NOINLINE const TypeText& Add(const TypeRecord& record) {
    Box<TypeText> type = DescribeType(*record.info, record.index, literals_);
    for (Form& form : type->forms) form.number = form_count_++;
    types_.resize(Max<std::size_t>(types_.size(), record.index + 1));
    type_count_ = types_.size();
    return *(types_[record.index] = std::move(type));
  }

  REFLIR_NOINLINE bool FindSteady(State& state) {
    Slot& slot = *state.term.slot;
    for (const TypeInfo* base : slot.types) {
      for (const TypeInfo* info : TypesUnder(*base)) {
        const TypeText& type = Describe(*info);
        if (&AfterTerm(state, &type) != &state || AfterOperand(slot, type).goes_on) return false;
      }
    }
    return true;
  }

  REFLIR_NOINLINE Slot& AddSlot(const TypeInfo& type) {
    Slot& slot = SlotOf({&type});
    if (const auto [first, second] = ClashIn(slot, /*looks_ahead=*/true); first != nullptr) {
      throw TypeError("the syntax ", Quoted(first->syntax.format), " of ", first->type->info->key, " and the syntax ",
                      Quoted(second->syntax.format), " of ", second->type->info->key, " cannot be told apart where a ",
                      type.key, " stands; change one");
    }
    slots_.resize(Max<std::size_t>(slots_.size(), RecordOf(type).index + 1));
    return *(slots_[RecordOf(type).index] = &slot);
  }

  /// Returns `base` and its subtypes, sorted by key so that nothing depends on the order of registration.
  LeanVector<const TypeInfo*> TypesUnder(const TypeInfo& base) {
    if (all_.empty()) {
      LeanVector<std::string_view> keys = TypeKeys();
      Sort(keys);
      for (const std::string_view key : keys) all_.push_back(FindTypeInfo(key));
    }
    LeanVector<const TypeInfo*> found;
    for (const TypeInfo* type : all_) {
      if (type != nullptr && type->IsSubtypeOf(base)) found.push_back(type);
    }
    return found;
  }

  LeanVector<const Form*> FormsUnder(const TypeInfo& base) override {
    LeanVector<const Form*> forms;
    for (const TypeInfo* type : TypesUnder(base)) {
      for (const Form& form : Describe(*type).forms) forms.push_back(&form);
    }
    return forms;
  }

  /// Builds the language of `first`: collects the literals of every family that it reaches, and checks their forms.
  REFLIR_COLD Box<Language> Gather(const TypeInfo& first) {
    auto language = Box(new Language{Vocabulary(literals_.dialect())});
    LeanVector<const TypeInfo*> pending{&first};
    PointerMap<bool> seen;
    while (!pending.empty()) {
      const TypeInfo* family = pending.back();
      pending.pop_back();
      while (family->depth > 1) family = family->parent;
      if (Exchange(language->families[family->hash()], true)) continue;
      for (const TypeInfo* member : TypesUnder(*family)) {
        const TypeText& type = Describe(*member);
        // With a Lexicon no span is written, so the punctuation of a span's format stays out of the vocabulary.
        const std::size_t count = lexicon() != nullptr ? type.fields_before_span : type.fields.size();
        for (std::size_t i = 0; i < count; ++i) AddSlotsIn(type.TypeOf(i), seen, pending);
        for (const Form& form : type.forms) AddLiterals(form, language->vocabulary);
        // Formats are checked only in their own dialect. A saved file is in reflir's own, and must open, so it uses the
        // generic form for what a format cannot do there.
        if (Dialect::Of(*member) != literals_.dialect()) continue;
        for (const Form& form : type.forms) {
          Example(*this, form).Check([&](const TypeInfo& info) -> const TypeText& { return Describe(info); });
        }
      }
    }
    language->vocabulary.Finish(literals_);
    return language;
  }

  static void AddLiterals(const Form& form, Vocabulary& vocabulary) {
    for (const Element& element : form.steps()) {
      for (const Literal& literal : element.literals) vocabulary.Add(literal);
      if (element.kind != Element::kBool) continue;
      vocabulary.Add({"true", kTrue});
      vocabulary.Add({"false", kFalse});
    }
  }

  /// Builds, and so checks, the slot of each term in a field of this type. Appends the types of those terms to `found`.
  void AddSlotsIn(const FieldType& type, PointerMap<bool>& seen, LeanVector<const TypeInfo*>& found) {
    if (Exchange(seen[&type], true)) return;
    if (IsTerm(type)) SlotFor(*found.push_back(type.node_type));
    if (type.kind == FieldKind::kRef || type.kind == FieldKind::kAny) return;
    for (const FieldType* part : type.parts) AddSlotsIn(*part, seen, found);
    if (type.kind != FieldKind::kStruct) return;
    for (const FieldInfo& member : type.fields()) AddSlotsIn(*member.type, seen, found);
  }

  /// Whether the two elements could take the same text.
  static bool LookAlike(const Element& a, const Element& b) {
    const auto is_word = [](const Element& e) { return e.kind == Element::kText || e.kind == Element::kDataType; };
    if ((a.kind != b.kind && !(is_word(a) && is_word(b))) || a.is_item != b.is_item || a.token != b.token) return false;
    if (a.kind == Element::kTerm) {
      return a.type->node_type->IsSubtypeOf(*b.type->node_type) || b.type->node_type->IsSubtypeOf(*a.type->node_type);
    }
    if (a.kind == Element::kValue) return FieldTypeName(*a.type) == FieldTypeName(*b.type);
    return a.literals.empty() || ShareLiteral(a, b);
  }

  /// Whether the two forms look alike element by element, apart from line breaks and `$*`.
  static bool LookAlike(const Form& a, const Form& b) {
    const auto tokens = [](const Form& form) {
      LeanVector<Element> kept(form.steps().begin(), form.steps().end());
      kept.EraseIf([](const Element& e) { return e.kind == Element::kLine || e.kind == Element::kRest; });
      return kept;
    };
    const LeanVector<Element> left = tokens(a);
    const LeanVector<Element> right = tokens(b);
    return SameItems(left, right, [](const Element& x, const Element& y) { return LookAlike(x, y); });
  }

  /// Returns two forms of the slot that cannot be told apart, or nulls. Forms that differ but overlap are no clash:
  /// only the nodes that fall in the overlap need the generic form. With `looks_ahead`, neither are forms that the
  /// next token tells apart.
  REFLIR_COLD Pair<const Form*, const Form*> ClashIn(Slot& slot, bool looks_ahead) {
    for (std::size_t i = 0; i < slot.forms.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const Form &a = *slot.forms[j], &b = *slot.forms[i];
        if (LookAlike(a, b) && !(looks_ahead && DifferAfterwards(slot, *a.type, *b.type))) return {&a, &b};
      }
    }
    return {};
  }

  std::uint64_t changes_ = ProcessWide<TypeTable>().changes();  ///< The registry's count when this was made.
  LeanVector<const TypeInfo*> all_;                             ///< All registered types, sorted by key.
  LeanVector<Box<TypeText>> types_;                             ///< By the index of the type, as slots_ is.
  LeanVector<Slot*> slots_;
  LeanMap<const TypeInfo*, Slot*> widest_;
  LeanMap<std::uint64_t, Box<Language>> languages_;  ///< By the hash of a family's top type.
  Language no_language_;
  std::size_t type_count_ = 0;  ///< The size of types_.
  std::uint32_t form_count_ = 0;
};

}  // namespace reflir::detail::text
