// The first stage of printing from terms: turning a graph into terms, with an entry for each distinct object.
//
// The savers' Encoder lists the objects with children first, and the Flattener is its sink. It also notes which fields
// have their defaults, and gives each entry a weight, from which Naming decides whether a shared entry is repeated or
// labelled. For `s * s`, where `s` is the one node `x + 1`:
//
//     Entry  Term                         Weight
//     x      kNode(kText)                 1
//     1      kNode(kScalar)               2
//     s      kNode(kName x, kEntry 1)     4       Shared, but below kLarge, so it is printed twice.
//     root   kNode(kEntry s, kEntry s)    9
//
// printer.hpp describes the other stages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/io/encoder.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/text/grammar.hpp>
#include <reflir/impl/text/header.hpp>
#include <reflir/impl/text/terms.hpp>
#include <string_view>

namespace reflir::detail::text {

/// The weight from which a shared term gets a label. A node or a value weighs 1, and so do 16 bytes of a string.
inline constexpr std::uint32_t kLarge = 16;

/// What the printer knows about an entry. The Flattener, Naming and the TermPrinter each fill a part.
struct Facts {
  const Object* object = nullptr;
  /// The innermost block that contains all uses of the entry. Its label, if it has one, is defined there.
  std::uint32_t home = kNoField;
  /// The number of the first of the node's own blocks, or 0 if no labels are placed in them.
  std::uint32_t first_block = 0;
  /// The weight of the entry as a tree, capped at kLarge.
  std::uint8_t weight = 0;
  /// How deep containers nest in the entry without a label between them.
  std::uint8_t height = 0;
  /// How often the entry would be written, capped at 2.
  std::uint8_t uses = 0;
  bool needs_label : 1 = false;     ///< It gets a label even if it is not shared.
  bool is_under_label : 1 = false;  ///< It is reached through a labelled entry, or through a variable's fields.
  bool is_variable = false;
  // These three are for variables.
  bool has_fields = false;  ///< Some field other than its name differs from its default.
  bool is_free = false;     ///< Some use of it lies outside all its definitions.
  bool is_shown = false;    ///< It is free, and its fields have been written once.
};

/// Lists the children of a node for a NodeTable, and leaves out a span that is not written.
struct WrittenChildren {
  /// Whether the node has a span that TextOptions::spans wants written.
  [[nodiscard]] REFLIR_INLINE bool HasSpan(const TypeText& type, const Object* node) const {
    if (spans == WrittenSpans::kNone || type.span == kNoField) return false;
    const FieldInfo& field = *type.fields[type.span];
    const Object* span = NodeAt(field, node);
    return span != nullptr && (spans == WrittenSpans::kAll || static_cast<const Node<SpanNode>*>(span)->line <= 0);
  }

  REFLIR_INLINE void operator()(const Object* node, ChildList& children) const {
    if (BuiltinOf(node) != Builtin::kNone) return children.AddItemsOf(node);
    const TypeText& type = grammar->Describe(node->GetTypeInfo());
    const std::ptrdiff_t skipped = type.span == kNoField || HasSpan(type, node) ? -1 : type.fields[type.span]->offset;
    for (const FieldInfo& field : type.table->links()) {
      if (field.offset == skipped) continue;
      if (field.shortcut == Shortcut::kRef) {
        children.Add(RefAt(field, node));
      } else {
        names->AddEdges(*field.type, field.In(node), children);
      }
    }
  }

  Grammar* grammar;
  WrittenSpans spans;
  EnumNames<>* names;
};

/// The constructor does all the work. Here a Term::kName has the variable's entry in `first`.
class Flattener {
 public:
  Flattener(const Object* top, Grammar& grammar, const TextOptions& options)
      : grammar_(&grammar),
        options_(&options),
        children_{&grammar, options.spans, &enum_names_},
        table_(top, children_) {
    facts.MakeRoom(table_.size());
    terms.entries.MakeRoom(table_.size());
    terms.all.MakeRoom(4 * std::size_t{table_.size()});
    table_.ForEachEntry([&](const auto& vertex) { facts.Emplace(vertex.node); });
    terms.Parent(Term::kList, 0, {}, 1);
    Encoder(table_, *this, options.header ? SaveChecks::kCreators : SaveChecks::kNone).Run();
    may_have_labels = may_have_labels || (has_sharing && may_be_impure_);
    place_ = 0;
    Last() = Term::Scalar({});
    if (!facts.empty()) Reference(static_cast<std::uint32_t>(facts.size() - 1));
    root = Last();
  }

  /// Tells Naming that no variable may keep a name that is also a keyword. The printer sets it for a second attempt, in
  /// case such a name would have been read as the keyword.
  bool avoids_keywords = false;
  Terms terms;
  Stack<Facts> facts;              ///< By entry. Each entry comes after its children, so the root is last.
  Stack<std::uint32_t> variables;  ///< The entries that are variables.
  HeaderWriter header;
  Term root;
  bool may_have_labels = false;  ///< If false, Naming can skip its search for shared entries to label.
  bool has_sharing = false;      ///< Something other than a variable is referred to twice.

  // The remaining public functions are the sink's interface. Each value is stored as Last().
  template <class WriteField>
  void NodeEntry(std::uint32_t id, const TypeInfo& info, WriteField write) {
    const TypeText& type = Describe(info);
    const Object* node = facts[id].object;
    const bool has_span = children_.HasSpan(type, node);
    Term term = terms.Unfilled(Term::kNode, type.index, {}, has_span ? type.fields.size() : type.fields_before_span);
    std::uint32_t total = 1;
    for (const StoredField& stored : type.stored) {
      const FieldInfo& field = *stored.field;
      if (stored.position >= term.count) continue;
      weight_ = 0;
      place_ = term.first + stored.position;
      if (stored.is_scalar) {
        const Any value = ScalarAt(*field.type, field.In(node));
        Scalar(value,
               field.type->kind == FieldKind::kFloat && field.type->size == 4 ? Typing::kFloat32 : Typing::kKnown);
        Last().is_default = stored.default_bits && value.bits() == *stored.default_bits;
      } else if (type.is_variable && stored.position == type.name) {
        if (IsString(*field.type)) {
          Text(TextAt(*field.type, field.In(node)));
        } else {
          write(field);
        }
        term.is_open = term.is_open || Last().is_open;
        continue;
      } else {
        write(field);
        Last().is_default = stored.position != type.span && HasDefault(type, stored.position, node);
      }
      if (!Last().is_default) {
        total += weight_;
        facts[id].has_fields = true;
      } else if (options_->header && !type.table->IsRequired(field)) {
        header.AddDefault(type, stored.position);
      }
      term.is_open = term.is_open || Last().is_open;
    }
    if (type.is_variable) variables.push_back(id);
    facts[id].is_variable = type.is_variable;
    facts[id].needs_label = type.always_labelled;
    Add(id, term, total);
  }

  /// Adds the entry for a container. Every 32nd level of nested containers gets a label, which bounds their depth in
  /// the text.
  template <class WriteValue>
  void ValueEntry(std::uint32_t id, std::string_view /*key*/, WriteValue write) {
    constexpr std::uint32_t kHighest = 32;
    weight_ = height_ = place_ = 0;
    write();
    facts[id].needs_label = height_ + 1 == kHighest;
    facts[id].height = facts[id].needs_label ? 0 : height_ + 1;
    Add(id, Last(), weight_);
  }

  void TensorEntry(std::uint32_t id, const NDArrayNode& array) {
    Add(id, terms.Value(Share(&array)),
        array.dtype().is_string() ? kLarge : WeightOf(array.nbytes() + 16 * array.ndim()));
  }

  void Int(std::int64_t value) { Scalar(value, Typing::kKnown); }

  void Scalar(const Any& value, Typing typing) {
    Last() = Term::Scalar(value);
    Last().is_single = typing == Typing::kFloat32;
    Weigh(1);
  }

  /// Stores an enumerator as its number. The writer finds the name again from the type of the field.
  void Name(std::string_view /*name*/, const Any& number) { Scalar(number, Typing::kKnown); }

  REFLIR_INLINE void Text(std::string_view text) {
    Last() = terms.Text(text);
    Weigh(WeightOf(text.size()));
  }

  REFLIR_INLINE void Reference(std::uint32_t id) {
    const Term& term = terms.entries[id].term;
    Facts& known = facts[id];
    Last() = {known.is_variable ? Term::kName : Term::kEntry,
              known.is_variable || term.is_open,
              false,
              false,
              term.detail,
              {},
              id};
    if (Exchange(known.uses, 1) != 0) {
      may_have_labels = may_have_labels || known.weight >= labelled_weight_;
      has_sharing = has_sharing || !known.is_variable;
    }
    height_ = Max<std::uint32_t>(height_, known.height);
    Weigh(known.weight);
  }

  template <class WriteItem>
  void List(std::size_t count, WriteItem write) {
    Parent(Term::kList, 0, count, write);
  }

  template <class WriteKey, class WriteValue>
  void Pairs(std::size_t count, WriteKey write_key, WriteValue write_value) {
    Parent(Term::kMap, 0, 2 * count, [&](std::size_t i) {
      if (i % 2 == 0) {
        write_key(i / 2);
      } else {
        write_value(i / 2);
      }
    });
  }

  template <class WriteMember>
  void Struct(const FieldTable& table, WriteMember write) {
    Parent(Term::kStruct, 0, 2 * table.size(), [&](std::size_t i) {
      if (i % 2 == 0) {
        Last() = terms.Text(table[i / 2].name);
      } else {
        write(table[i / 2]);
      }
    });
  }

  template <class WriteValue>
  void Case(std::int64_t index, WriteValue write) {
    Parent(Term::kCase, static_cast<std::uint32_t>(index), 1, [&](std::size_t /*i*/) { write(); });
  }

 private:
  /// Returns the term that is being written, or was written last.
  [[nodiscard]] REFLIR_INLINE Term& Last() const { return terms.all[place_]; }

  static std::uint32_t WeightOf(std::size_t bytes) { return Min<std::size_t>(1 + bytes / 16, kLarge); }
  void Weigh(std::uint32_t weight) { weight_ = Min(weight_ + weight, kLarge); }

  REFLIR_INLINE const TypeText& Describe(const TypeInfo& info) {
    const TypeText& type = grammar_->Describe(info);
    if (type.index >= met_.size()) met_.resize(type.index + 1);
    if (met_[type.index] != 0) return type;
    met_[type.index] = 1;
    CheckWritable(info);
    header.AddType(info);
    may_be_impure_ = may_be_impure_ || (FeaturesOf(info) & kMayBeImpure) != 0;
    return type;
  }

  REFLIR_INLINE void Add(std::uint32_t id, const Term& term, std::uint32_t weight) {
    terms.entries.Emplace(term);
    // An entry with a label counts as large, so that a shared entry that contains it is written once too.
    facts[id].weight = facts[id].needs_label ? kLarge : Min(weight, kLarge);
    may_have_labels = may_have_labels || facts[id].needs_label;
  }

  template <class WriteChild>
  void Parent(Term::Kind kind, std::uint32_t detail, std::size_t count, WriteChild write) {
    Term parent = terms.Unfilled(kind, detail, {}, count);
    const std::uint32_t own = place_;
    for (std::uint32_t i = 0; i < count; ++i) {
      place_ = parent.first + i;
      write(i);
      parent.is_open = parent.is_open || Last().is_open;
    }
    place_ = own;
    Last() = parent;
    Weigh(1);
  }

  /// Whether the field that has just been written has its default, and may be left out. An empty required list counts.
  REFLIR_INLINE bool HasDefault(const TypeText& type, std::uint32_t position, const Object* node) {
    const FieldInfo& field = *type.fields[position];
    if (Last().is_open) return false;
    if (type.table->IsRequired(field)) return !type.Needs(position) && terms.Through(Last()).count == 0;
    return IsSame(*field.type, field.In(node), field.In(type.table->defaults())) && MayBeLeftOut(Last(), *field.type);
  }

  /// Whether a value that equals its field's default may be left out. An impure node may not, since it has an identity
  /// that the default lacks. With a header, neither may a node or the choice of an alternative, since the header has to
  /// record the default and cannot express those.
  [[nodiscard]] bool MayBeLeftOut(const Term& held, const FieldType& type) const {
    if (held.kind == Term::kEntry && !IsContainer(facts[held.first].object)) {
      if (options_->header || IsImpure(facts[held.first].object)) return false;
    }
    const Term& term = terms.Through(held);
    if (term.kind == Term::kCase && options_->header && (term.detail != 0 || MayHoldEnums(type))) return false;
    for (std::uint32_t i = 0; term.has_children() && i < term.count; ++i) {
      if (!MayBeLeftOut(terms.all[term.first + i], type)) return false;
    }
    return true;
  }

  /// Whether the field at `own` equals the default at `usual`. A node counts as the default only if it will have no
  /// label, and so can be left out.
  [[nodiscard]] bool IsSame(const FieldType& type, const void* own, const void* usual) const {
    if (type.kind <= FieldKind::kDataType) return ScalarAt(type, own) == ScalarAt(type, usual);
    if (IsString(type)) return TextAt(type, own) == TextAt(type, usual);
    if (type.kind == FieldKind::kCustom)
      return IsSame(*type.parts[0], type.encode(own).get(), type.encode(usual).get());
    if (type.kind == FieldKind::kStruct) {
      return AllOf(type.fields().stored(),
                   [&](const FieldInfo& member) { return IsSame(*member.type, member.In(own), member.In(usual)); });
    }
    if (type.kind == FieldKind::kDictionary) return type.entries(own).empty() && type.entries(usual).empty();
    if (type.open == nullptr) return IsSameObject(type, own, usual);
    const FieldType::Contents a = type.open(own);
    const FieldType::Contents b = type.open(usual);
    if (a.count != b.count) return false;
    if (type.kind == FieldKind::kVariant) return IsSame(*type.parts[a.count], a.data, b.data);
    for (std::size_t i = 0; i < a.count; ++i) {
      if (!IsSame(*type.parts[0], ItemAt(type, a, i), ItemAt(type, b, i))) return false;
    }
    return true;
  }

  [[nodiscard]] bool IsSameObject(const FieldType& type, const void* own, const void* usual) const {
    const auto value = [&](const void* field) {
      return type.kind == FieldKind::kAny ? *static_cast<const Any*>(field) : Any(Share(ChildAt(type, field)));
    };
    const Any a = value(own);
    const Any b = value(usual);
    if (ChildOf(a) == nullptr || ChildOf(b) == nullptr) return a == b;
    const bool is_empty = weight_ == 1 && IsContainer(a.object());
    return weight_ < kLarge && (is_empty || !options_->keep_sharing) && StructuralEqual(a, b);
  }

  Grammar* grammar_;
  const TextOptions* options_;
  std::uint32_t labelled_weight_ = options_->keep_sharing ? 0 : kLarge;  ///< From this weight, sharing needs a label.
  bool may_be_impure_ = false;  ///< Some type in the graph can have impure nodes.
  EnumNames<> enum_names_;
  WrittenChildren children_;
  NodeTable<WrittenChildren> table_;  ///< It also keeps alive the nodes that FieldTraits have made.
  LeanVector<std::uint8_t> met_;      ///< By the index of a type: whether Describe has checked it.
  /// The index of Last() in the terms. Index 0 is scratch space for a value that has no parent.
  std::uint32_t place_ = 0;
  std::uint32_t weight_ = 0;  ///< The weight so far of the current field or container.
  std::uint32_t height_ = 0;  ///< The greatest height among the children of the current container.
};

}  // namespace reflir::detail::text
