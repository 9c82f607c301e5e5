// What a declaration's scope options mean: the order in which to visit one vertex's edges, and the scopes around each.
//
// This is the main file of the scope engine. ScopePlanner turns one vertex into a plan, which is a list of steps.
// Equality, ScopedWalk, ScopeSummaries and the parser all follow these plans, so they agree on what each variable
// means.
//
// - A binder is a node with a `definition` field. A pattern is whatever such a field holds: a variable, or containers
//   and plain nodes with variables in them.
// - A field covers a sibling field if its definitions are visible there, as the option `scope` declares.
// - A node hands up a definition if the field has a `reach`. The variable is then bound in the list that contains the
//   node, as for a declaration statement or a label.
// - To hoist is to bind the definitions with Reach::kThroughout before any item of their list is visited, so that an
//   earlier item can refer to a later one.
// - A step either visits one edge in a role, such as kUse or kDefine, or changes the scopes. The role is passed on to
//   the plan of the child.
//
// For `Let{var (scope "body"), value, body}` the plan is:
//
//     Open, Define var, Save        Bind the variable in a scope of its own, and set the binding aside.
//     Use value                     The variable is not visible here.
//     Open, Restore, Use body       It is visible here.
//     Close, Drop                   End the scope, and discard the saved binding.
//
// A list of statements that hand up their definitions is visited in two passes:
//
//     Open, Hoist s1, Hoist s2      Bind what is visible in the whole list, such as labels.
//     Join s1, Join s2              Visit each statement. What it declares stays bound for those after it.
//     CloseList
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/children.hpp>

namespace reflir::detail {

enum class ScopeOp : std::uint8_t {
  // The roles in which a vertex is visited.
  kUse,          ///< An ordinary visit, in which a variable is an occurrence.
  kDefine,       ///< A pattern, whose variables are bound in the current scope.
  kDefineEarly,  ///< Like kDefine, but while hoisting.
  kDefined,      ///< The second visit of a hoisted pattern, in its own place. Its variables are bound already.
  kHoist,        ///< Only binds what the vertex hands up with Reach::kThroughout.
  kHoistAll,     ///< Only binds, but everything that the vertex hands up.
  kJoin,         ///< The full visit after kHoist. What the vertex hands up with Reach::kOnwards stays bound.
  kJoinHoisted,  ///< The full visit after kHoistAll.
  kJoinApart,    ///< kJoin for a list with `together`, whose items do not see what the others hand up.
  // The steps that change the scopes. Scopes::Apply carries them out.
  kOpen,
  kClose,      ///< Closes the scope. Bindings that were handed up move to the enclosing scope.
  kCloseList,  ///< Closes the scope, and ends all of its bindings.
  kSave,       ///< Closes the scope, and saves its bindings as one group on a stack.
  kRestore,    ///< Binds again the saved group that lies `index` places below the top of that stack.
  kHandUp,     ///< Like kRestore, but marks the bindings as handed up, so that they survive a kClose.
  kDrop,       ///< Discards the top `index` saved groups.
};

constexpr bool IsRole(ScopeOp op) { return op < ScopeOp::kOpen; }
constexpr bool IsPattern(ScopeOp op) { return op >= ScopeOp::kDefine && op <= ScopeOp::kDefined; }
constexpr bool IsHoist(ScopeOp op) { return op == ScopeOp::kHoist || op == ScopeOp::kHoistAll; }

struct ScopeStep {
  ScopeOp op;
  /// Whether the definitions under this edge belong to a binder above the planned vertex.
  bool outward;
  /// For a role, the index of the edge to visit. For kRestore, kHandUp and kDrop, see ScopeOp.
  std::uint32_t index;
};

inline bool HandsUp(const Object* node) { return FieldsOf(node->GetTypeInfo()).hands_up(); }

/// Whether the vertex hands up definitions, or is an Array with an item that does. If such a vertex is the root, its
/// variables count as defined outside it. Anywhere else, it may open a scope in its parent.
inline bool HasOuterDefinitions(const Object* node) {
  if (BuiltinOf(node) != Builtin::kArray) return HandsUp(node);
  for (const Any& item : ItemsOf(node)) {
    if (item.object() != nullptr && HandsUp(item.object())) return true;
  }
  return false;
}

/// Plans one vertex at a time. The caller calls Clear, adds the vertex's edges to `edges` in field order, and calls
/// Plan. It calls Begin and End around the edges of each part. A part is a record (the node or a nested struct), a
/// field or a list.
REFLIR_LAZY
class ScopePlanner {
 public:
  /// A null is a placeholder for something else that must keep its order among the edges, such as a Comparer's task.
  ChildList edges;

  void Clear() {
    parts_.PopTo(0);
    edges.nodes.PopTo(0);
    has_options_ = defines_ = defines_for_whole_node_ = false;
  }

  /// Starts a part whose first edge has the index `edge`. With neither a record nor a field, the part is a list.
  std::size_t Begin(std::size_t edge, const FieldTable* record = nullptr, const FieldInfo* field = nullptr) {
    if (field != nullptr &&
        (field->options.definition || field->scope_bit != 0 || field->options.reach != Reach::kOwnNode))
      has_options_ = true;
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

  /// Returns the steps for visiting the vertex in this role. They are valid until the next call.
  const Stack<ScopeStep>& Plan(ScopeOp role) {
    const auto hands_up = [](const Object* edge) { return edge != nullptr && HandsUp(edge); };
    if (role == ScopeOp::kUse && !has_options_ && !AnyOf(edges.nodes, hands_up)) return EachEdge(role);
    steps_.PopTo(0);
    const Part& vertex = parts_[0];
    // A binder inside a pattern keeps its variables to itself, so it is visited as an ordinary term.
    if (IsPattern(role) && vertex.record != nullptr && (defines_ || vertex.record->hands_up())) role = ScopeOp::kUse;
    Visit(0, role, role != ScopeOp::kUse);
    return steps_;
  }

  /// Returns the plan that visits each edge in this role, and changes no scope.
  const Stack<ScopeStep>& EachEdge(ScopeOp role) {
    steps_.PopTo(0);
    for (std::uint32_t edge = 0; edge < edges.nodes.size(); ++edge) Emit(role, edge, role != ScopeOp::kUse);
    return steps_;
  }

 private:
  using enum ScopeOp;

  /// The parts form a tree, which `parts_` holds in preorder.
  struct Part {
    const FieldTable* record;
    const FieldInfo* field;
    std::uint32_t first;  ///< The part's edges are those from `first` up to `last`.
    std::uint32_t last;
    std::uint32_t next;  ///< The index of the first part that is not inside this one.

    [[nodiscard]] bool is_list() const { return record == nullptr && field == nullptr; }
  };

  /// The state of planning one record. The masks are made of FieldInfo::scope_bit.
  struct Progress {
    std::size_t record;
    ScopeOp role;
    bool outward;
    std::uint32_t begun = 0;                       ///< The defining fields whose planning has begun.
    std::uint32_t saved = 0;                       ///< The fields whose bindings are on the stack of saved groups.
    std::uint32_t visible = 0;                     ///< The fields whose bindings are restored in the open scope.
    LeanArray<std::uint8_t, 32> saved_position{};  ///< By bit: the position of the field's group among those saved.
  };

  void Emit(ScopeOp op, std::uint32_t index = 0, bool outward = false) { steps_.push_back({op, outward, index}); }

  /// Emits the steps for the part with the index `at`.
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

  /// Visits a part in a new scope, which receives the definitions that are handed up inside the part.
  void Enclose(std::size_t at, ScopeOp join, ScopeOp closing) {
    Emit(kOpen);
    Visit(at, kHoist, false);
    Visit(at, join, false);
    Emit(closing);
  }

  /// Calls `on_edge` or `on_part` for each edge and each part that lies directly in this part, in order.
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

  /// Whether the part is a record that hands up definitions, or a list with an item that does.
  [[nodiscard]] bool NeedsScope(std::size_t at) const {
    if (!parts_[at].is_list()) return parts_[at].record != nullptr && parts_[at].record->hands_up();
    bool found = false;
    ForEachItem(
        at, [&](std::uint32_t /*edge*/, const Object* node) { found = found || (node != nullptr && HandsUp(node)); },
        [&](std::size_t i) { found = found || (!parts_[i].is_list() && NeedsScope(i)); });
    return found;
  }

  /// Emits the steps for the items of a field or a list. Definitions are handed up through one level of list only: a
  /// list inside a list is a scope of its own.
  void Inside(std::size_t at, ScopeOp role, bool outward) {
    const bool in_list = parts_[at].is_list();
    const bool is_apart = in_list && role == kJoinApart;
    if (is_apart) role = kJoin;
    std::uint32_t saved_groups = 0;
    const auto item = [&](auto visit) {
      if (is_apart) Emit(kOpen);
      visit();
      if (is_apart) {
        Emit(kSave);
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

  /// Emits the hoisting pass over a record, which looks only at the fields that have a reach.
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

  /// Emits the full visit of a record.
  void Fields(Progress progress) {
    const std::size_t at = progress.record;
    // Definitions that cover the whole node are bound first, including those in its nested structs.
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

  /// Emits the steps for one field, after those for the fields that cover it.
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
      Emit(kSave);
    } else {
      Enclose(at, join, kSave);
    }
    progress.saved_position[std::countr_zero(field.scope_bit)] = std::popcount(progress.saved);
    progress.saved |= field.scope_bit;
  }

  /// Makes the definitions of just the fields in `cover` visible. Consecutive fields with the same cover share one
  /// scope, so that a term which they share is visited once.
  void MakeVisible(std::uint32_t cover, Progress& progress) {
    if (cover == progress.visible) return;
    if (Exchange(progress.visible, cover) != 0) Emit(kClose);
    if (cover != 0) Emit(kOpen);
    EmitForSaved(kRestore, cover, progress);
  }

  /// Emits kRestore or kHandUp for the saved group of each field in `bits`.
  void EmitForSaved(ScopeOp op, std::uint32_t bits, const Progress& progress) {
    for (; bits != 0; bits &= bits - 1) {
      Emit(op, std::popcount(progress.saved) - 1 - progress.saved_position[std::countr_zero(bits)]);
    }
  }

  Stack<Part> parts_;
  Stack<ScopeStep> steps_;
  bool has_options_ = false;  ///< Some field is a definition, or has a scope or a reach.
  bool defines_ = false;
  bool defines_for_whole_node_ = false;
};

}  // namespace reflir::detail
