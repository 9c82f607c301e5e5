// Saving a graph: deciding what is written for each node and value. The formats differ only in how they spell it.
//
// Saving has three parts. A NodeTable (impl/structure/node_table.hpp) numbers the distinct nodes, children first. The
// Encoder goes through those entries, and takes each field apart by its FieldType. A sink, such as JsonWriter or
// BinaryWriter, turns the resulting calls into bytes. For `Add(x, x)` with `x = Num(1)`:
//
//     Entry  Calls to the sink
//     0      NodeEntry(0, Num, write), in which write(value) calls Int(1)
//     1      NodeEntry(1, Add, write), in which write(lhs) and write(rhs) each call Reference(0)
//
// The Encoder never looks a child up. The table stores each entry's edges in order, and WriteChild takes the next one
// from `cursor_`. So the Encoder must meet a node's children in exactly the order in which ForEachEdge lists them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/ndarray.hpp>
#include <reflir/impl/io/enum_names.hpp>
#include <reflir/impl/io/versions.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/node_table.hpp>
#include <reflir/reflect/attrs.hpp>
#include <utility>

namespace reflir::detail {

/// How deep values may nest within one field. Only a struct that holds its own type can get near it.
inline constexpr int kMaxValueDepth = 40;

/// Whether the reader will know a value's type from its field, and how wide a float is.
enum class Typing : std::uint8_t { kUnknown, kKnown, kFloat32 };

/// Which of a loader's checks are made when saving, so that what is saved can be loaded again.
enum class SaveChecks : std::uint8_t {
  kNone,      ///< For text that shows a graph, which may be a faulty one.
  kFields,    ///< The bounds of each field.
  kCreators,  ///< Also that each creator accepts a copy of its node. For a file, which may replace a good one.
};

/// Throws for a type whose nodes have no written form.
inline void CheckWritable(const TypeInfo& type) {
  const TypeExtras* extras = ExtrasOf(type);
  if (type.hooks == nullptr) throw TypeError("a ", type.key, " cannot be saved");
  if (type.kind == NodeKind::kSingleton && (extras == nullptr || !extras->creator)) {
    throw TypeError("the singleton ", type.key, " cannot be saved, since it has no creator to find it again");
  }
}

/// `Sink` has the functions NodeEntry, ValueEntry and TensorEntry, which write an entry, and Int, Scalar, Name, Text,
/// Reference, List, Pairs, Struct and Case, which write a value. Those for compound values get callbacks for the parts.
template <class Sink, class Table>
class Encoder {
  using Vertex = typename Table::Vertex;
  using Cursor = typename Table::Cursor;

 public:
  Encoder(const Table& table, Sink& sink, SaveChecks checks) : table_(&table), sink_(&sink), checks_(checks) {}

  void Run() {
    Registry::Get().Sync();
    table_->ForEachEntry([&](const Vertex& vertex) {
      const Object* node = vertex.node;
      cursor_ = {*table_, vertex};
      if (BuiltinOf(node) == Builtin::kNone) {
        const TypeInfo& type = node->GetTypeInfo();
        sink_->NodeEntry(vertex.id, type, FieldWriter{this, node});
        if (PlainSlotOf(type) != &type) Check(*node);
      } else if (BuiltinOf(node) == Builtin::kNDArray) {
        sink_->TensorEntry(vertex.id, *static_cast<const NDArrayNode*>(node));
      } else {
        sink_->ValueEntry(vertex.id, node->GetTypeKey(), [&] { WriteBuiltin(node); });
      }
    });
  }

 private:
  /// Writes one field of `node`. This is not a lambda, since the compiler would not inline one.
  struct FieldWriter {
    REFLIR_INLINE void operator()(const FieldInfo& field) const { encoder->WriteField(field, node); }

    Encoder* encoder;
    const Object* node;
  };

  /// The type's slot in `plain_types_`. TypeInfos lie side by side in memory, so dividing the address by roughly their
  /// size spreads them over the slots.
  REFLIR_INLINE const TypeInfo*& PlainSlotOf(const TypeInfo& type) {
    return plain_types_[reinterpret_cast<std::uintptr_t>(&type) / 256 % plain_types_.size()];
  }

  /// Makes the checks in `checks_`. If nodes of this type need none, the type is noted so that they skip this call.
  REFLIR_NOINLINE void Check(const Object& node) {
    const TypeInfo& type = node.GetTypeInfo();
    const FieldTable& fields = FieldsOf(type);
    const TypeExtras* extras = checks_ == SaveChecks::kCreators && type.copy != nullptr ? ExtrasOf(type) : nullptr;
    const bool has_creator = extras != nullptr && extras->creator;
    if (checks_ != SaveChecks::kNone && type.construct == nullptr) {
      ThrowAbout(type, " cannot be saved, since loading needs a public default constructor");
    }
    if (fields.may_hide_fields()) CheckVisitAttrs(node);
    if (checks_ != SaveChecks::kNone && fields.has_bounds()) CheckBounds(node);
    if (has_creator) AskCreator(node, extras);
    if (!fields.may_hide_fields() && !fields.has_bounds() && !has_creator) PlainSlotOf(type) = &type;
  }

  static void AskCreator(const Object& node, const TypeExtras* extras) {
    try {
      CallCreator({Adopt{}, Lifetime::NewCopy(node)}, extras);
    } catch (Error& error) {
      error.AddContext("a ", node.GetTypeKey(), " cannot be saved, since its creator would refuse it on loading");
      throw;
    }
  }

  REFLIR_NOINLINE void WriteEnum(const FieldType& type, const Any& number) {
    const std::string_view name = NameAmong(type.enumerators, static_cast<std::int64_t>(number.bits()));
    if (!name.empty()) return sink_->Name(name, number);
    const std::string flags = FlagNames(type, number.bits());
    return flags.empty() ? sink_->Scalar(number, Typing::kKnown) : sink_->Name(flags, number);
  }

  void WriteMember(const FieldInfo& member, const void* origin, int depth) {
    try {
      if (checks_ != SaveChecks::kNone) CheckFieldBounds(member, origin);
    } catch (Error& error) {
      error.AddContext("the member ", Quoted(member.name), " of a struct cannot be saved");
      throw;
    }
    Write(*member.type, member.In(origin), depth);
  }

  REFLIR_INLINE void WriteField(const FieldInfo& field, const Object* node) {
    if (field.shortcut == Shortcut::kInt64 && field.type->enumerators.empty())
      return sink_->Int(ReadAs<std::int64_t>(field.In(node)));
    if (field.shortcut == Shortcut::kRef && RefAt(field, node) != nullptr) return WriteChild();
    Write(*field.type, field.In(node), 0);
  }

  /// Writes the next child: as a reference to its entry or, for a container without an entry, in place.
  REFLIR_INLINE void WriteChild() {
    const Vertex& child = cursor_.Next();
    if (child.in_place()) {
      WriteInPlace(child);
    } else {
      sink_->Reference(child.id);
    }
  }

  void WriteInPlace(const Vertex& child) {
    const Cursor outer = Exchange(cursor_, {*table_, child});
    WriteBuiltin(child.node);
    cursor_ = outer;
  }

  void WriteBuiltin(const Object* node) {
    if (BuiltinOf(node) == Builtin::kString) return sink_->Text(static_cast<const StringNode*>(node)->view());
    if (BuiltinOf(node) == Builtin::kArray) {
      return sink_->List(ItemsOf(node).size(), [&](std::size_t i) { Write(ItemsOf(node)[i]); });
    }
    const std::span<const MapNode::Entry> entries = EntriesOf(node);
    sink_->Pairs(
        entries.size(), [&](std::size_t i) { Write(entries[i].key); }, [&](std::size_t i) { Write(entries[i].value); });
  }

  void Write(const Any& value) {
    if (value.object() == nullptr) return sink_->Scalar(value, Typing::kUnknown);
    if (ChildOf(value) != nullptr) {
      WriteChild();
    } else {
      WriteBuiltin(value.object());
    }
  }

  /// Whether an optional that holds this would read back as empty.
  static bool LooksEmpty(const FieldType& type, const void* field) {
    if (type.kind == FieldKind::kRef) return ChildAt(type, field) == nullptr;
    if (type.kind == FieldKind::kAny) return !static_cast<const Any*>(field)->defined();
    if (type.kind == FieldKind::kCustom) return LooksEmpty(*type.parts[0], type.encode(field).get());
    return type.kind == FieldKind::kNull || type.kind == FieldKind::kOptional;
  }

  void Write(const FieldType& type, const void* field, int depth) {
    if (type.kind == FieldKind::kRef)
      return ChildAt(type, field) != nullptr ? WriteChild() : sink_->Scalar({}, Typing::kKnown);
    if (type.kind > FieldKind::kDataType) return WriteCompound(type, field, depth + 1);
    if (!type.enumerators.empty()) return WriteEnum(type, ScalarAt(type, field));
    sink_->Scalar(ScalarAt(type, field),
                  type.kind == FieldKind::kFloat && type.size == 4 ? Typing::kFloat32 : Typing::kKnown);
  }

  void WriteCompound(const FieldType& type, const void* field, int depth) {
    if (depth > kMaxValueDepth) {
      throw ValueError("a field nests values more than ", kMaxValueDepth, " deep; hold the inner ones by Ref");
    }
    const auto nothing = [](std::size_t /*i*/) {};
    switch (type.kind) {
      case FieldKind::kArray: return ChildAt(type, field) != nullptr ? WriteChild() : sink_->List(0, nothing);
      case FieldKind::kMap: return ChildAt(type, field) != nullptr ? WriteChild() : sink_->Pairs(0, nothing, nothing);
      case FieldKind::kAny: return Write(*static_cast<const Any*>(field));
      case FieldKind::kSequence: {
        const FieldType::Contents contents = type.open(field);
        return sink_->List(contents.count,
                           [&](std::size_t i) { Write(*type.parts[0], ItemAt(type, contents, i), depth); });
      }
      case FieldKind::kOptional: {
        const void* held = type.open(field).data;
        if (held == nullptr) return sink_->Scalar({}, Typing::kKnown);
        const auto write = [&] { Write(*type.parts[0], held, depth); };
        return LooksEmpty(*type.parts[0], held) ? sink_->Case(CaseNode::kEngaged, write) : write();
      }
      case FieldKind::kVariant: {
        const FieldType::Contents held = type.open(field);
        return sink_->Case(static_cast<std::int64_t>(held.count),
                           [&] { Write(*type.parts[held.count], held.data, depth); });
      }
      case FieldKind::kDictionary: {
        const FieldType::Entries entries = type.entries(field);
        return sink_->Pairs(
            entries.size(), [&](std::size_t i) { Write(*type.parts[0], entries[i].first, depth); },
            [&](std::size_t i) { Write(*type.parts[1], entries[i].second, depth); });
      }
      case FieldKind::kStruct:
        return sink_->Struct(type.fields(), [&](const FieldInfo& member) { WriteMember(member, field, depth); });
      case FieldKind::kCustom: return Write(*type.parts[0], type.encode(field).get(), depth);
      default: return sink_->Text(TextAt(type, field));
    }
  }

  const Table* table_;
  Sink* sink_;
  SaveChecks checks_;
  /// A direct-mapped cache of the types whose nodes need no check.
  LeanArray<const TypeInfo*, 64> plain_types_{};
  Cursor cursor_;
};

}  // namespace reflir::detail
