// Making random terms from the field tables.
//
// A term is made in two phases. The first builds it top-down. Each node is given a budget of nodes, picks a random type
// that fits its field and the budget, and divides the rest of the budget among its own fields. This phase knows nothing
// of scopes: wherever it needs a variable, it makes a new one, called a placeholder.
//
// The second phase is a ScopedWalk. A placeholder in a definition stays. Each other one is free, and is replaced by a
// random variable that is in scope there, or by a small closed term if there is none:
//
//     After the first phase    let v0 = v1 in v2 + 1
//     After the second         let v0 = 3 in v0 + 1
//
// Functions with regions are then repaired, and Diagnose checks the term. If anything fails, Run starts another
// attempt, and after many failures it asks for a smaller term.
//
// For CheckRules, a pattern can be planted: at one random position, its types and literals replace the random choices.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/algo/rewrite.hpp>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/node_builder.hpp>
#include <reflir/impl/pass/choices.hpp>
#include <reflir/impl/pass/random_values.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/node_check.hpp>
#include <reflir/impl/structure/outermost.hpp>
#include <reflir/impl/structure/region_kind.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <reflir/pass/any_pass.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir::detail {

REFLIR_LAZY
class Generator {
  using Choices = TypeChoices<Late>;
  using Choice = typename Choices::Choice;
  using Numbers = typename RandomValues<Late>::Numbers;

 public:
  /// The terms may use `variables` as free variables.
  Generator(const TypeInfo& root, const LateVector<std::string, Late>& excluded, LateVector<ObjectRef, Late> variables,
            bool small_numbers = false)
      : choices_(root, excluded), free_(std::move(variables)), small_numbers_(small_numbers) {}

  /// Returns a term of about `size` nodes. If `planted` is not null, it tries to include a node that matches that
  /// pattern. Throws a ValueError if it finds no term.
  ObjectRef Run(const TypeInfo& type, std::uint64_t seed, std::size_t size, const PatternNode* planted = nullptr) {
    constexpr int kAttempts = 64;
    random_ = RandomValues<Late>(seed);
    random_.numbers = static_cast<Numbers>(small_numbers_ ? 0 : HashMix(1, seed) % 3);
    avoided_.clear();
    without_constants_.clear();
    std::string why;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const std::size_t budget = Max<std::size_t>(size >> (attempt / 16), 1);
      planted_ = planted;
      captured_ = {};
      placeholders_ = {};
      effort_ = 1000 + 20 * budget;
      may_avoid_ = attempt >= 4;
      if (attempt == kAttempts / 4) random_.numbers = Numbers::kSmall;  // A Verify may refuse the others.
      try {
        return Resolved(Node(type, {.budget = budget}, {}));
      } catch (const Error& error) {
        why = error.what();
      }
    }
    throw ValueError("no ", type.key, " could be generated: ", why);
  }

  // The policy for ScopedWalk.
  using Value = ScopedVisitor::Value;
  using VisitState = Value;
  static constexpr bool kCompared = false;
  static VisitState Enter(const auto&... /*anything*/) { return {}; }
  static Value Leave(const auto&... /*anything*/) { return {}; }
  static void Repeat(const auto&... /*anything*/) {}
  Value Define(const Object* variable, const auto&... /*anything*/) {
    defined_.push_back(variable);
    return Value();
  }

  Value Free(const Object* variable, const VisitState* /*parent*/) {
    const Placeholder* placeholder = placeholders_.Find(variable);
    if (placeholder == nullptr || substitution_.contains(placeholder->node)) return {};
    // Only the first and the latest definitions are candidates, so that a large term does not take quadratic time.
    constexpr std::size_t kNear = 32;
    LateVector<ObjectRef, Late> visible = free_;
    for (std::size_t i = 0; i < defined_.size(); ++i) {
      if (i == kNear && defined_.size() > 2 * kNear) i = defined_.size() - kNear;
      if (walk_->Sees(defined_[i])) visible.push_back(Share(defined_[i]));
    }
    const TypeInfo* const slot = placeholder->slot;
    std::erase_if(visible, [&](const ObjectRef& one) { return !one->GetTypeInfo().IsSubtypeOf(*slot); });
    if (visible.empty() && may_avoid_ && slot->kind == NodeKind::kVariable) avoided_.push_back(placeholder->owner);
    substitution_.Set(Share(variable), visible.empty() ? ClosedTerm(*slot) : visible[random_.Below(visible.size())]);
    return {};
  }

 private:
  using Patterns = LeanVector<const PatternNode*>;

  /// Below this level, a node has only what it must have.
  static constexpr int kDeepest = 100;

  struct Placeholder {
    ObjectRef node;
    const TypeInfo* slot;   ///< The type that its field needs.
    const TypeInfo* owner;  ///< The type of the node that holds it.
  };

  /// What the position that is being filled allows.
  struct Constraints {
    std::size_t budget = 1;  ///< About how many nodes the value may have.
    int depth = 0;
    const FieldOptions* options = nullptr;  ///< The options of the field.
    const TypeInfo* owner = nullptr;        ///< The type of the node that has the field.
    /// No variable may appear in the value.
    bool is_closed = false;
    bool needs_binder = false;
  };

  /// Returns a small term for a position where no variable is in scope. In a language whose only leaves are variables,
  /// that has to be a binder. Its own placeholders are left for another walk.
  ObjectRef ClosedTerm(const TypeInfo& slot) {
    if (!Contains(without_constants_, &slot)) {
      try {
        return Node(slot, {.is_closed = true}, {});
      } catch (const Error&) {
        if (slot.kind == NodeKind::kVariable) throw;
        without_constants_.push_back(&slot);
      }
    }
    has_placeholders_ = true;
    return Node(slot, {.needs_binder = true}, {});
  }

  /// The second phase: replaces the free placeholders, repairs regions, and throws if the term is not valid.
  ObjectRef Resolved(ObjectRef term) {
    planted_ = nullptr;
    has_placeholders_ = true;
    for (int round = 0; round < 8 && Exchange(has_placeholders_, false); ++round) {
      ScopedWalk<Generator> walk(*this);
      walk_ = &walk;
      defined_.clear();
      substitution_ = {};
      walk.Run(term.get());
      term = Substitute(term, substitution_);
    }
    const auto region_of = [](const ObjectRef& node) { return FieldsOf(node->GetTypeInfo()).region(); };
    const LateVector<ObjectRef, Late> functions = Outermost(term, region_of);
    LateVector<ObjectRef, Late> repaired;
    for (const ObjectRef& one : functions) repaired.push_back(region_of(one)->mend(one.get(), random_.Below(1U << 30)));
    term = WithOutermost(term, functions, repaired);
    LateVector<Diagnostic, Late> faults = Diagnose(term);
    std::erase_if(faults, [&](const Diagnostic& fault) { return Contains(free_, fault.node); });
    if (HasError(faults)) throw DiagnosticError(std::move(faults));
    return term;
  }

  /// Expands the patterns in `wanted`, by appending the parts of each conjunction and one random alternative of each
  /// disjunction. The caller then reads only the tests of types, fields and items. The captures are added to
  /// `captures`. If a literal or an earlier value of a capture fixes the value, that value is returned.
  std::optional<Any> Unfold(Patterns& wanted, Patterns& captures) {
    for (std::size_t i = 0; i < wanted.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      const PatternNode& node = *wanted[i];
      if (node.kind == PatternNode::kLiteral) return node.literal;
      if (const Any* known = captured_.Find(&node)) return *known;
      if (node.kind == PatternNode::kCapture) captures.push_back(&node);
      if (node.kind == PatternNode::kEither && !node.parts.empty()) {
        wanted.push_back(node.parts[random_.Below(node.parts.size())].get());
      } else if (node.kind == PatternNode::kAll || node.kind == PatternNode::kCapture ||
                 node.kind == PatternNode::kCase) {
        for (const Search& part : node.parts) wanted.push_back(part.get());
      }
    }
    return std::nullopt;
  }

  /// Returns a value for a field that matches the patterns in `wanted`, or nothing if the field is to keep its default.
  std::optional<Any> ValueOf(const FieldType& type, Constraints constraints, Patterns wanted) {
    Patterns captures;
    std::optional<Any> value = Unfold(wanted, captures);
    if (!value) value = NewValue(type, constraints, wanted);
    if (!value) return std::nullopt;
    for (const PatternNode* capture : captures) {
      if (captured_.Find(capture) == nullptr) captured_[capture] = *value;
    }
    return value;
  }

  std::optional<Any> NewValue(const FieldType& type, Constraints constraints, const Patterns& wanted) {
    const bool skips = wanted.empty() && (constraints.budget == 0 || random_.Below(4) == 0);
    const auto part = [&](const FieldType& own) { return ValueOf(own, constraints, wanted); };
    switch (type.kind) {
      case FieldKind::kRef:
        if (constraints.options->optional && (skips || choices_.Least(type, false) > constraints.budget)) return Any();
        return Node(*type.node_type, constraints, wanted);
      case FieldKind::kOptional: return skips ? std::optional(Any()) : NewValue(*type.parts[0], constraints, wanted);
      case FieldKind::kAny:  // A union in Python has its alternatives as parts.
        if (type.parts.empty()) return std::nullopt;
        [[fallthrough]];
      case FieldKind::kVariant: {
        const FieldType* chosen = type.parts[random_.Below(type.parts.size())];
        const auto least = [&](const FieldType* one) { return choices_.Least(*one, false); };
        return part(least(chosen) <= constraints.budget ? *chosen : *std::ranges::min(type.parts, {}, least));
      }
      case FieldKind::kArray:
      case FieldKind::kSequence: return List(type, constraints, wanted);
      case FieldKind::kMap:
      case FieldKind::kDictionary: {
        Map<Any, Any> entries;
        const bool has_one = !skips && choices_.Least(*type.parts[0], false) + choices_.Least(*type.parts[1], false) <=
                                           constraints.budget;
        const std::optional<Any> key = has_one ? ValueOf(*type.parts[0], constraints, {}) : std::nullopt;
        if (const auto value = key ? ValueOf(*type.parts[1], constraints, {}) : std::nullopt) entries.Set(*key, *value);
        return entries;
      }
      case FieldKind::kStruct: {
        Map<String, Any> members;
        constraints.budget /= 2;
        Fields(type.fields(), constraints, {},
               [&](const FieldInfo& field, const Any& value) { members.Set(field.name, value); });
        return members;
      }
      default: return random_.Scalar(type, *constraints.options);
    }
  }

  Any List(const FieldType& type, Constraints constraints, const Patterns& wanted) {
    const auto* items = FindIf(wanted, [](const PatternNode* node) { return node->kind == PatternNode::kItems; });
    const FieldType& item = *type.parts[0];
    const std::size_t least = Max<std::size_t>(choices_.Least(item, false), 1);
    const auto most =
        static_cast<std::size_t>(std::sqrt(static_cast<double>(constraints.budget) / static_cast<double>(least)));
    std::size_t count = constraints.budget < least ? 0 : 1 + random_.Below(most + (constraints.budget > least ? 1 : 0));
    if (!item.may_hold_nodes ||
        (constraints.options->definition && least < Choices::kNever && !constraints.is_closed)) {
      count = random_.Below(8) == 0 ? 0 : 1 + random_.Below(3);
      if (constraints.budget == 0 && item.kind == FieldKind::kStruct) count = 0;
    }
    if (Choices::FixedLength(type) != 0) count = Choices::FixedLength(type);
    if (items != nullptr) count = (*items)->parts.size();
    FieldOptions options = *constraints.options;
    options.optional = false;
    constraints.options = &options;
    constraints.budget /= Max<std::size_t>(count, 1);
    Array<Any> list;
    for (std::size_t i = 0; i < count; ++i) {
      const Patterns own = items != nullptr ? Patterns{(*items)->parts[i].get()} : Patterns();
      if (const std::optional<Any> value = ValueOf(item, constraints, own)) list.push_back(*value);
    }
    return list;
  }

  /// Calls `set(field, value)` for the fields of a node or struct. Each field's budget is the least that it needs, plus
  /// a random share of what is left.
  template <class Set>
  void Fields(const FieldTable& table, const Constraints& constraints, const Patterns& wanted, Set set) {
    LeanVector<std::size_t> shares;
    std::size_t spare = constraints.budget;
    std::size_t total = 1;
    for (const FieldInfo& field : table.stored()) {
      const TypeInfo* node = NodeTypeOf(field.declared_type());
      const bool grows = field.declared_type().may_hold_nodes && !field.options.definition &&
                         !Choices::IsLeftAlone(table, field) && (node == nullptr || node->kind != NodeKind::kVariable);
      total += shares.push_back(grows ? 16 + random_.Below(64) * (node == nullptr ? 4 : 1) : 0);
      spare -= Min(spare, choices_.Least(field.declared_type(), field.options.optional || field.options.ignored));
    }
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const FieldInfo& field = table.stored()[i];
      Patterns own;
      for (const PatternNode* node : wanted) {
        if (node->kind == PatternNode::kField && node->field->offset == field.offset)
          own.push_back(node->parts[0].get());
      }
      if (own.empty() && Choices::IsLeftAlone(table, field)) continue;
      Constraints inner = constraints;
      inner.options = &field.options;
      inner.budget =
          choices_.Least(field.declared_type(), field.options.optional) + (spare * shares[i] + total / 2) / total;
      if (const std::optional<Any> value = ValueOf(field.declared_type(), inner, own)) set(field, *value);
    }
  }

  ObjectRef Node(const TypeInfo& slot, Constraints constraints, const Patterns& wanted) {
    const TypeInfo* root = planted_ != nullptr ? NodeTypeOf(*planted_) : nullptr;
    if (root != nullptr && slot.kind != NodeKind::kVariable && AreRelated(*root, slot) && random_.Below(2) == 0) {
      const FieldOptions options;
      constraints.options = &options;
      const FieldType place{.kind = FieldKind::kRef, .node_type = &slot};
      return ValueOf(place, constraints, {Exchange(planted_, nullptr)}).value_or(Any()).template cast<ObjectRef>();
    }
    const TypeInfo* narrowest = &slot;
    const auto* exact = FindIf(wanted, [](const PatternNode* node) { return node->is_exact; });
    for (const PatternNode* node : wanted) {
      if (node->type != nullptr && node->type->depth > narrowest->depth) narrowest = node->type;
    }
    // A type may refuse what it is given, in its creator or its Verify. Smaller terms are likelier to pass.
    for (int tries = 8;; constraints.budget /= 2) {
      try {
        ObjectRef node =
            NewNode(exact != nullptr ? *(*exact)->type : Choose(*narrowest, constraints), constraints, wanted);
        if (node->GetTypeInfo().kind == NodeKind::kVariable)
          placeholders_[node.get()] = {node, narrowest, constraints.owner};
        return node;
      } catch (const Error&) {
        if (--tries == 0 || effort_ == 0) throw;
      }
    }
  }

  /// Picks a random type for a slot. Each preference narrows the choices, unless it would leave none.
  const TypeInfo& Choose(const TypeInfo& slot, const Constraints& constraints) {
    LeanVector<Choice> choices = choices_.For(slot);
    choices.EraseIf([&](const Choice& choice) {
      return choice.least >= Choices::kNever || (constraints.is_closed && choice.type->kind == NodeKind::kVariable);
    });
    if (choices.empty()) {
      throw ValueError(
          slot.kind == NodeKind::kVariable ? "no variable is in scope for a " : "no registered type gives a finite ",
          slot.key);
    }
    const auto prefer = [&](auto is_better) {
      if (AnyOf(choices, is_better)) choices.EraseIf([&](const Choice& choice) { return !is_better(choice); });
    };
    if (constraints.needs_binder)
      prefer([](const auto& choice) { return (FeaturesOf(*choice.type) & kIsBinder) != 0; });
    prefer([&](const auto& choice) { return !Contains(avoided_, choice.type); });
    std::size_t least = SIZE_MAX;
    for (const Choice& choice : choices) least = Min(least, choice.least);
    const std::size_t budget = Max(constraints.depth < kDeepest ? constraints.budget : 0, least);
    prefer([&](const auto& choice) { return choice.least <= budget; });
    if (budget > least + 1) prefer([](const auto& choice) { return choice.can_grow; });
    return *choices[random_.Below(choices.size())].type;
  }

  ObjectRef NewNode(const TypeInfo& type, Constraints constraints, const Patterns& wanted) {
    // The search for a term without variables never ends in a language that has none.
    if (constraints.depth > 2 * kDeepest) effort_ = 0;
    if (effort_ == 0) throw ValueError("the types refuse nearly all terms");
    --effort_;
    NodeBuilder builder = NodeBuilder::Blank(type);
    const FieldTable& table = builder.table();
    bool needs_name = type.kind == NodeKind::kVariable;
    const bool is_symbol = constraints.options != nullptr && constraints.options->symbol;
    constraints.budget = constraints.depth++ < kDeepest ? Max<std::size_t>(constraints.budget, 1) - 1 : 0;
    constraints.owner = &type;
    constraints.needs_binder = false;
    Fields(table, constraints, wanted, [&](const FieldInfo& field, const Any& value) {
      builder.Set(table.Get(field.name), value);
      needs_name = needs_name && (is_symbol || !value.is<String>());
    });
    for (const FieldInfo& field : table) {
      const FieldKind kind = field.declared_type().kind;
      if (!needs_name || (kind != FieldKind::kString && kind != FieldKind::kStdString)) continue;
      builder.Set(field, StrCat('v', placeholders_.size()));
      needs_name = false;
    }
    ObjectRef node = builder.Finish();
    Diagnostics diagnostics;
    NodeCheck<>{diagnostics}(node.get());
    if (LateVector<Diagnostic, Late> faults = diagnostics.Take(); HasError(faults))
      throw DiagnosticError(std::move(faults));
    return node;
  }

  Choices choices_;
  LateVector<ObjectRef, Late> free_;
  bool small_numbers_;
  RandomValues<Late> random_{0};
  LeanVector<const TypeInfo*> without_constants_;  ///< The slots for which no term without variables was found.
  /// The types that have needed a variable where none was in scope. Later attempts prefer other types.
  LeanVector<const TypeInfo*> avoided_;
  bool may_avoid_ = false;

  // The state of the current attempt.
  std::size_t effort_ = 0;                     ///< How many more nodes may be built before the attempt is given up.
  const PatternNode* planted_ = nullptr;       ///< The pattern that has yet to be planted.
  LeanMap<const PatternNode*, Any> captured_;  ///< The value of each capture, for its later uses.
  LeanMap<const Object*, Placeholder> placeholders_;
  bool has_placeholders_ = false;
  ScopedWalk<Generator>* walk_ = nullptr;
  LeanVector<const Object*> defined_;
  Map<ObjectRef, ObjectRef> substitution_;
};

}  // namespace reflir::detail
