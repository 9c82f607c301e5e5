// The field table: the one description of a type's fields that all generic code is written against.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/core/any.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// Where the variables that a field defines are visible.
enum class Reach : std::uint8_t {
  kOwnNode,     ///< Only inside the node that has the field, as a function's parameters are.
  kOnwards,     ///< In the rest of the list that contains the node, as a statement's declaration is.
  kThroughout,  ///< In the whole of the list that contains the node, as a label is.
};

namespace detail {
struct RegionKind;
}  // namespace detail

/// The options of a field. There is none for its default value, which is whatever a default-constructed node holds.
struct FieldOptions {
  /// The field is left out of equality and hashing, as spans and names are. It is still printed, walked and saved.
  bool ignored = false;
  /// The field binds the variables in it. Without a `scope` or a `reach`, they are visible in the whole of its node.
  bool definition = false;
  /// MakeNode and the loaders refuse a node that gives no value for this field.
  bool required = false;
  /// MakeNode may omit the field even if it is a Ref that defaults to null, and Diagnose allows nulls in it. Ignored
  /// fields are optional too.
  bool optional = false;
  /// Inclusive bounds on a number, or on each number in a sequence. See CheckBounds.
  std::optional<double> min{};
  std::optional<double> max{};
  /// A former name, which MakeNode and the loaders still accept.
  std::string_view alias{};
  std::string_view doc{};
  /// `scope` lists the fields in which this field's variables are visible, as in "cond, body". On a field that is not a
  /// `definition`, `scope` and `reach` apply to the variables that the nodes in the field declare with a `reach` of
  /// their own.
  std::string_view scope{};
  Reach reach = Reach::kOwnNode;
  /// In Python, the field can be given only by keyword, in constructors and in `case` patterns. This suits a field that
  /// many types inherit.
  bool keyword_only = false;
  /// If a rule builds a node without setting this field, the field is copied from the node that the rule replaces. A
  /// type may have eight such fields.
  bool carry_over = false;
  /// For a list with a scope or with Reach::kOnwards: the variables that its items declare become visible only after
  /// the last item, as in the parallel binding `let x = y, y = x`.
  bool together = false;
  /// The variable in this field names its node, as a function's name does. It is a definition with
  /// Reach::kThroughout, and Diagnose allows no two of one name in a list.
  bool symbol = false;

  // The rest declare control flow; see docs/guides/ssa.md.

  /// kSsaRegion or kAssignedRegion, for a list of blocks or of instructions.
  const detail::RegionKind* region = nullptr;
  /// The field's node is a basic block, and the variable in the field is its label. It is a definition with
  /// Reach::kThroughout.
  bool label = false;
  /// The field holds a block's last instruction, for a block that keeps it apart from its body.
  bool terminator = false;
  /// The field holds the labels of the blocks that may run next.
  bool successor = false;
  /// For a single successor: the field with the values for that block's parameters.
  std::string_view arguments{};
  /// For an instruction's result: the field with the expression that computes it. A pattern that meets the result's
  /// variable is matched against that expression.
  std::string_view stands_for{};
};

/// The options for one member of a plain struct.
///
///     static constexpr reflir::FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
struct FieldNote {
  std::string_view name;
  FieldOptions options;
};

/// The kinds of field that generic code distinguishes. "parts" says what FieldType::parts lists for the kind.
enum class FieldKind : std::uint8_t {
  kNull,  ///< std::monostate
  kBool,
  kInt,  ///< Also an enum, as is kUInt.
  kUInt,
  kFloat,
  kDataType,
  kStdString,
  kString,
  kRef,
  kArray,  ///< parts: the item
  kMap,    ///< parts: the key and the value
  kAny,
  kCache,
  kSequence,    ///< std::vector and std::array; parts: the item
  kOptional,    ///< parts: the value
  kVariant,     ///< parts: the alternatives
  kDictionary,  ///< std::map and std::unordered_map; parts: the key and the value
  kStruct,
  kCustom,  ///< parts: what FieldTraits encodes it as
};

/// A type-erased description of a field's C++ type, with the functions that read and write such a field. There is one
/// for each field type, however many node types use it.
struct FieldType {
  /// Contiguous items and their number; or, for a variant, the alternative and its index.
  struct Contents {
    const void* data;
    std::size_t count;
  };
  using Entries = detail::LeanVector<detail::Pair<const void*, const void*>>;

  FieldKind kind = FieldKind::kNull;
  bool may_hold_nodes = false;
  std::uint32_t size = 0;
  std::span<const FieldType* const> parts{};
  const TypeInfo* node_type = nullptr;  ///< kRef and kCache
  bool is_narrow_enum = false;          ///< An enum that cannot hold every number of its size.

  /// These do what Any::From, Any::cast and Any::is do for the C++ type. `holds` is null for kCache.
  Any (*get)(const void* field) = nullptr;
  void (*set)(void* field, const Any& value) = nullptr;
  bool (*holds)(const Any& value) = nullptr;

  void (*clear)(void* field) = nullptr;                        ///< kCache
  Contents (*open)(const void* field) = nullptr;               ///< kSequence, kOptional and kVariant
  Entries (*entries)(const void* field) = nullptr;             ///< kDictionary, in the order of the keys
  const FieldTable& (*fields)() = nullptr;                     ///< kStruct
  detail::Owned (*encode)(const void* field) = nullptr;        ///< kCustom
  void (*decode)(void* field, const void* encoded) = nullptr;  ///< kCustom

  /// Both are empty unless the type is an enum. A string type that Python declares may have them too, and then holds
  /// only the names of its enumerators.
  std::string_view enum_name{};
  std::span<const Enumerator> enumerators{};
};

namespace detail {

/// The commonest field types, which generic code reads and writes without a call through the FieldType.
enum class Shortcut : std::uint8_t {
  kNone,
  kRef,
  kInt64 = static_cast<std::uint8_t>(Any::Kind::kInt),
  kFloat64 = static_cast<std::uint8_t>(Any::Kind::kFloat),
};

}  // namespace detail

/// One row of a FieldTable.
struct FieldInfo {
  std::string_view name;
  /// The field's offset in bytes from the node's Object, or from the start of a nested struct.
  std::ptrdiff_t offset = 0;
  const FieldType* type = nullptr;
  detail::Shortcut shortcut = detail::Shortcut::kNone;
  FieldOptions options;
  /// A field whose variables are visible in only some of the node's fields gets one bit as its `scope_bit`. The fields
  /// that see those variables have that bit set in `covered_by`.
  std::uint32_t scope_bit = 0;
  std::uint32_t covered_by = 0;
  /// For a `carry_over` field, the bit in the node's header that says that the field was set explicitly. Otherwise 0.
  std::uint8_t stated_bit = 0;
  /// `is_arguments` says that another field names this one as its `arguments`. `partner` is the index of the field that
  /// this one's `arguments` or `stands_for` names, or -1.
  bool is_arguments = false;
  std::int16_t partner = -1;
  /// The size of an integer or an enum of 1 or 4 bytes that has no bounds to check. Otherwise 0.
  std::uint8_t small_size = 0;
  /// The type that a field of type Any is known to hold, or null. Fields that Python declares have one. Use only its
  /// kind and its parts, and not its functions.
  const FieldType* narrowed = nullptr;

  /// `narrowed` if there is one, and otherwise `type`.
  [[nodiscard]] const FieldType& declared_type() const { return narrowed != nullptr ? *narrowed : *type; }
  /// The field's address in the node or struct at `origin`.
  [[nodiscard]] const void* In(const void* origin) const { return static_cast<const char*>(origin) + offset; }
  [[nodiscard]] void* In(void* origin) const { return static_cast<char*>(origin) + offset; }
  /// Whether the field is a Cache, which is never compared, walked or saved.
  [[nodiscard]] bool is_cache() const { return type->kind == FieldKind::kCache; }
  /// Whether the field is a definition with neither a scope nor a reach.
  [[nodiscard]] bool defines_for_whole_node() const {
    return options.definition && options.reach == Reach::kOwnNode && scope_bit == 0;
  }

  /// The field's value in the node or struct at `origin`.
  [[nodiscard]] REFLIR_INLINE Any Read(const void* origin) const {
    const void* field = In(origin);
    if (shortcut >= detail::Shortcut::kInt64) [[likely]] {
      return {detail::Adopt{}, static_cast<Any::Kind>(shortcut), detail::ReadAs<std::uint64_t>(field)};
    }
    if (shortcut == detail::Shortcut::kRef) return *static_cast<const ObjectRef*>(field);
    Any value = type->get(field);  // Rebuilt from its parts, so that the paths above can keep the result in registers.
    const Any::Kind kind = value.kind();
    const std::uint64_t bits = value.bits();
    static_cast<void>(value.Detach());
    return {detail::Adopt{}, kind, bits};
  }
};

/// The fields of a node type, its parent's first, or of a nested struct. Get one from FieldsOf.
class FieldTable {
 public:
  static constexpr std::size_t kMaxFields = 256;

  /// The type's key, or "struct", for messages.
  [[nodiscard]] std::string_view owner() const { return owner_; }
  [[nodiscard]] auto begin() const { return static_cast<const FieldInfo*>(fields_.begin()); }
  [[nodiscard]] auto end() const { return static_cast<const FieldInfo*>(fields_.end()); }
  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  const FieldInfo& operator[](std::size_t index) const {
    detail::CheckIndex(index, size(), "a field table");
    return fields_[index];
  }

  /// The fields that are not caches.
  [[nodiscard]] std::span<const FieldInfo> stored() const { return {stored_.begin(), stored_.size()}; }
  /// The fields that equality and hashing look at.
  [[nodiscard]] std::span<const FieldInfo> compared() const { return {compared_.begin(), compared_.size()}; }
  /// Whether two nodes of the type are equal exactly when their compared fields are. It is false for a variable, a
  /// singleton, a type with a StructuralKey, and a type that may define variables.
  [[nodiscard]] bool compares_plainly() const { return compares_plainly_; }
  /// Whether some field has a `reach`, so that the node declares variables for the list that contains it.
  [[nodiscard]] bool hands_up() const { return hands_up_; }
  /// The `region` of a field that has one, or null.
  [[nodiscard]] const detail::RegionKind* region() const { return region_; }
  /// The fields through which a walk may reach other nodes.
  [[nodiscard]] std::span<const FieldInfo> links() const { return {links_.begin(), links_.size()}; }

  /// The fields that a rule's result takes from the node that it replaces: those that are `ignored` or `carry_over`.
  [[nodiscard]] std::span<const FieldInfo> carried() const { return {carried_.begin(), carried_.size()}; }

  /// `may_hide_fields` says that a class has bytes that belong to no recorded field. They may be padding, or a member
  /// that VisitAttrs visits only under some condition. `may_hide_links` says that a Ref would fit in those bytes.
  [[nodiscard]] bool may_hide_fields() const { return may_hide_fields_; }
  [[nodiscard]] bool may_hide_links() const { return may_hide_links_; }
  /// Whether a field has a `min` or a `max`.
  [[nodiscard]] bool has_bounds() const { return has_bounds_; }

  /// Returns the field with this name or alias, or null if there is none.
  [[nodiscard]] const FieldInfo* Find(std::string_view name) const {
    for (const FieldInfo& field : fields_) {
      if (detail::SameText(field.name, name)) return &field;
    }
    return FindAlias(name);
  }

  /// Returns the field with this name or alias. If there is none, it throws an AttributeError that lists the fields.
  [[nodiscard]] const FieldInfo& Get(std::string_view name) const {
    const FieldInfo* field = Find(name);
    if (field == nullptr) ThrowUnknown(name);
    return *field;
  }

  /// A default-constructed node or struct, as an origin for FieldInfo::In.
  [[nodiscard]] const void* defaults() const { return defaults_; }
  /// The field's value in that instance.
  [[nodiscard]] Any DefaultOf(const FieldInfo& field) const { return field.Read(defaults_); }

  /// Whether MakeNode needs a value for the field: it has the option `required`, or it is a Ref that is not optional
  /// and would be left null.
  [[nodiscard]] bool IsRequired(const FieldInfo& field) const {
    const FieldOptions& options = field.options;
    return options.required || (field.type->kind == FieldKind::kRef && !options.optional && !options.ignored &&
                                !static_cast<const ObjectRef*>(field.In(defaults_))->defined());
  }

 private:
  friend class detail::FieldRecorder;

  REFLIR_API [[nodiscard]] REFLIR_NOINLINE const FieldInfo* FindAlias(std::string_view name) const;

  REFLIR_API [[noreturn]] REFLIR_COLD void ThrowUnknown(std::string_view name) const;

  std::string_view owner_;
  detail::LeanVector<FieldInfo> fields_;
  detail::LeanVector<FieldInfo> stored_;
  detail::LeanVector<FieldInfo> compared_;
  detail::LeanVector<FieldInfo> links_;
  detail::LeanVector<FieldInfo> carried_;
  bool compares_plainly_ = false;
  bool hands_up_ = false;
  bool has_bounds_ = false;
  bool may_hide_links_ = false;
  bool may_hide_fields_ = false;
  const detail::RegionKind* region_ = nullptr;
  const void* defaults_ = nullptr;
  detail::Owned prototype_;                  ///< Owns the instance that `defaults_` points into.
  detail::LeanVector<detail::Owned> texts_;  ///< Owns the strings that the fields' names and options view.
};

namespace detail {

template <class T8, class T16, class T32, class T64>
T64 ReadInteger(const void* field, std::size_t size) {
  if (size == 8) return ReadAs<T64>(field);
  if (size == 4) return ReadAs<T32>(field);
  return size == 2 ? T64{ReadAs<T16>(field)} : T64{ReadAs<T8>(field)};
}

/// Returns what `type.get` would for the kinds up to kDataType, without the indirect call.
inline Any ScalarAt(const FieldType& type, const void* field) {
  switch (type.kind) {
    case FieldKind::kBool: return ReadAs<bool>(field);
    case FieldKind::kInt: return ReadInteger<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(field, type.size);
    case FieldKind::kUInt:
      return ReadInteger<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(field, type.size);
    case FieldKind::kFloat: return type.size == 4 ? Any(ReadAs<float>(field)) : Any(ReadAs<double>(field));
    case FieldKind::kDataType: return *static_cast<const DataType*>(field);
    default: return {};
  }
}

/// Returns the text of a field of kind kStdString or kString.
inline std::string_view TextAt(const FieldType& type, const void* field) {
  return type.kind == FieldKind::kString ? static_cast<const String*>(field)->view()
                                         : std::string_view(*static_cast<const std::string*>(field));
}

/// Returns what a field of this type holds for one of its enumerators.
inline Any ValueOf(const FieldType& type, const Enumerator& enumerator) {
  if (type.kind == FieldKind::kString) return enumerator.name;
  return type.kind == FieldKind::kUInt ? Any(static_cast<std::uint64_t>(enumerator.value)) : Any(enumerator.value);
}

inline const void* ItemAt(const FieldType& type, FieldType::Contents contents, std::size_t index) {
  return static_cast<const char*>(contents.data) + index * type.parts[0]->size;
}

}  // namespace detail

/// Returns a field type's name for messages, such as "sequence<Ref<calc.Term>>".
REFLIR_API [[nodiscard]] std::string FieldTypeName(const FieldType& type);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/field.ipp>
#endif
