// Visiting the names in a tree of terms, each with the scopes that are open at that point.
//
// The parser uses this walk to resolve names, and the printer to predict how the parser will resolve them. The walk
// follows the same scope plans as equality does (impl/structure/scope_plan.hpp), so a name means in text what it means
// in the graph. A plan orders the fields of a node, says whether each defines or uses its variables, and opens and
// closes scopes between them. For `let x = y in x`, the policy sees:
//
//     Enter(x, defines), Define(x)   The binding is then set aside.
//     Enter(y)                       `x` is not in scope in the value.
//     Enter(x)                       The binding has been restored for the body.
//
// A node "hands up" a definition if a field has a Reach other than kOwnNode, so that the enclosing list sees it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/scopes.hpp>
#include <reflir/impl/text/grammar.hpp>
#include <reflir/impl/text/terms.hpp>

namespace reflir::detail::text {

/// A replacement for PointerMap whose keys come from KeyFor, so that it is an array and needs no hashing.
template <class Value>
class NumberMap {
 public:
  REFLIR_INLINE Value& operator[](const Object* key) {
    const std::size_t number = reinterpret_cast<std::uintptr_t>(key) / sizeof(Object);
    if (number >= size_) Grow(number + 64);
    return values_[number];
  }
  Value* Find(const Object* key) { return &(*this)[key]; }

 private:
  REFLIR_NOINLINE void Grow(std::size_t size) {
    std::fill_n(values_.Extend(size - size_), size - size_, Value());
    size_ = size;
  }

  Stack<Value> values_;
  std::size_t size_ = 0;
};

using NameScopes = Scopes<1, NumberMap>;

/// What a NameWalk does with each name.
class NamePolicy {
 public:
  /// Returns the variable's fields to visit, or null.
  virtual Term* Enter(Term& name, bool defines, NameScopes& scopes) = 0;
  /// Is called after those fields, if `defines`.
  virtual void Define(Term& name, NameScopes& scopes) = 0;
  /// A policy may have a shortcut for a node whose type `is_instruction`, and returns true if it has taken that.
  virtual bool TakeInstruction(const TypeText& /*type*/, const Term& /*node*/, NameScopes& /*scopes*/) { return false; }

 protected:
  NamePolicy() = default;
  NamePolicy(const NamePolicy&) = default;
  NamePolicy& operator=(const NamePolicy&) = default;
  ~NamePolicy() = default;
};

/// Walks with an explicit stack, and only into open terms. A labelled entry is visited once, as a plain use, so the
/// walk is linear in the text.
REFLIR_LAZY
class NameWalk {
  using enum ScopeOp;

 public:
  NameWalk(Terms& terms, const Grammar& grammar, NamePolicy& policy)
      : terms_(&terms), grammar_(&grammar), policy_(&policy), visited_(terms.entries.size()) {}

  void Run(Term& root) {
    Push(kUse, root);
    while (!tasks_.empty()) {
      Task& task = tasks_.back();
      ScopeOp op = task.op;
      const std::uint32_t index = task.index;
      Term* const term = task.term;
      const bool is_item = IsRole(op) && index != 0;
      if (is_item && index != 1) {
        --task.index;
        ++task.term;
      } else {
        tasks_.Drop(1);
      }
      if (!IsRole(op)) {
        scopes_.Apply(op, index);
      } else if (op == kDefined) {
        policy_->Define(*term, scopes_);
      } else if (term->is_open && !(op == kJoin && TakeInstruction(*term))) {
        // The hoisting and joining roles matter only to a node that hands up definitions, or to a list that is no item.
        if (op > kDefined && HandsUp(*term) == nullptr && (is_item || terms_->Through(*term).kind != Term::kList)) {
          if (IsHoist(op)) continue;
          op = kUse;
        }
        Visit(*term, op);
      }
    }
  }

 private:
  /// A step of a plan that is still to be done: visiting `term` in a role, or an operation on the scopes. For a role,
  /// an `index` other than 0 is the number of siblings to visit, from `term` on.
  struct Task {
    ScopeOp op;
    std::uint32_t index;
    Term* term;
  };

  /// Schedules a visit, unless it would do nothing. The role kDefined is for a pattern that was bound early, and needs
  /// no visit. That leaves kDefined free to mean "call Define" in a Task.
  REFLIR_INLINE void Push(ScopeOp role, Term& term) {
    if (term.is_open && role != kDefined) tasks_.push_back({role, 0, &term});
  }

  /// Whether the cached plan of the term's type shows that hoisting binds nothing. It is false if there is no such plan
  /// yet.
  [[nodiscard]] REFLIR_INLINE bool HoistsNothing(const Term& term) const {
    if (term.kind != Term::kNode) return false;
    const auto& plan = (*grammar_)[term.detail].plans[static_cast<std::size_t>(kHoist)];
    return plan && plan->empty();
  }

  /// Returns the type of the term if it is a node that hands up definitions, and otherwise null.
  [[nodiscard]] REFLIR_INLINE const TypeText* HandsUp(const Term& held) const {
    const Term& term = terms_->Through(held);
    return term.kind == Term::kNode && (*grammar_)[term.detail].table->hands_up() ? &(*grammar_)[term.detail] : nullptr;
  }

  REFLIR_INLINE bool TakeInstruction(const Term& term) {
    const TypeText* type = term.kind == Term::kNode ? &(*grammar_)[term.detail] : nullptr;
    return type != nullptr && type->is_instruction && policy_->TakeInstruction(*type, term, scopes_);
  }

  REFLIR_INLINE void Visit(Term& term, ScopeOp role) {
    switch (term.kind) {
      case Term::kName: return Name(term, IsPattern(role));
      case Term::kEntry: {
        Entry& entry = terms_->entries[term.first];
        if (entry.is_labelled && visited_[term.first]) return;
        visited_[term.first] = true;
        return Push(entry.is_labelled ? kUse : role, entry.term);
      }
      case Term::kNode: return Node(term, role);
      case Term::kList: return List(term, role);
      default: return Each(term, role);
    }
  }

  void Name(Term& name, bool defines) {
    Term* fields = policy_->Enter(name, defines, scopes_);
    if (fields == nullptr || !fields->is_open) {
      if (defines) policy_->Define(name, scopes_);
      return;
    }
    if (defines) tasks_.push_back({kDefined, 0, &name});
    Push(kUse, *fields);
  }

  void Each(const Term& parent, ScopeOp role) {
    Term* item = terms_->all.begin() + parent.first;
    Term* const end = item + parent.count;
    while (role == kHoist && item != end && HoistsNothing(*item)) ++item;
    if (item != end && role != kDefined) tasks_.push_back({role, static_cast<std::uint32_t>(end - item), item});
  }

  /// Unless the items are kept apart, the plan for one item that hands up definitions serves for them all.
  void List(Term& list, ScopeOp role) {
    LeanSpan<Term> items = terms_->ChildrenOf(list);
    Term* const first = FindIf(items, [&](const Term& item) { return HandsUp(item) != nullptr; });
    if (first == nullptr) return Each(list, role);
    Begin();
    Part(nullptr, nullptr, [&] {
      for (Term& item : role == kJoinApart ? items : LeanSpan<Term>(first, 1)) Edge(item, true);
    });
    if (role == kJoinApart) return FollowEdges(role);
    Follow(planner_.Plan(role), [&](const ScopeStep& step) { Each(list, step.op); });
  }

  REFLIR_NOINLINE void Node(Term& node, ScopeOp role) {
    const TypeText& type = (*grammar_)[node.detail];
    if (role == kUse && !type.has_scopes) return Each(node, role);
    const LeanSpan<Term> fields = terms_->ChildrenOf(node);
    if (type.has_inner_scopes) {
      Begin();
      Record(type, [&](std::size_t i) {
        if (i < fields.size()) DescribeValue(*type.fields[i]->type, fields[i], false);
      });
      FollowEdges(role);
    } else {
      Follow(PlanOf(type, role), [&](const ScopeStep& step) { Push(step.op, fields[step.index]); });
    }
    // Fields that only an older version had are visited first, and so see none of the node's own definitions.
    for (std::size_t i = type.fields.size(); i < fields.size() && !IsHoist(role); ++i) Push(kUse, fields[i]);
  }

  /// Whether the plan is that of an instruction such as `%a = add %b, %c`: one definition that is handed up, and then
  /// only uses.
  static bool IsInstruction(LeanSpan<const ScopeStep> plan) {
    const std::size_t size = plan.size();
    if (size < 5 || plan[0].op != kOpen || plan[1].op != kDefine || plan[2].op != kSave || plan[size - 2].op != kHandUp)
      return false;
    return AllOf(LeanSpan(plan.data() + 3, size - 5), [](const ScopeStep& step) { return step.op == kUse; });
  }

  /// Returns the cached plan for a type without inner scopes. The plan skips the span and the fields that hold no
  /// nodes.
  REFLIR_INLINE const LeanVector<ScopeStep>& PlanOf(const TypeText& type, ScopeOp role) {
    auto& plan = type.plans[static_cast<std::size_t>(role)];
    if (!plan) [[unlikely]] {
      Begin();
      Record(type, [&](std::size_t /*field*/) { planner_.edges.nodes.push_back(nullptr); });
      const Stack<ScopeStep>& steps = planner_.Plan(role);
      plan = Box(new LeanVector<ScopeStep>(steps.begin(), steps.end()));
      plan->EraseIf([&](const ScopeStep& step) {
        return IsRole(step.op) && (step.index == type.span || !type.fields[step.index]->type->may_hold_nodes);
      });
      if (role == kJoin) type.is_instruction = IsInstruction(*plan);
    }
    return *plan;
  }

  /// Plans the node or list that has just been described to the planner, and schedules the steps.
  void FollowEdges(ScopeOp role) {
    Follow(planner_.Plan(role), [&](const ScopeStep& step) { Push(step.op, *edges_[step.index]); });
  }

  /// Schedules the steps of a plan, with `push` for each role. They are pushed in reverse, so that the first runs next.
  template <class PushRole>
  void Follow(LeanSpan<const ScopeStep> steps, PushRole push) {
    for (std::size_t i = steps.size(); i-- > 0;) {
      const ScopeStep& step = steps[i];
      if (IsRole(step.op)) {
        push(step);
      } else {
        tasks_.push_back({step.op, step.index, nullptr});
      }
    }
  }

  // The functions below describe a term to the ScopePlanner, in the way that equality describes a real node to it.

  void Begin() {
    planner_.Clear();
    edges_.PopTo(0);
  }

  template <class Contents>
  void Part(const FieldTable* record, const FieldInfo* field, Contents contents) {
    const std::size_t part = planner_.Begin(planner_.edges.nodes.size(), record, field);
    contents();
    planner_.End(part, planner_.edges.nodes.size());
  }

  template <class Contents>
  void Record(const TypeText& type, Contents contents) {
    Part(type.table, nullptr, [&] {
      for (std::size_t i = 0; i < type.fields.size(); ++i) Part(nullptr, type.fields[i], [&] { contents(i); });
    });
  }

  /// Adds a child. The planner wants a real node, but asks only whether that hands up definitions, so any node with the
  /// same answer can stand in for the term.
  void Edge(Term& term, bool in_list) {
    const TypeText* type = HandsUp(term);
    if (type != nullptr && !handing_up_.defined()) handing_up_ = {Adopt{}, Lifetime::NewDefault(*type->info)};
    planner_.edges.nodes.push_back(type != nullptr ? handing_up_.get() : (in_list ? &plain_ : nullptr));
    edges_.push_back(&term);
  }

  /// Describes the value of a field, with the lists and structs that are nested in it.
  void DescribeValue(const FieldType& declared, Term& term, bool in_list) {
    const FieldType& type = Plain(declared);
    const LeanSpan<Term> children = term.has_children() ? terms_->ChildrenOf(term) : LeanSpan<Term>();
    if (term.kind == Term::kCase) {
      const bool is_variant = type.kind == FieldKind::kVariant && term.detail < type.parts.size();
      DescribeValue(is_variant ? *type.parts[term.detail] : type, children[0], in_list);
    } else if (term.kind == Term::kList && type.kind == FieldKind::kSequence) {
      Part(nullptr, nullptr, [&] {
        for (Term& item : children) DescribeValue(*type.parts[0], item, true);
      });
    } else if (term.kind == Term::kMap && type.kind == FieldKind::kDictionary) {
      for (std::size_t i = 0; i < children.size(); ++i) DescribeValue(EntryType(type, i), children[i], in_list);
    } else if (term.kind == Term::kStruct && type.kind == FieldKind::kStruct) {
      Part(&type.fields(), nullptr, [&] {
        for (const FieldInfo& member : type.fields()) Part(nullptr, &member, [&] { Member(member, children); });
      });
    } else {
      Edge(term, in_list);
    }
  }

  void Member(const FieldInfo& member, LeanSpan<Term> pairs) {
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      if (terms_->TextOf(pairs[i]) == member.name) DescribeValue(*member.type, pairs[i + 1], false);
    }
  }

  Terms* terms_;
  const Grammar* grammar_;
  NamePolicy* policy_;
  LeanVector<bool> visited_;  ///< By entry.
  NameScopes scopes_;
  Stack<Task> tasks_;
  ScopePlanner<> planner_;
  Stack<Term*> edges_;    ///< The term for each edge that the planner has been given.
  Object plain_;          ///< Stands in for an item of a list that hands up nothing.
  ObjectRef handing_up_;  ///< Stands in for any node that hands up definitions.
};

}  // namespace reflir::detail::text
