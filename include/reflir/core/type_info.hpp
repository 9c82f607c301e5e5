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
  kSymbol,     ///< By fields, and Substitute finds it by them too: a name that stands for something.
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

/// How equality and hashing read a node whose compared fields are all Refs and 64-bit integers, in the order of their
/// addresses, or else 0. Each word after the header has two bits, from the lowest up, and then comes a single 1.
using WordPlan = std::uint32_t;
inline constexpr WordPlan kNumberWord = 1;
inline constexpr WordPlan kRefWord = 2;

inline constexpr std::uint16_t kUnknownFeatures = 0x100;

/// What a header keeps of a type's index. For 0, the registry is asked.
constexpr std::uint16_t ShortIndex(std::uint32_t index) {
  return index <= 0xFFFF ? static_cast<std::uint16_t>(index) : 0;
}

/// What the core needs from reflection, which it cannot include.
struct ReflectionHooks {
  void (*clear_caches)(Object& node);
  std::string (*signature)(const TypeInfo& type);
  bool (*has_field_at)(const Object& node, const void* address);
};

}  // namespace detail

/// One per type and module, initialised at compile time, so nodes work before any registration has run.
/// Two modules may each hold one for the same type: compare `hash()`, never addresses.
struct TypeInfo {
  /// The key hashes of Object, each ancestor and the type itself, by depth; then zeros.
  std::array<std::uint64_t, kMaxTypeDepth + 1> lineage{};
  std::string_view key{};
  const TypeInfo* parent = nullptr;
  std::uint32_t depth = 0;
  std::uint32_t size = 0;
  std::uint32_t alignment = 0;
  NodeKind kind = NodeKind::kValue;
  detail::Builtin builtin = detail::Builtin::kNone;
  std::uint8_t size_class = 0;  ///< In the pool, if that is known in advance.
  /// The bits of detail::Feature, filled on first use.
  mutable std::atomic<std::uint16_t> features{detail::kUnknownFeatures};

  /// These three work in place. The first two are null when the type does not allow them.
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

  /// Whether `lineage` is final. It changes only where different types share a key.
  mutable std::atomic<bool> settled{true};
  /// Filled on first use.
  mutable std::atomic<std::uint16_t> index{0};  ///< As a node's header has it.
  mutable std::atomic<detail::WordPlan> words{0};
  mutable std::atomic<detail::TypeRecord*> record{nullptr};
  mutable std::atomic<const FieldTable*> fields{nullptr};

  /// What identifies the type in every module.
  [[nodiscard]] std::uint64_t hash() const { return lineage[depth]; }
  /// True for `base` itself too. One comparison.
  [[nodiscard]] bool IsSubtypeOf(const TypeInfo& base) const { return lineage[base.depth] == base.hash(); }
};

}  // namespace reflir
