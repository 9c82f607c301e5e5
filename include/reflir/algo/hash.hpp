// A hash of a graph's structure that is the same in every process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/algo/detail/fold.hpp>
#include <reflir/algo/detail/tensor_content.hpp>
#include <span>

namespace reflir {
namespace detail {

/// Hashes what one vertex holds itself, and lists the children whose hashes complete it.
class LocalHash {
 public:
  LocalHash(const Object* node, ChildList& children) : state_(node->GetTypeInfo().hash()), children_(&children) {
    const TypeInfo& type = node->GetTypeInfo();
    if (type.structural_key != nullptr) {
      const auto key = std::make_shared<Any>(type.structural_key(*node));
      children.temporaries.push_back(key);
      Add(*key);
    } else if (type.builtin == Builtin::kNone) {
      Add(FieldsOf(type), node);
    } else if (type.builtin == Builtin::kArray) {
      for (const Any& item : ItemsOf(node)) Add(item);
    } else if (type.builtin == Builtin::kMap) {
      children.AddChildrenOf(node);  // Its entries are hashed in HashPolicy::Leave, in no order.
    } else if (type.builtin == Builtin::kString) {
      Add(Any(Share(node)));
    } else {
      Mix(HashContent(*static_cast<const NDArrayNode*>(node)));
    }
  }

  [[nodiscard]] std::uint64_t state() const { return state_; }

 private:
  void Mix(std::uint64_t value) { state_ = HashMix(state_, value); }

  void Add(const Object* child) {
    Mix(child != nullptr ? 1 : 0);
    children_->Add(child);
  }

  void Add(const Any& value) {
    const Object* child = ChildOf(value);
    child != nullptr ? Add(child) : Mix(value.hash());
  }

  void Add(const FieldTable& table, const void* origin) {
    for (const FieldInfo& field : table.stored()) {
      if (field.options.ignored) continue;
      if (field.type->kind == FieldKind::kRef) {
        Add(static_cast<const ObjectRef*>(field.In(origin))->get());
      } else {
        Add(*field.type, field.In(origin));
      }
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
      case FieldKind::kStruct: return Add(type.fields(), field);
      case FieldKind::kCustom:
        return Add(*type.parts[0], children_->temporaries.emplace_back(type.encode(field)).get());
      default: return Mix(ScalarAt(type, field).hash());
    }
  }

  std::uint64_t state_;
  ChildList* children_;
};

/// A variable is hashed by its compared fields alone. Numbering variables as they are met would make the hash
/// depend on sharing.
struct HashPolicy {
  static bool Enter(const Object* node, std::uint64_t& hash, ChildList& children) {
    hash = LocalHash(node, children).state();
    return true;
  }

  static void Leave(const Object* node, std::uint64_t& hash, std::span<std::uint64_t> results) {
    if (BuiltinOf(node) != Builtin::kMap) {
      for (const std::uint64_t result : results) hash = HashMix(hash, result);
      return;
    }
    auto result = results.begin();
    const auto next = [&](const Any& value) { return ChildOf(value) != nullptr ? *result++ : value.hash(); };
    std::uint64_t sum = 0;
    for (const auto& [key, value] : EntriesOf(node)) {
      const std::uint64_t key_hash = next(key);
      sum += HashMix(HashMix(0, key_hash), next(value));
    }
    hash = HashMix(hash, sum);
  }
};

/// Hashes many roots in linear time overall. They must outlive it.
class RememberingHasher {
 public:
  RememberingHasher() { fold_.RememberAll(); }
  std::uint64_t operator()(const Object* node) {
    HashPolicy policy;
    return fold_.Run(node, policy);
  }

 private:
  Fold<std::uint64_t> fold_;
};

}  // namespace detail

/// Values that are StructuralEqual, with any options, have the same hash. It never depends on addresses, sharing
/// or the order of registration, but it may change between releases, so do not save it.
[[nodiscard]] inline std::uint64_t StructuralHash(const Any& value) {
  const Object* root = detail::ChildOf(value);
  detail::HashPolicy policy;
  return root != nullptr ? detail::Fold<std::uint64_t>().Run(root, policy) : value.hash();
}

/// For unordered containers, with StructuralEqualTo.
struct StructuralHasher {
  std::size_t operator()(const Any& value) const { return StructuralHash(value); }
};

}  // namespace reflir
