// The scope plan of a real vertex. scope_plan.hpp explains plans.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/scope_plan.hpp>

namespace reflir::detail {

/// Describes a vertex to a ScopePlanner: its edges, in the order of ChildList, and the parts that they belong to.
///
/// Most nodes are flat: each field holds at most one edge. The plan of such a node depends only on its type, its role,
/// and which of its children are null or may hand up definitions. So in a large graph it is cached by those.
REFLIR_LAZY
class VertexPlanner {
 public:
  /// With `compared`, a vertex is seen as equality sees it: without its ignored fields, or through its StructuralKey.
  explicit VertexPlanner(bool compared) : compared_(compared) {}

  /// Returns the steps for visiting the vertex in this role. They and `edges` are valid until the next call. The fields
  /// of a variable are always visited as uses.
  LeanSpan<const ScopeStep> Plan(const Object* node, ScopeOp role) {
    const TypeInfo& type = node->GetTypeInfo();
    if (type.kind == NodeKind::kVariable) role = ScopeOp::kUse;
    const bool has_key = compared_ && type.structural_key != nullptr;
    if (has_key || type.builtin != Builtin::kNone || type.kind == NodeKind::kSingleton)
      return OfOther(node, role, has_key);
    const std::uint64_t shape = ++planned_ > kCacheSize ? ListFlat(node, role) : 0;
    if (shape == 0) return OfRecord(node, role);
    if (cache_.empty()) cache_.resize(kCacheSize);
    Cached& cached = cache_[HashMix(type.hash(), shape) % kCacheSize];
    if (cached.type != &type || cached.shape != shape) {
      const LeanSpan<const ScopeStep> steps = OfRecord(node, role);
      cached = {&type, shape, {steps.begin(), steps.end()}};
    }
    return cached.steps;
  }

  [[nodiscard]] const Stack<const Object*>& edges() const { return planner_.edges.nodes; }
  /// The owners of the vertices that FieldTraits and StructuralKey have created.
  Temporaries& temporaries() { return planner_.edges.temporaries; }

  // The callbacks of ForEachEdge.
  void Edge(const FieldType& /*type*/, const void* /*field*/, const Object* child) { planner_.edges.Add(child); }
  void Custom(const FieldType& type, const void* field) {
    ForEachEdge(*type.parts[0], temporaries().push_back(type.encode(field)).get(), *this);
  }
  template <class Items>
  void List(const FieldType& /*type*/, const void* /*field*/, Items items) {
    Part(nullptr, nullptr, items);
  }
  void Struct(const FieldTable& table, const void* origin) {
    Part(&table, nullptr, [&] {
      for (const FieldInfo& field : compared_ ? table.compared() : table.stored()) {
        if (!field.type->may_hold_nodes && !field.options.definition) continue;
        Part(nullptr, &field, [&] { ForEachEdge(*field.type, field.In(origin), *this); });
      }
    });
  }

 private:
  /// Also the number of nodes that are planned before the cache is used, so that a small graph does not allocate it.
  static constexpr std::size_t kCacheSize = 128;

  struct Cached {
    const TypeInfo* type = nullptr;
    std::uint64_t shape = 0;
    LeanVector<ScopeStep> steps{};
  };

  /// Lists the edges of a flat node, and returns its role followed by two bits for each field. Returns 0 for any other.
  REFLIR_INLINE std::uint64_t ListFlat(const Object* node, ScopeOp role) {
    constexpr std::size_t kMostFields = 28;
    const FieldTable& table = FieldsOf(node->GetTypeInfo());
    if (table.links().size() > kMostFields) return 0;
    planner_.edges.nodes.PopTo(0);
    std::uint64_t shape = static_cast<std::uint64_t>(role) + 1;
    for (const FieldInfo& field : table.links()) {
      if (compared_ && field.options.ignored) continue;
      const FieldKind kind = field.type->kind;
      if (kind > FieldKind::kAny) return 0;
      const Object* child = kind == FieldKind::kAny ? ChildOf(*static_cast<const Any*>(field.In(node)))
                                                    : ChildAt(*field.type, field.In(node));
      shape <<= 2;
      if (child == nullptr) continue;
      planner_.edges.nodes.push_back(child);
      shape |= Has(child, kHandsUp) || BuiltinOf(child) == Builtin::kArray ? 3 : 1;
    }
    return shape;
  }

  REFLIR_NOINLINE LeanSpan<const ScopeStep> OfRecord(const Object* node, ScopeOp role) {
    planner_.Clear();
    Struct(FieldsOf(node->GetTypeInfo()), node);
    return edges().empty() ? LeanSpan<const ScopeStep>() : planner_.Plan(role);
  }

  /// Plans an Array as a list. The edges of any other such vertex are all visited in its own role.
  REFLIR_NOINLINE LeanSpan<const ScopeStep> OfOther(const Object* node, ScopeOp role, bool has_key) {
    planner_.Clear();
    if (has_key) {
      planner_.edges.Add(ChildOf(KeepIn(temporaries(), node->GetTypeInfo().structural_key(*node))));
    } else {
      Part(nullptr, nullptr, [&] { planner_.edges.AddItemsOf(node); });
    }
    return !has_key && BuiltinOf(node) == Builtin::kArray ? planner_.Plan(role) : planner_.EachEdge(role);
  }

  template <class Contents>
  void Part(const FieldTable* record, const FieldInfo* field, Contents contents) {
    const std::size_t part = planner_.Begin(edges().size(), record, field);
    contents();
    planner_.End(part, edges().size());
  }

  ScopePlanner<Late> planner_;
  LeanVector<Cached> cache_;
  std::size_t planned_ = 0;
  bool compared_;
};

}  // namespace reflir::detail
