// The structural hash of each vertex, from its own fields and its children.
//
// A vertex is hashed in two steps. LocalHash starts from the hash of the type's key, mixes in the plain values of the
// compared fields, and lists the children. HashPolicy::Leave then mixes in the children's hashes. For `1 + 2`:
//
//     hash(1)     = MixWord(hash of Int, 1)
//     hash(1 + 2) = MixChildren(hash of Add, hash(1), hash(2))
//
// No address enters a hash, so it is the same in every process. hash.ipp has a faster path that must give the same
// values.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/bottom_up.hpp>
#include <reflir/impl/structure/tensor_content.hpp>

namespace reflir::detail {

/// Does half the work of HashMix. The rotation brings the best bits of the product to the low end, where tables look.
constexpr std::uint64_t MixWord(std::uint64_t state, std::uint64_t word) {
  return std::rotl((state + word) * 0x9E3779B97F4A7C15, 29);
}

/// Mixes in the hashes of two children with one multiplication. MixWord is nearly linear, so each term of the sum has a
/// rotation of its own. Otherwise `1 + 4` and `2 + 3` would collide.
constexpr std::uint64_t MixChildren(std::uint64_t state, std::uint64_t first, std::uint64_t second) {
  return MixWord(std::rotl(state, 21) + std::rotl(first, 43), second);
}

inline std::uint64_t MixAll(std::uint64_t state, LeanSpan<const std::uint64_t> children) {
  for (std::size_t i = 0; i < children.size(); i += 2)
    state = MixChildren(state, children[i], i + 1 < children.size() ? children[i + 1] : 0);
  return state;
}

/// Hashes what one vertex holds itself, and lists the children whose hashes complete it.
REFLIR_LAZY
class LocalHash {
 public:
  REFLIR_INLINE static std::uint64_t Of(const Object* node, ChildList& children) {
    const TypeInfo& type = node->GetTypeInfo();
    if (type.builtin != Builtin::kNone || type.structural_key != nullptr) {
      return LocalHash(type.hash(), children).WithoutFields(node);
    }
    return OfFields(type.hash(), FieldsOf(type), node, children);
  }

 private:
  LocalHash(std::uint64_t state, ChildList& children) : state_(state), children_(&children) {}

  REFLIR_INLINE static std::uint64_t OfFields(std::uint64_t state, const FieldTable& table, const void* origin,
                                              ChildList& children) {
    std::uint64_t count = 0;
    for (const FieldInfo& field : table.compared()) {
      if (field.shortcut == Shortcut::kInt64) {
        state = MixWord(state, ReadAs<std::uint64_t>(field.In(origin)));
      } else if (field.shortcut != Shortcut::kRef) {
        state = LocalHash(state, children).WithField(*field.type, field.In(origin));
      } else if (const Object* child = RefAt(field, origin)) {
        ++count;
        children.nodes.push_back(child);
      } else {
        state = HashMix(state, count);  // The count tells (x, null) from (null, x).
      }
    }
    return state;
  }

  REFLIR_NOINLINE std::uint64_t WithField(const FieldType& type, const void* field) {
    Add(type, field);
    return state_;
  }

  /// Hashes a vertex that is not compared by its fields: a built-in object, or a node with a StructuralKey.
  REFLIR_NOINLINE std::uint64_t WithoutFields(const Object* node) {
    const TypeInfo& type = node->GetTypeInfo();
    if (type.structural_key != nullptr) {
      Add(KeepIn(children_->temporaries, type.structural_key(*node)));
    } else if (type.builtin == Builtin::kArray) {
      for (const Any& item : ItemsOf(node)) Add(item);
    } else if (type.builtin == Builtin::kMap) {
      children_->AddItemsOf(node);  // Its entries are hashed in HashPolicy<Late>::Leave, in no order.
    } else if (type.builtin == Builtin::kString) {
      Add(Any(Share(node)));
    } else {
      Mix(HashContent(*static_cast<const NDArrayNode*>(node)));
    }
    return state_;
  }

  void Mix(std::uint64_t value) { state_ = HashMix(state_, value); }

  void Add(const Object* child) {
    Mix(child != nullptr ? 1 : 0);
    children_->Add(child);
  }

  void Add(const Any& value) {
    const Object* child = ChildOf(value);
    if (child != nullptr) {
      Add(child);
    } else {
      Mix(value.hash());
    }
  }

  void Add(const FieldType& type, const void* field) {
    switch (type.kind) {
      case FieldKind::kStdString:
      case FieldKind::kString: return Mix(HashBytes(TextAt(type, field)));
      case FieldKind::kRef:
      case FieldKind::kArray:
      case FieldKind::kMap: return Add(ChildAt(type, field));
      case FieldKind::kAny: return Add(*static_cast<const Any*>(field));
      case FieldKind::kSequence:
      case FieldKind::kOptional:
      case FieldKind::kVariant: {
        const FieldType::Contents contents = type.open(field);
        Mix(contents.count);
        if (type.kind == FieldKind::kVariant) return Add(*type.parts[contents.count], contents.data);
        for (std::size_t i = 0; i < contents.count; ++i) Add(*type.parts[0], ItemAt(type, contents, i));
        return;
      }
      case FieldKind::kDictionary: {
        const FieldType::Entries entries = type.entries(field);
        Mix(entries.size());
        for (const auto& [key, value] : entries) {
          Add(*type.parts[0], key);
          Add(*type.parts[1], value);
        }
        return;
      }
      case FieldKind::kStruct: state_ = OfFields(state_, type.fields(), field, *children_); return;
      case FieldKind::kInt: return Mix(ScalarAt(type, field).bits());
      case FieldKind::kCustom: return Add(*type.parts[0], children_->temporaries.push_back(type.encode(field)).get());
      default: return Mix(ScalarAt(type, field).hash());
    }
  }

  std::uint64_t state_;
  ChildList* children_;
};

/// The BottomUp policy of StructuralHash. A variable is hashed by its compared fields alone, like any other node.
/// Numbering variables as they are met would make the hash depend on sharing.
REFLIR_LAZY
struct HashPolicy {
  REFLIR_INLINE static bool Enter(const Object* node, std::uint64_t& hash, ChildList& children) {
    hash = LocalHash<Late>::Of(node, children);
    return true;
  }

  REFLIR_INLINE static void Leave(const Object* node, std::uint64_t& hash, LeanSpan<std::uint64_t> results) {
    hash = BuiltinOf(node) == Builtin::kMap ? HashMix(hash, SumOfEntries(node, results)) : MixAll(hash, results);
  }

  /// Adds up the hashes of a Map's entries, so that their order does not matter.
  REFLIR_NOINLINE static std::uint64_t SumOfEntries(const Object* node, LeanSpan<std::uint64_t> results) {
    auto result = results.begin();
    const auto next = [&](const Any& value) { return ChildOf(value) != nullptr ? *result++ : value.hash(); };
    std::uint64_t sum = 0;
    for (const auto& [key, value] : EntriesOf(node)) {
      const std::uint64_t key_hash = next(key);
      sum += HashMix(HashMix(0, key_hash), next(value));
    }
    return sum;
  }
};

/// Hashes many roots, which may lie inside each other, in linear time overall. The roots must outlive the hasher.
REFLIR_LAZY
class RememberingHasher {
 public:
  RememberingHasher() { bottom_up_.RememberAll(); }
  std::uint64_t operator()(const Object* node) {
    HashPolicy<Late> policy;
    return bottom_up_.Run(node, policy);
  }

 private:
  Lazily<BottomUp<std::uint64_t>, Late> bottom_up_;
};

}  // namespace reflir::detail
