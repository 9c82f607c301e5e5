// Preserving sharing in a Mutate, which visits a shared node once for each path to it. See recursion_engine.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/rebuild.hpp>
#include <reflir/impl/structure/tensor_content.hpp>
#include <utility>

namespace reflir::detail {

/// Sorts graphs into classes of alike ones, by value numbering. Alike is stricter than StructuralEqual: ignored fields
/// and the order of a map's entries count, and a variable is alike only to itself. So nothing is lost if one graph of a
/// class is used in place of another.
///
/// The parts of a vertex are the values of its fields, with each child replaced by the first graph of the child's
/// class. Two vertices are alike if they have the same type and the same parts, so no comparison goes deeper than one
/// vertex.
REFLIR_LAZY
class AlikeGraphs {
 public:
  /// Returns the first graph met that is alike to this one, which represents the class.
  const Object* ClassOf(const Object* root) {
    open_.PopTo(0);
    work_.PopTo(0);
    work_.push_back(Share(root));
    // The parts of the innermost open vertex are at the end of `work_`. Each child in turn is replaced by its class.
    for (std::size_t next = 0; next < work_.size() || !open_.empty();) {
      if (next == work_.size()) {
        const Open open = open_.Pop();
        Close(open);
        next = open.position + 1;
      } else if (const Object* child = ChildOf(work_[next]); child == nullptr || HasIdentity(child)) {
        ++next;
      } else if (const Known* known = known_.Find(child)) {
        work_[next++] = Share(known->first);
      } else {
        open_.push_back({next, work_.size()});
        next = work_.size();
        AddPartsOf(child);
      }
    }
    return work_[0].object();
  }

  /// Records that `first` represents the node's class, so that later calls need not look inside. It keeps the node
  /// alive.
  void Remember(const Object* node, const Object* first) { known_[node] = {Share(node), first}; }

 private:
  struct Open {
    std::size_t position;  ///< Of the vertex itself in `work_`.
    std::size_t first_part;
  };
  struct Known {
    ObjectRef node;  ///< Held so that no other node gets its address.
    const Object* first = nullptr;
  };
  struct Class {
    const Object* first;
    std::size_t first_part;
    std::size_t part_count;
  };

  /// Whether the vertex is alike only to itself.
  static bool HasIdentity(const Object* node) {
    const TypeInfo& type = node->GetTypeInfo();
    return type.kind >= NodeKind::kVariable || (type.builtin == Builtin::kNone && type.hooks == nullptr);
  }

  void AddPartsOf(const Object* node) {
    if (BuiltinOf(node) == Builtin::kNone) return AddFields(FieldsOf(node->GetTypeInfo()), node);
    if (BuiltinOf(node) == Builtin::kArray) {
      for (const Any& item : ItemsOf(node)) work_.push_back(item);
    } else if (BuiltinOf(node) == Builtin::kMap) {
      for (const auto& [key, value] : EntriesOf(node)) {
        work_.push_back(key);
        work_.push_back(value);
      }
    } else if (BuiltinOf(node) == Builtin::kNDArray) {
      work_.push_back(HashContent<Late>(*static_cast<const NDArrayNode*>(node)));
    }
  }

  void AddFields(const FieldTable& table, const void* origin) {
    for (const FieldInfo& field : table.stored()) AddValue(*field.type, field.In(origin));
  }

  void AddValue(const FieldType& type, const void* field) {
    if (type.kind == FieldKind::kStruct) return AddFields(type.fields(), field);
    if (type.kind != FieldKind::kSequence && type.kind != FieldKind::kOptional && type.kind != FieldKind::kVariant) {
      work_.push_back(type.get(field));
      return;
    }
    const FieldType::Contents contents = type.open(field);
    work_.push_back(contents.count);
    if (type.kind == FieldKind::kVariant) return AddValue(*type.parts[contents.count], contents.data);
    for (std::size_t i = 0; i < contents.count; ++i) AddValue(*type.parts[0], ItemAt(type, contents, i));
  }

  bool Fits(const Class& known, const Object* node, std::size_t first_part) {
    if (known.first->GetTypeInfo().hash() != node->GetTypeInfo().hash()) return false;
    if (known.part_count != work_.size() - first_part) return false;
    for (std::size_t i = 0; i < known.part_count; ++i) {
      const Any& part = parts_[known.first_part + i];
      const Any& other = work_[first_part + i];
      if (part != other || (part.kind() == Any::Kind::kFloat && part.bits() != other.bits())) return false;
    }
    return BuiltinOf(node) != Builtin::kNDArray ||
           SameContent<Late>(*static_cast<const NDArrayNode*>(node), *static_cast<const NDArrayNode*>(known.first));
  }

  /// Finds or creates the class of a vertex whose parts are complete, and puts that in the vertex's place in `work_`.
  void Close(Open open) {
    const Object* node = work_[open.position].object();
    std::uint64_t hash = node->GetTypeInfo().hash();
    for (std::size_t i = open.first_part; i < work_.size(); ++i) hash = HashMix(hash, work_[i].hash());
    const std::uint32_t* found =
        by_hash_.Find(hash, [&](std::uint32_t id) { return Fits(classes_[id], node, open.first_part); });
    const Object* first = found != nullptr ? classes_[*found].first : node;
    if (found == nullptr) {
      by_hash_.MakeRoom();
      classes_.push_back({node, parts_.size(), work_.size() - open.first_part});
      for (std::size_t i = open.first_part; i < work_.size(); ++i) parts_.push_back(std::move(work_[i]));
      by_hash_.Add(hash, static_cast<std::uint32_t>(classes_.size() - 1));
    }
    // A vertex that only its parent and `work_` hold cannot come up again, and needs no entry.
    if (first == node || Lifetime::Count(*node) > 2) Remember(node, first);
    work_.PopTo(open.first_part);
    work_[open.position] = Share(first);
  }

  Stack<Open> open_;
  Stack<Any> work_;
  Stack<Class> classes_;
  Stack<Any> parts_;
  IdTable<> by_hash_;
  PointerMap<Known> known_;
};

/// Remembers the results of each node, and replaces a new result by an earlier one of the same node that is alike.
REFLIR_LAZY
class SharedResults {
 public:
  /// Whether a binder has had two different results, so that the new graph may bind its variables twice.
  [[nodiscard]] bool has_split_binder() const { return has_split_binder_; }

  void Unify(const Object* node, Outcome& outcome) {
    const Object* result = outcome.changed ? outcome.node.get() : node;
    if (result == nullptr) return;
    First& first = firsts_[node];
    if (!first.node.defined()) first = {Share(node), Share(result)};
    if (first.result.get() != result) outcome.Set(node, Earliest(node, first.result.get(), result));
  }

 private:
  struct First {
    ObjectRef node;  ///< Held so that no other node gets its address.
    ObjectRef result;
  };

  /// Returns the earliest result of `node` that is alike to `result`. `first` is its first result of all.
  REFLIR_NOINLINE ObjectRef Earliest(const Object* node, const Object* first, const Object* result) {
    if (likeness_.get() == nullptr) likeness_ = Owned(new AlikeGraphs<Late>());
    auto& likeness = *likeness_.get<AlikeGraphs<Late>>();
    const Object* usual = likeness.ClassOf(first);
    likeness.Remember(first, usual);
    const Object* kind = likeness.ClassOf(result);
    if (kind == usual) return Share(first);
    ChildList children;
    children.AddChildrenOf(node);
    has_split_binder_ = has_split_binder_ || OpensScope(node, {children.nodes.begin(), children.nodes.end()});
    ObjectRef& earliest = others_[{node, kind}];
    if (!earliest.defined()) likeness.Remember((earliest = Share(result)).get(), kind);
    return earliest;
  }

  PointerMap<First> firsts_;
  PointerMap<ObjectRef, PointerPair> others_;  ///< The results that differ from the first, by the node and their class.
  Owned likeness_;                             ///< An AlikeGraphs, made on first use.
  bool has_split_binder_ = false;
};

}  // namespace reflir::detail
