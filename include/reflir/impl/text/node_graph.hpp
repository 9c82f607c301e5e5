// The printer's fast path, straight from the nodes. printer.hpp describes the whole printer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/edges.hpp>
#include <reflir/impl/text/flatten.hpp>
#include <reflir/impl/text/form_writer.hpp>

namespace reflir::detail::text {

/// The `Graph` of a FormWriter for a graph that needs only declared forms: no label, no new name and no generic form.
/// It gives up at the first thing that needs a TermPrinter. Its public members are the interface that both classes
/// have.
class NodeGraph {
 public:
  /// A handle to the value of a field or an item.
  struct Held {
    const FieldType* type;
    const void* address;
  };
  struct List {
    Held first;
    std::size_t size;

    Held operator[](std::size_t i) const {
      return {first.type, static_cast<const char*>(first.address) + i * first.type->size};
    }
  };
  struct Node {
    const TypeText* type;
    const Object* object;
    std::uint32_t count;                       ///< The number of its fields, without the span.
    static constexpr std::uint32_t entry = 0;  // NOLINT(readability-identifier-naming): it stands in for a member.
  };

  NodeGraph(Grammar& grammar, const ObjectRef& root, WrittenSpans spans)
      : grammar_(&grammar), root_(&root), children_{&grammar, spans, nullptr} {}

  /// Returns where the grammar keeps the KnownShapes for this kind of graph.
  static Owned& ShapesIn(Grammar& grammar) { return grammar.shapes_of_nodes; }

  [[nodiscard]] Held root() const { return {&Described<ObjectRef>::kType, root_}; }
  [[nodiscard]] bool has_given_up() const { return has_given_up_; }

  /// Returns the type of the node in `held`, or null if it holds no node.
  REFLIR_INLINE const TypeText* TypeOf(Held held) {
    const Object* object = ObjectIn(held);
    return object != nullptr && BuiltinOf(object) == Builtin::kNone ? &grammar_->Describe(object->GetTypeInfo())
                                                                    : nullptr;
  }

  /// Whether the value of a field or an item whose type is a term is not null.
  REFLIR_INLINE bool HoldsNode(Held held) { return ObjectIn(held) != nullptr; }

  /// Says that this item of a list is needed soon.
  REFLIR_INLINE static void Prefetch(Held item) {
    if (item.type->kind == FieldKind::kRef) REFLIR_PREFETCH(static_cast<const ObjectRef*>(item.address)->get());
  }

  /// Returns a node without counting it as written.
  Node Peek(Held held) { return Checked(ObjectIn(held), *TypeOf(held)); }

  /// Whether Open, or for a list NoteList, may be called any number of times for this value. Only then can it be
  /// cached.
  REFLIR_INLINE bool IsOrdinary(Held held, const TypeText& type, bool /*defines*/) {
    return type.is_variable || type.is_tiny || !IsShared(ObjectIn(held));
  }
  REFLIR_INLINE bool IsOrdinary(Held list) {
    const Object* array = list.type->kind != FieldKind::kSequence ? ObjectIn(list) : nullptr;
    return array == nullptr || !IsShared(array) || (BuiltinOf(array) == Builtin::kArray && ItemsOf(array).empty());
  }

  /// Returns a node that is about to be written. It is called each time, so a shared node shows here on its second
  /// visit.
  REFLIR_INLINE Node Open(Held held, const TypeText& type, bool /*defines*/) {
    const Node node = Checked(ObjectIn(held), type);
    if (type.is_variable) {
      if (met_.Add(node.object)) CheckVariable(node);
    } else if (IsShared(node.object) && !type.is_tiny && !met_.Add(node.object)) {
      GiveUp();
    }
    return node;
  }

  /// Does what Open does and returns the node's usual form, if nothing about the node needs a closer look. Otherwise
  /// returns null.
  REFLIR_INLINE const Form* OpenQuickly(Held held, Node& node) {
    const Object* const object = ObjectIn(held);
    const TypeText* const type = object != nullptr ? grammar_->Find(Lifetime::CachedIndex(*object)) : nullptr;
    return type != nullptr && type->quick_form != nullptr && OpenAs(*type, held, node) ? type->quick_form : nullptr;
  }

  /// Does the same if the node has this type, which must have a `quick_form`. Otherwise returns false.
  REFLIR_INLINE bool OpenAs(const TypeText& type, Held held, Node& node) {
    const Object* const object = ObjectIn(held);
    if (object == nullptr || &object->GetTypeInfo() != type.info || IsShared(object) || children_.HasSpan(type, object))
      return false;
    PrefetchAfter(object);
    node = {&type, object, type.fields_before_span};
    return true;
  }

  REFLIR_INLINE static Held FieldOf(const Node& node, std::uint32_t position) {
    const FieldInfo& field = *node.type->fields[position];
    return {field.type, field.In(node.object)};
  }

  /// The same for a caller that has the field at hand.
  REFLIR_INLINE static Held FieldOf(const Node& node, const ShapeTree::Step& step) {
    return {step.type, reinterpret_cast<const char*>(node.object) + step.offset};
  }

  Leaf LeafOf(Held held) {
    const FieldType& type = *held.type;
    if (IsString(type)) return Leaf::Text(TextAt(type, held.address));
    if (type.kind <= FieldKind::kDataType)
      return Leaf::Scalar(ScalarAt(type, held.address), type.kind == FieldKind::kFloat && type.size == 4);
    return LeafOfOther(held);
  }

  // These two are quicker than LeafOf, since they keep the value in registers.

  /// Sets `text` to the string in `held`. Returns false if that is no string.
  REFLIR_INLINE bool TextOf(Held held, std::string_view& text) {
    const Object* object = nullptr;
    if (held.type->kind == FieldKind::kStdString) {
      text = *static_cast<const std::string*>(held.address);
    } else if (held.type->kind == FieldKind::kString) {
      text = static_cast<const String*>(held.address)->view();
    } else if (held.type->kind > FieldKind::kDataType && (object = ObjectIn(held)) != nullptr &&
               BuiltinOf(object) == Builtin::kString) {
      text = static_cast<const StringNode*>(object)->view();
    } else {
      return false;
    }
    return true;
  }

  /// Returns the bits of an integer, or else UINT64_MAX. It may also return that for an integer.
  REFLIR_INLINE static std::uint64_t NumberOf(Held held) {
    if (held.type->kind == FieldKind::kUInt && held.type->size == 1) return ReadAs<std::uint8_t>(held.address);
    if (held.type->kind != FieldKind::kInt && held.type->kind != FieldKind::kUInt) return UINT64_MAX;
    return ScalarAt(*held.type, held.address).bits();
  }

  /// Sets `list` to the items of `held`. Returns false if that is no list.
  REFLIR_INLINE bool ListOf(Held held, List& list) {
    if (held.type->kind == FieldKind::kSequence) {
      const FieldType::Contents items = held.type->open(held.address);
      list = {{held.type->parts[0], items.data}, items.count};
      PrefetchAfter(items.data);
    } else if (const Object* array = ObjectIn(held); array != nullptr && BuiltinOf(array) == Builtin::kArray) {
      list = {{&AnyType(), ItemsOf(array).data()}, ItemsOf(array).size()};
    } else {
      list = {};
      return held.type->kind == FieldKind::kArray;
    }
    return true;
  }

  /// Is called each time that a list is written, to detect a shared one.
  REFLIR_INLINE void NoteList(Held held) {
    if (!IsOrdinary(held) && !met_.Add(ObjectIn(held))) GiveUp();
  }

  /// Whether the field differs from its default, and so has to be written. The answer must agree with the Flattener's.
  REFLIR_INLINE bool Shows(const Node& node, std::uint32_t position) {
    const FieldInfo& field = *node.type->fields[position];
    const bool is_set = field.shortcut == Shortcut::kRef && RefAt(field, node.object) != nullptr;
    return (is_set && RefAt(field, node.type->table->defaults()) == nullptr) || Differs(node, position);
  }

  static bool IsLabelled(Held /*held*/) { return false; }
  /// Whether the variables in this field are defined there.
  static bool Defines(const Node& /*node*/, std::uint32_t /*position*/) { return false; }
  /// If false, the node must be written in the generic form.
  static bool MayTakeForm(const Node& /*node*/) { return true; }
  /// Whether an earlier round found that the node would take in the token after it.
  static bool NeedsBrackets(const Node& /*node*/) { return false; }
  /// Whether labels may be defined in the node's blocks.
  static bool HasBlocks(const Node& /*node*/) { return false; }
  /// Says that the parser looks for a label's definition at the current end of the text.
  static void NoteRoomForLabels() {}
  /// Asks for a call of FormWriter::Resume, after whatever is handed over next has been written.
  static void ResumeLater(std::size_t /*floor*/) {}

  // The FormWriter hands work over through these. Only a TermPrinter can do it.
  TokenId FirstTokenOf(const FieldType& /*type*/, Held /*value*/) {
    GiveUp();
    return kOther;
  }
  bool TryPrintFunction(const auto&... /*anything*/) {
    GiveUp();
    return false;
  }
  void PutLabel(Held /*held*/) { GiveUp(); }
  void PutGeneric(const auto&... /*anything*/) { GiveUp(); }
  void PutDefinitions(const auto&... /*anything*/) { GiveUp(); }
  void PutRest(const auto&... /*anything*/) { GiveUp(); }
  void PutValue(const auto&... /*anything*/) { GiveUp(); }
  void PutCustomPieces(const auto&... /*anything*/) { GiveUp(); }

 private:
  void GiveUp() { has_given_up_ = true; }

  REFLIR_INLINE const Object* ObjectIn(Held held) {
    const FieldKind kind = held.type->kind;
    if (kind == FieldKind::kRef || kind == FieldKind::kArray) return static_cast<const ObjectRef*>(held.address)->get();
    if (kind == FieldKind::kAny) return static_cast<const Any*>(held.address)->object();
    GiveUp();
    return nullptr;
  }

  /// Returns the node, and gives up if its type is not plain or its span has to be written.
  REFLIR_INLINE Node Checked(const Object* object, const TypeText& type) {
    if (!type.is_plain || children_.HasSpan(type, object)) GiveUp();
    if (type.table->may_hide_fields()) CheckVisitAttrs(*object);
    return {&type, object, type.fields_before_span};
  }

  REFLIR_NOINLINE Leaf LeafOfOther(Held held) {
    const Object* object = ObjectIn(held);
    if (object != nullptr)
      return BuiltinOf(object) == Builtin::kString ? Leaf::Text(static_cast<const StringNode*>(object)->view())
                                                   : Leaf();
    if (held.type->kind == FieldKind::kAny) return Leaf::Scalar(*static_cast<const Any*>(held.address));
    return Leaf::Scalar(Any());
  }

  /// The general case of Shows. It gives up for a default that is neither a scalar, a string, null nor an empty list.
  REFLIR_NOINLINE bool Differs(const Node& node, std::uint32_t position) {
    const TypeText& type = *node.type;
    const FieldInfo& field = *type.fields[position];
    if (type.Needs(position) || (type.is_variable && position == type.name)) return true;
    const Held usual{field.type, field.In(type.table->defaults())};
    if (List list{}; IsList(field.declared_type())) {
      if (!type.table->IsRequired(field) && (!ListOf(usual, list) || list.size != 0)) GiveUp();
      return !ListOf(FieldOf(node, position), list) || list.size != 0;
    }
    const Leaf leaf = LeafOf(usual);
    if (leaf.kind == Leaf::kOther) GiveUp();
    return leaf != LeafOf(FieldOf(node, position));
  }

  /// Gives up unless the variable is only a name, which no other variable has. Such a name means the same wherever it
  /// appears, so scopes need not be followed.
  REFLIR_NOINLINE void CheckVariable(const Node& node) {
    const TypeText& type = *node.type;
    const std::size_t known = names_.size();
    const bool has_own_name = type.name != kNoField && names_.Intern(grammar_->NameSpaceOf(type),
                                                                     LeafOf(FieldOf(node, type.name)).text) == known;
    if (!has_own_name || (known == 0 && HasOuterDefinitions(root_->get()))) GiveUp();
    for (std::uint32_t i = 0; i < node.count; ++i) {
      if (i != type.name && Shows(node, i)) GiveUp();
    }
  }

  Grammar* grammar_;
  const ObjectRef* root_;
  WrittenChildren children_;
  AddressSet<> met_;  ///< The variables, shared nodes and shared lists that have been written.
  Symbols names_;     ///< The names of those variables.
  bool has_given_up_ = false;
};

}  // namespace reflir::detail::text
