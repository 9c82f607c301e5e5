// What a declaration's scope options mean: the order in which to visit one vertex's edges, and the scopes around each.
//
// Equality and every walk that resolves variables follow these plans. For `Let{var (scope "body"), value, body}`:
//
//     Open, Define var, Stash,  Use value,  Open, Restore, Use body, Close,  Drop
//
// and for a list of statements that hand up their definitions:
//
//     Open,  Hoist s1, Hoist s2,  Join s1, Join s2,  CloseList
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/children.hpp>

namespace reflir::detail {

enum class ScopeOp : std::uint8_t {
  // The roles in which a vertex is visited.
  kUse,
  kDefine,       ///< A pattern, whose variables are bound in the current scope.
  kDefineEarly,  ///< The same, ahead of the list that they cover throughout.
  kDefined,      ///< Such a pattern again, when its turn has come.
  kHoist,        ///< Only binds what it hands up with Reach::kThroughout.
  kHoistAll,     ///< Only binds all that it hands up.
  kJoin,         ///< The visit after kHoist. What it hands up with Reach::kOnwards stays bound.
  kJoinHoisted,  ///< The visit after kHoistAll.
  kJoinApart,    ///< kJoin for a list whose items do not see what the others hand up.
  // What Scopes::Apply does.
  kOpen,
  kClose,      ///< Bindings that were handed up move to the next scope out.
  kCloseList,  ///< They end here.
  kStash,      ///< Closes the scope, and keeps its bindings on a stack.
  kRestore,    ///< Binds those again that lie `index` places down that stack.
  kHandUp,     ///< The same, for an enclosing list.
  kDrop,       ///< Forgets the top `index` of them.
};

constexpr bool IsRole(ScopeOp op) { return op < ScopeOp::kOpen; }
constexpr bool IsPattern(ScopeOp op) { return op >= ScopeOp::kDefine && op <= ScopeOp::kDefined; }
constexpr bool IsHoist(ScopeOp op) { return op == ScopeOp::kHoist || op == ScopeOp::kHoistAll; }

struct ScopeStep {
  ScopeOp op;
  /// What is defined under this edge belongs to something above the vertex.
  bool outward;
  /// For a role, the edge.
  std::uint32_t index;
};

inline bool HandsUp(const Object* node) { return FieldsOf(node->GetTypeInfo()).hands_up(); }

/// As a root, such a vertex defines variables for a node that is not there. Anywhere else, it may open a scope.
inline bool HasOuterDefinitions(const Object* node) {
  if (BuiltinOf(node) != Builtin::kArray) return HandsUp(node);
  for (const Any& item : ItemsOf(node)) {
    if (item.object() != nullptr && HandsUp(item.object())) return true;
  }
  return false;
}

/// Plans one vertex at a time. The caller lists its edges in field order, and brackets them with Begin and End for
/// each record (the node or a nested struct), field and list.
REFLIR_LAZY
class ScopePlanner {
 public:
  /// A null stands for something else that has to keep its place among the edges.
  ChildList edges;

  void Clear() {
    parts_.PopTo(0);
    edges.nodes.PopTo(0);
    defines_ = defines_for_whole_node_ = false;
  }

  /// With neither a record nor a field, it is a list.
  std::size_t Begin(std::size_t edge, const FieldTable* record = nullptr, const FieldInfo* field = nullptr) {
    if (field != nullptr && field->options.definition) {
      defines_ = true;
      defines_for_whole_node_ = defines_for_whole_node_ || field->defines_for_whole_node();
    }
    parts_.push_back({record, field, static_cast<std::uint32_t>(edge), 0, 0});
    return parts_.size() - 1;
  }

  void End(std::size_t part, std::size_t edge) {
    parts_[part].last = static_cast<std::uint32_t>(edge);
    parts_[part].next = static_cast<std::uint32_t>(parts_.size());
  }

  /// Valid until the next call.
  const Stack<ScopeStep>& Plan(ScopeOp role) {
    steps_.PopTo(0);
    const Part& vertex = parts_[0];
    // A node that has definitions of its own is no pattern.
    if (IsPattern(role) && vertex.record != nullptr && (defines_ || vertex.record->hands_up())) role = ScopeOp::kUse;
    Visit(0, role, role != ScopeOp::kUse);
    return steps_;
  }

 private:
  using enum ScopeOp;

  struct Part {
    const FieldTable* record;
    const FieldInfo* field;
    std::uint32_t first;  ///< Its edges.
    std::uint32_t last;
    std::uint32_t next;  ///< The part after those inside it.

    [[nodiscard]] bool is_list() const { return record == nullptr && field == nullptr; }
  };

  /// How far the plan of a record has come. The masks are of FieldInfo::scope_bit.
  struct Progress {
    std::size_t record;
    ScopeOp role;
    bool outward;
    std::uint32_t begun = 0;
    std::uint32_t saved = 0;
    std::uint32_t visible = 0;
    std::array<std::uint8_t, 32> saved_position{};
  };

  void Emit(ScopeOp op, std::uint32_t index = 0, bool outward = false) { steps_.push_back({op, outward, index}); }

  void Visit(std::size_t at, ScopeOp role, bool outward) {
    const Part& part = parts_[at];
    if (IsPattern(role)) {
      for (std::uint32_t edge = part.first; edge < part.last; ++edge) Emit(role, edge, outward);
    } else if (role == kUse && NeedsScope(at)) {
      Enclose(at, kJoin, kCloseList);
    } else if (part.record == nullptr) {
      Inside(at, role, outward);
    } else if (IsHoist(role)) {
      Hoist(at, role, outward);
    } else {
      Fields({at, role == kJoinApart ? kJoin : role, outward});
    }
  }

  /// Gives what is handed up in this part a scope to live in.
  void Enclose(std::size_t at, ScopeOp join, ScopeOp closing) {
    Emit(kOpen);
    Visit(at, kHoist, false);
    Visit(at, join, false);
    Emit(closing);
  }

  template <class OnEdge, class OnPart>
  void ForEachItem(std::size_t at, OnEdge on_edge, OnPart on_part) const {
    std::uint32_t edge = parts_[at].first;
    for (std::size_t i = at + 1;; i = parts_[i].next) {
      const bool done = i == parts_[at].next;
      for (; edge < (done ? parts_[at].last : parts_[i].first); ++edge) on_edge(edge, edges.nodes[edge]);
      if (done) return;
      on_part(i);
      edge = parts_[i].last;
    }
  }

  [[nodiscard]] bool NeedsScope(std::size_t at) const {
    if (!parts_[at].is_list()) return parts_[at].record != nullptr && parts_[at].record->hands_up();
    bool found = false;
    ForEachItem(
        at, [&](std::uint32_t /*edge*/, const Object* node) { found = found || (node != nullptr && HandsUp(node)); },
        [&](std::size_t i) { found = found || (!parts_[i].is_list() && NeedsScope(i)); });
    return found;
  }

  /// The items of a field or a list. Definitions are handed up through one list, and a list in that keeps its own.
  void Inside(std::size_t at, ScopeOp role, bool outward) {
    const bool in_list = parts_[at].is_list();
    const bool is_apart = in_list && role == kJoinApart;
    if (is_apart) role = kJoin;
    std::uint32_t saved_groups = 0;
    const auto item = [&](auto visit) {
      if (is_apart) Emit(kOpen);
      visit();
      if (is_apart) {
        Emit(kStash);
        ++saved_groups;
      }
    };
    ForEachItem(
        at,
        [&](std::uint32_t edge, const Object* node) {
          if (role == kUse || node == nullptr || HandsUp(node) || (!in_list && BuiltinOf(node) == Builtin::kArray)) {
            item([&] { Emit(role, edge, outward); });
          } else if (!IsHoist(role)) {
            Emit(kUse, edge);
          }
        },
        [&](std::size_t i) {
          if (!in_list || !parts_[i].is_list()) {
            item([&] { Visit(i, role, outward); });
          } else if (!IsHoist(role)) {
            Visit(i, kUse, false);
          }
        });
    for (std::uint32_t down = saved_groups; down-- > 0;) Emit(kHandUp, down);
    if (saved_groups != 0) Emit(kDrop, saved_groups);
  }

  void Hoist(std::size_t at, ScopeOp role, bool outward) {
    for (std::size_t i = at + 1; i < parts_[at].next; i = parts_[i].next) {
      const FieldOptions& options = parts_[i].field->options;
      if (options.reach == Reach::kOwnNode) continue;
      if (options.reach == Reach::kThroughout || role == kHoistAll) {
        Visit(i, options.definition ? kDefineEarly : kHoistAll, outward);
      } else if (!options.definition) {
        Visit(i, kHoist, outward);
      }
    }
  }

  void Fields(Progress progress) {
    const std::size_t at = progress.record;
    // Those in nested structs belong to the node too.
    const bool whole = at == 0 && defines_for_whole_node_;
    if (whole) Emit(kOpen);
    for (std::size_t i = 1; whole && i < parts_.size();) {
      const FieldInfo* field = parts_[i].field;
      if (field != nullptr && field->defines_for_whole_node()) Visit(i, kDefine, false);
      i = field != nullptr && field->options.definition ? parts_[i].next : i + 1;
    }
    for (std::size_t i = at + 1; i < parts_[at].next; i = parts_[i].next) Field(i, progress);
    MakeVisible(0, progress);
    for (std::size_t i = at + 1; progress.saved != 0 && i < parts_[at].next; i = parts_[i].next) {
      const FieldInfo& field = *parts_[i].field;
      if (field.options.reach == Reach::kOnwards) EmitForSaved(kHandUp, field.scope_bit & progress.saved, progress);
    }
    if (progress.saved != 0) Emit(kDrop, std::popcount(progress.saved));
    if (whole) Emit(kClose);
  }

  /// The fields that cover it come first.
  void Field(std::size_t at, Progress& progress) {
    const FieldInfo& field = *parts_[at].field;
    if (field.defines_for_whole_node() || (progress.begun & field.scope_bit) != 0) return;
    progress.begun |= field.scope_bit;
    const std::size_t end = parts_[progress.record].next;
    for (std::size_t i = progress.record + 1; (field.covered_by & ~progress.begun) != 0 && i < end;
         i = parts_[i].next) {
      if ((parts_[i].field->scope_bit & field.covered_by) != 0) Field(i, progress);
    }
    MakeVisible(field.covered_by & progress.saved, progress);

    const FieldOptions& options = field.options;
    const bool hands_up = options.reach != Reach::kOwnNode;
    const bool outward = hands_up && progress.outward;
    if (options.reach == Reach::kThroughout || (hands_up && progress.role == kJoinHoisted)) {
      return Visit(at, options.definition ? kDefined : kJoinHoisted, outward);
    }
    const ScopeOp join = options.together ? kJoinApart : kJoin;
    if (field.scope_bit == 0) return Visit(at, hands_up ? join : kUse, outward);
    if (options.definition) {
      Emit(kOpen);
      Visit(at, kDefine, outward);
      Emit(kStash);
    } else {
      Enclose(at, join, kStash);
    }
    progress.saved_position[std::countr_zero(field.scope_bit)] = std::popcount(progress.saved);
    progress.saved |= field.scope_bit;
  }

  /// Neighbours with the same cover share a scope, so that what they share is visited once.
  void MakeVisible(std::uint32_t cover, Progress& progress) {
    if (cover == progress.visible) return;
    if (Exchange(progress.visible, cover) != 0) Emit(kClose);
    if (cover != 0) Emit(kOpen);
    EmitForSaved(kRestore, cover, progress);
  }

  void EmitForSaved(ScopeOp op, std::uint32_t bits, const Progress& progress) {
    for (; bits != 0; bits &= bits - 1) {
      Emit(op, std::popcount(progress.saved) - 1 - progress.saved_position[std::countr_zero(bits)]);
    }
  }

  Stack<Part> parts_;
  Stack<ScopeStep> steps_;
  bool defines_ = false;
  bool defines_for_whole_node_ = false;
};

}  // namespace reflir::detail
