// Turning decoded values into nodes, with the rules for schema change that both formats share.
//
// JsonLoader, BinaryLoader and the text parser decode their input into Anys, and a Loader builds the nodes. A file is a
// table of entries, each of which may refer only to earlier ones. So one pass builds the graph, without recursion over
// nodes, and no cycle can arise. A node is built in one of two ways:
// - AddCurrentNode is the fast path, for a node that was saved with exactly the versions and fields that its type has
//   now. It assigns the values in the order of the field table, and looks up no name.
// - AddNode takes named values. It runs the upgrades, finds each field by name or alias, and checks `required`.
//
// Both convert and check each value as MakeNode does, and end by calling the type's creator. Suppose that Delay is at
// version 1, whose upgrade replaces `seconds` with `millis`, and that a file has a Delay of version 0:
//
//     Step     What happens
//     AddNode  It gets {seconds: 2}. The saved versions differ from the current ones.
//     Upgrade  The upgrades of any ancestors run, and then Delay's, which leaves {millis: 2000}.
//     Set      `millis` is found, charged to the ExpansionBudget, converted and assigned.
//     Finish   The creator runs, if there is one, and the result becomes the next entry.
//
// A file of format version 1 may need two passes; see VersionsInFormat1.
#pragma once

#include <cstdint>
#include <reflir/impl/io/enum_names.hpp>
#include <reflir/impl/io/load_limits.hpp>
#include <reflir/impl/io/versions.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/node_builder.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/reflect/attrs.hpp>
#include <span>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Returns `value` without the members that the structs in `type` do not have, for `skip_unknown_fields`. The recursion
/// is safe, since ExpansionBudget has already bounded the depth.
REFLIR_LAZY
Any WithoutUnknownMembers(const FieldType& type, const Any& value) {
  const auto clean = [](const FieldType* part, const Any& inner) { return WithoutUnknownMembers(*part, inner); };
  const CaseNode* marked = value.as<CaseNode>();
  if (type.kind == FieldKind::kCustom) return clean(type.parts[0], value);
  if (marked != nullptr && (type.kind == FieldKind::kVariant || marked->index == CaseNode::kEngaged)) {
    const std::size_t index = type.kind == FieldKind::kVariant ? marked->index : 0;
    if (index >= type.parts.size()) return value;
    return Make<CaseNode>(marked->index, clean(type.parts[index], marked->value));
  }
  if (type.kind == FieldKind::kOptional) return clean(type.parts[0], value);
  if (type.kind == FieldKind::kSequence && value.as<ArrayNode>() != nullptr) {
    Array<Any> items;
    for (const Any& item : ItemsOf(value)) items.push_back(clean(type.parts[0], item));
    return items;
  }
  if ((type.kind != FieldKind::kDictionary && type.kind != FieldKind::kStruct) || value.as<MapNode>() == nullptr)
    return value;
  Map<Any, Any> entries;
  for (const auto& [key, inner] : EntriesOf(value)) {
    if (type.kind == FieldKind::kDictionary) {
      entries.Set(key, clean(type.parts[1], inner));
    } else if (const FieldInfo* member = type.fields().Find(key.template cast<std::string_view>())) {
      entries.Set(key, clean(member->type, inner));
    }
  }
  return entries;
}

REFLIR_LAZY
class Loader {
 public:
  Loader(const LoadOptions& options, std::size_t file_size) : options_(options), budget_(options, file_size) {
    Registry::Get().Sync();
  }

  [[nodiscard]] const LoadOptions& options() const { return options_; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  void CheckCount(std::size_t count) const {
    if (count > options_.max_nodes) ThrowBeyondOption("the file has too many nodes", "max_nodes", options_.max_nodes);
  }

  /// Makes room for as many entries as the file is likely to have.
  void Expect(std::size_t count) { entries_.MakeRoom(count); }

  /// Returns the entry with this id. Only earlier entries can be referred to, which rules out cycles.
  [[nodiscard]] REFLIR_INLINE const ObjectRef& Entry(std::int64_t id) const {
    if (static_cast<std::uint64_t>(id) >= size()) ThrowNotEarlier(id);
    return entries_[id];
  }

  template <class T>
  T Convert(const Any& value) {
    budget_.Charge(Described<T>::kType, value);
    return value.cast<T>();
  }

  /// Makes a CaseNode, and remembers it for CheckCasesUsed.
  Any Case(std::int64_t index, Any value) { return cases_.push_back(Make<CaseNode>(index, std::move(value))); }

  static void Insert(Map<Any, Any>& map, const Any& key, Any value) {
    const std::size_t size = map.size();
    map.Set(key, std::move(value));
    if (map.size() == size) throw ValueError("the key ", Brief(key), " occurs twice");
  }

  REFLIR_INLINE void Add(ObjectRef entry) {
    if (!cases_.empty()) CheckCasesUsed();
    entries_.push_back(std::move(entry));
  }

  /// Adds an entry that is an array, a map or a string.
  void AddValue(const Any& value) {
    if (value.as<ArrayNode>() == nullptr && value.as<MapNode>() == nullptr && !value.is<String>()) {
      ThrowWrongValue("an Array, a Map or a String", value);
    }
    Add(Share(value.object()));
  }

  /// Adds a node that was saved at `versions`, and empties `fields`.
  void AddNode(const TypeInfo& type, const Versions& versions, std::vector<NamedValue>& fields) {
    ObjectRef node = is_scanning_versions_ ? ObjectRef(Make<ArrayNode>()) : Build(type, versions, fields);
    fields.clear();
    if (is_scanning_versions_) cases_.clear();
    Add(std::move(node));
  }

  /// Records that a file of format version 1 has a node of exactly this type, which was saved at this version.
  void NoteVersion(const TypeInfo& type, std::uint32_t version) { noted_[&RecordOf(type)] = version; }

  /// Returns the Versions for a node in a file of format version 1, which records only the node's own version.
  ///
  /// The node may need the version of an ancestor too (see UnrecordedAncestor). The file reveals that only through a
  /// node of exactly the ancestor's type, which may come later. In that case the loader stops building nodes, and only
  /// scans the rest of the file for versions. The caller then reads the whole file again; see BeginSecondPass.
  Versions VersionsInFormat1(const TypeInfo& type, std::uint32_t own) {
    NoteVersion(type, own);
    Versions versions = CurrentVersions(type);
    versions[type.depth] = own;
    const TypeInfo* ancestor = UnrecordedAncestor(type);
    const auto given = options_.ancestor_versions != nullptr ? *options_.ancestor_versions
                                                             : Lazily<Map<String, std::uint32_t>, Late>();
    if (const std::uint32_t* noted = ancestor != nullptr ? noted_.Find(&RecordOf(*ancestor)) : nullptr) {
      versions[ancestor->depth] = *noted;
    } else if (ancestor != nullptr && !given.contains(ancestor->key)) {
      if (has_all_versions_) ThrowUnrecorded(type, *ancestor);
      is_scanning_versions_ = true;
    }
    for (const auto& [key, version] : given) SetAncestorVersion(versions, type, key, version);
    return versions;
  }

  /// Whether the loader is only scanning for versions. AddNode then adds a placeholder, and AddCurrentNode must not be
  /// used.
  [[nodiscard]] bool is_scanning_versions() const { return is_scanning_versions_; }

  /// Tells the loader that every version in the file has been noted. Returns true if it was only scanning, in which
  /// case the entries are dropped and the caller must read the file again.
  bool BeginSecondPass() {
    has_all_versions_ = true;
    if (is_scanning_versions_) entries_.clear();
    return Exchange(is_scanning_versions_, false);
  }

  /// The fast path, which looks up no name. `read(field)` returns the value of each stored field in turn.
  /// `still_matches()` is asked after each value and at the end. If it is false, this adds nothing and returns false.
  template <class Read, class StillMatches>
  REFLIR_INLINE bool AddCurrentNode(const TypeInfo& type, Read read, StillMatches still_matches) {
    Object* draft = NewDraft(type);
    ObjectRef owner(Adopt{}, draft);
    const FieldTable& table = FieldsOf(type);
    for (const FieldInfo& field : table.stored()) {
      Any value = read(field);
      if (!still_matches()) break;
      Fill(table, field, draft, std::move(value));
    }
    if (!still_matches()) {
      cases_.clear();
      return false;
    }
    Add(Created(std::move(owner)));
    return true;
  }

  /// Assigns one field of a node under construction. Only a value that holds an object is charged to the budget.
  REFLIR_INLINE void Fill(const FieldTable& table, const FieldInfo& field, void* draft, Any&& value) {
    if (AssignAsItIs(field, draft, std::move(value))) return;
    // NOLINTBEGIN(bugprone-use-after-move): it is moved only on success.
    if (value.object() == nullptr) {
      if (!AssignSmall(field, draft, value)) ConvertAndAssign(table, field, draft, value);
      return;
    }
    Assign(table, field, draft, value);
    // NOLINTEND(bugprone-use-after-move)
  }

  /// Makes a node from named values, after any upgrades, without adding it as an entry.
  [[nodiscard]] ObjectRef Build(const TypeInfo& type, const Versions& versions, std::span<const NamedValue> fields) {
    NodeBuilder builder = NodeBuilder::Blank(type);
    if (versions == CurrentVersions(type)) {
      for (const NamedValue& field : fields) Set(builder, field.name, field.value);
    } else {
      Map<Any, Any> saved;
      for (const NamedValue& field : fields) Insert(saved, field.name, field.value);
      auto upgraded = Downcast<Map<String, Any>>(saved);
      Upgrade(type, versions, upgraded);
      for (const auto& [name, value] : upgraded) Set(builder, name, value);
    }
    builder.CheckFlaggedGiven();
    return builder.Finish();
  }

 private:
  /// Runs the upgrades that the fields need, the ancestors' first.
  static void Upgrade(const TypeInfo& type, const Versions& versions, Map<String, Any>& fields) {
    if (type.depth > 1) Upgrade(*type.parent, versions, fields);
    const std::uint32_t saved = versions[type.depth];
    if (saved > VersionOf(type)) {
      throw ValueError(type.key, " was saved at version ", saved, ", but this program knows it only up to version ",
                       VersionOf(type));
    }
    if (saved < VersionOf(type) && ExtrasOf(type)->upgrade) ExtrasOf(type)->upgrade(fields, saved);
  }

  [[noreturn]] REFLIR_COLD static void ThrowUnrecorded(const TypeInfo& type, const TypeInfo& ancestor) {
    throw ValueError("the file has format version 1, and does not say whether its ", type.key,
                     " needs the upgrade of its ancestor ", ancestor.key,
                     "; give the version that the ancestor had then in LoadOptions::ancestor_versions");
  }

  [[noreturn]] REFLIR_COLD void ThrowNotEarlier(std::int64_t id) const {
    throw ValueError("it refers to node ", id, static_cast<std::uint64_t>(id) == size() ? ", which is itself" : "",
                     "; a node may refer only to earlier ones");
  }

  /// Throws if a CaseNode of this entry is still referred to. A variant or optional field unwraps its CaseNode, so one
  /// that is still held was stored as it is, for example in an Any, and the node would load with a wrong value.
  REFLIR_NOINLINE void CheckCasesUsed() {
    for (; !cases_.empty(); cases_.pop_back()) {
      if (!cases_.back().unique()) throw TypeError("it has a variant or optional value where its type has none");
    }
  }

  void Set(NodeBuilder& builder, std::string_view name, const Any& value) {
    const FieldInfo* field = options_.skip_unknown_fields ? builder.table().Find(name) : &builder.table().Get(name);
    if (field == nullptr) return;
    if (field->is_cache())
      throw AttributeError(builder.table().owner(), '.', name, " is a cache, which files do not hold");
    builder.MarkGiven(*field);
    Assign(builder.table(), *field, builder.origin(), value);
  }

  REFLIR_NOINLINE void Assign(const FieldTable& table, const FieldInfo& field, void* draft, const Any& value) {
    // Checking each item of a long Array again for every node that shares it would take quadratic time, so the result
    // is cached. So is that of a container with names of enumerators: converting it makes a copy, which must be shared
    // as the original was.
    const Object* shared = IsCostlySharedContainer(*field.type, value) ? value.object() : nullptr;
    if (const Checked* checked = shared != nullptr ? checked_.Find({shared, KeyOf(field)}) : nullptr) {
      *static_cast<ObjectRef*>(field.In(draft)) = checked->converted;
      return;
    }
    try {
      budget_.Charge(*field.type, value);
    } catch (Error& error) {
      error.AddContext(table.owner(), '.', field.name);
      throw;
    }
    ConvertAndAssign(table, field, draft,
                     options_.skip_unknown_fields ? WithoutUnknownMembers(*field.type, value) : value);
    if (shared != nullptr)
      checked_[{shared, KeyOf(field)}] = {Share(shared), *static_cast<ObjectRef*>(field.In(draft))};
  }

  static bool IsCostlySharedContainer(const FieldType& type, const Any& value) {
    constexpr std::size_t kLong = 16;
    if (type.kind != FieldKind::kArray && type.kind != FieldKind::kMap) return false;
    const Object* held = value.object();
    if (held == nullptr || !IsShared(held) || !IsContainer(held)) return false;
    return MayHoldEnums(type) ||
           (BuiltinOf(held) == Builtin::kArray ? ItemsOf(held).size() : EntriesOf(held).size()) > kLong;
  }

  /// The second half of the key in `checked_`. Fields of one type make the same checks, unless they have bounds.
  static const void* KeyOf(const FieldInfo& field) {
    return field.options.min || field.options.max ? static_cast<const void*>(&field) : field.type;
  }

  struct Checked {
    ObjectRef original;  ///< Keeps its address from being reused.
    ObjectRef converted;
  };

  LoadOptions options_;
  ExpansionBudget budget_;
  /// The shared containers that have been converted, by container and KeyOf the field.
  PointerMap<Checked, PointerPair> checked_;
  Lazily<PointerMap<std::uint32_t>, Late> noted_;  ///< Versions, by TypeRecord.
  bool is_scanning_versions_ = false;
  bool has_all_versions_ = false;
  Lazily<LeanVector<ObjectRef>, Late> entries_;
  /// The CaseNodes of the current entry, inner ones first.
  Lazily<LeanVector<Ref<CaseNode>>, Late> cases_;
};

}  // namespace reflir::detail
