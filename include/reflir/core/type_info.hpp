// What is known about a node type at run time.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <reflir/core/effects.hpp>
#include <reflir/fwd.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// The greatest number of steps from a node type up to Object.
inline constexpr std::size_t kMaxTypeDepth = 15;

/// How nodes of a type compare. Set it with `static constexpr NodeKind kNodeKind = ...;`. Subtypes inherit it.
enum class NodeKind : std::uint8_t {
  kValue,      ///< By fields.
  kSymbol,     ///< By fields. Substitute also matches it by fields, so it suits a name that refers to something.
  kVariable,   ///< By the position of its definition, or by identity when it is free.
  kSingleton,  ///< By identity. It is never copied, and its creator finds it again when a file is loaded.
};

namespace detail {

class FieldRecorder;
struct CastKey;
struct DeclaredLexicon;
struct TypeRecord;

/// The objects that hold something other than fields.
enum class Builtin : std::uint8_t { kNone, kString, kArray, kMap, kNDArray };

/// A bit map with which equality and hashing read a node word by word, without its field table. A type has one only if
/// its compared fields are all Refs and 64-bit integers, declared in the order of their addresses; otherwise the plan
/// is 0. Each word after the header has two bits, from the lowest up: kNumberWord, kRefWord, or 0 to skip the word. A
/// single 1 marks the end. So on a 64-bit machine, `{Ref<Term> operand; std::int64_t count;}` has 0b1'01'10.
using WordPlan = std::uint32_t;
inline constexpr WordPlan kNumberWord = 1;
inline constexpr WordPlan kRefWord = 2;

/// The value of TypeInfo::features until impl/structure/features.hpp has computed them.
inline constexpr std::uint16_t kUnknownFeatures = 0x100;

/// A type's index as a node's header stores it. An index that does not fit becomes 0, which means "ask the registry".
constexpr std::uint16_t ShortIndex(std::uint32_t index) {
  return index <= 0xFFFF ? static_cast<std::uint16_t>(index) : 0;
}

/// The functions that the core needs from reflection, which it cannot include. impl/node/reflection.hpp supplies them.
struct ReflectionHooks {
  void (*clear_caches)(Object& node);
  std::string (*signature)(const TypeInfo& type);
  bool (*has_field_at)(const Object& node, const void* address);
};

}  // namespace detail

/// The run-time description of a node type. It is initialised at compile time, so nodes work before any registration
/// has run. Each module (the executable, or a shared library) may hold its own TypeInfo for the same type, so compare
/// `hash()` and never addresses.
struct TypeInfo {
  /// The key hashes of Object, each ancestor and the type itself, indexed by depth, and then zeros. This is a Cohen
  /// display: a type is a subtype of T if the entry at T's depth is T's hash.
  std::array<std::uint64_t, kMaxTypeDepth + 1> lineage{};
  std::uint64_t own_hash = 0;  ///< A copy of `lineage[depth]`, which takes one load less.
  std::string_view key{};
  const TypeInfo* parent = nullptr;
  std::uint32_t depth = 0;
  std::uint32_t size = 0;
  std::uint32_t alignment = 0;
  NodeKind kind = NodeKind::kValue;
  detail::Builtin builtin = detail::Builtin::kNone;
  std::uint8_t size_class = 0;  ///< The pool's size class, or 0 for a string or a node that is not pooled.
  /// The bits of detail::Feature, filled on first use.
  mutable std::atomic<std::uint16_t> features{detail::kUnknownFeatures};

  /// These construct, copy and destroy a node in memory that the caller manages. `construct` and `copy` are null if the
  /// type does not allow them. `destruct` returns the start of the node's memory.
  Object* (*construct)(const TypeInfo& self, void* memory) = nullptr;
  Object* (*copy)(const TypeInfo& self, void* memory, const Object& from) = nullptr;
  void* (*destruct)(const TypeInfo& self, Object* node) = nullptr;

  /// Records the type's own fields, without its parent's. Null for the core's objects, which have none.
  void (*describe)(detail::FieldRecorder& recorder) = nullptr;
  /// A class's own VisitAttrs.
  void (*visit)(const Object& node, AttrVisitor& visitor) = nullptr;
  Any (*structural_key)(const Object& node) = nullptr;
  /// The type's own Verify, without its ancestors'.
  void (*verify)(const TypeInfo& self, const Object& node, Diagnostics& diagnostics) = nullptr;
  /// The type's own EffectsOf or IsPure.
  Effects (*effects)(const TypeInfo& self, const Object& node) = nullptr;
  /// The type's own kSyntax.
  const Syntax* syntax = nullptr;
  const detail::DeclaredLexicon* lexicon = nullptr;
  const detail::ReflectionHooks* hooks = nullptr;
  detail::CastKey* cast_key = nullptr;

  /// Whether `lineage` is final. It changes only if different types share a key; see impl/node/cast_keys.hpp.
  mutable std::atomic<bool> settled{true};
  /// The members below are filled on first use.
  mutable std::atomic<std::uint16_t> index{0};  ///< The ShortIndex, which each new node's header copies.
  mutable std::atomic<detail::WordPlan> words{0};
  mutable std::atomic<detail::TypeRecord*> record{nullptr};
  mutable std::atomic<const FieldTable*> fields{nullptr};

  /// The hash that identifies the type in every module.
  [[nodiscard]] std::uint64_t hash() const { return own_hash; }
  /// Whether this type is `base` or a subtype of it. This costs one comparison.
  [[nodiscard]] bool IsSubtypeOf(const TypeInfo& base) const { return lineage[base.depth] == base.hash(); }
};

}  // namespace reflir
