// The plan of a lowering for each type, and the check that every type is covered. lower.ipp describes the engine.
//
// A type's twin is the type of the target language that has the same name, as `core.Add` is the twin of `calc.Add`. A
// slot is a node type that some field is declared to hold, such as Expr for a `Ref<Expr>`.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/rules/search.hpp>
#include <reflir/impl/rules/type_names.hpp>
#include <reflir/rewrite/language.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

/// How one field gets into the twin.
struct TwinStep {
  /// kNode is a Ref, and kNodes a std::vector of Refs. kBytes is a scalar with the same representation on both sides,
  /// kText a std::string, and kSpan a span. kOther is any other field, which is converted through an Any.
  enum Kind : std::uint8_t { kNode, kNodes, kBytes, kText, kSpan, kOther };

  Kind kind;
  const FieldInfo* from;
  const FieldInfo* to;
};

/// What a lowering does with the nodes of one type.
struct TwinPlan {
  static constexpr std::size_t kNoCase = SIZE_MAX;

  const TypeInfo* source = nullptr;
  std::size_t own_case = kNoCase;  ///< The index of the case for the type or its nearest ancestor.
  const TypeInfo* twin = nullptr;  ///< Null if there is none.
  /// Why the type needs a case, or empty if its nodes can be copied to the twin.
  std::string problem{};
  const FieldInfo* span = nullptr;  ///< The source type's field for a span, if it has one.
  LeanVector<TwinStep> steps{};
};

/// Calls `visit(type)` for each node type that a field is declared to hold, also inside containers and structs.
template <class Visit>
void ForEachSlot(const FieldType& type, const Visit& visit, int depth = 0) {
  if (type.kind == FieldKind::kRef) visit(*type.node_type);
  for (const FieldType* part : type.parts) ForEachSlot(*part, visit, depth);
  if (type.kind != FieldKind::kStruct || depth == 4) return;  // A struct may hold a vector of itself.
  for (const FieldInfo& member : type.fields().links()) ForEachSlot(member.declared_type(), visit, depth + 1);
}

/// The plans of one lowering. They depend on no graph, so all runs of the lowering share them, on any thread.
REFLIR_LAZY
class Twins {
 public:
  /// Throws a TypeError unless each type that may lie under a `source` has a case or a twin.
  Twins(const TypeInfo& source, const TypeInfo& target, Language from, Language to, LeanVector<const TypeInfo*> cases)
      : from_(std::move(from)), to_(std::move(to)), cases_(std::move(cases)) {
    for (const TypeInfo* const& one : cases_) {
      const auto is_same = [&](const TypeInfo* other) { return other->hash() == one->hash(); };
      if (FindIf(cases_, is_same) != &one) throw TypeError("two cases of this Lower take a ", one->key);
    }
    FindTargetSlots(target);
    std::string problems;
    for (const TypeInfo* type : Reachable(source)) {
      const TwinPlan& plan = PlanOf(*type);
      if (plan.own_case == TwinPlan::kNoCase && !plan.problem.empty())
        AppendPieces(problems, {problems.empty() ? " " : "; and for ", type->key, ", since ", plan.problem});
    }
    if (!problems.empty()) {
      throw TypeError("lowering from ", Quoted(from_.name()), " to ", Quoted(to_.name()), " needs a case for",
                      problems);
    }
  }

  REFLIR_INLINE const TwinPlan& PlanOf(const TypeInfo& type) {
    // `recent_` is a direct-mapped cache that needs no lock. A TypeInfo takes more than 256 bytes, so neighbours get
    // different entries.
    std::atomic<const TwinPlan*>& slot = recent_[reinterpret_cast<std::uintptr_t>(&type) / 256 % kRecent];
    const TwinPlan* plan = slot.load(std::memory_order_acquire);
    return plan != nullptr && plan->source == &type ? *plan : Recall(type, slot);
  }

 private:
  static constexpr std::size_t kRecent = 256;

  REFLIR_NOINLINE const TwinPlan& Recall(const TypeInfo& type, std::atomic<const TwinPlan*>& slot) {
    const Registry::Lock lock = Registry::Get().lock();
    TwinPlan& plan = plans_[&type];
    if (plan.source == nullptr) plan = NewPlan(type);
    slot.store(&plan, std::memory_order_release);
    return plan;
  }

  /// Collects the slots that can be reached from the root type of the result.
  void FindTargetSlots(const TypeInfo& target) {
    const auto add = [&](const TypeInfo& slot) {
      if (slot.depth != 0 && !IsAmong(slot, target_slots_)) target_slots_.push_back(&slot);
    };
    add(target);
    for (std::size_t i = 0; i < target_slots_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      for (const TypeInfo* type : all_) {
        if (!type->IsSubtypeOf(*target_slots_[i]) || !to_.Allows(*type)) continue;
        for (const FieldInfo& field : FieldsOf(*type).links()) ForEachSlot(field.declared_type(), add);
      }
    }
  }

  /// Returns the types that may have to be lowered. A case may take its node apart by hand, without lowering the
  /// children. So a slot that is reached only through cases counts only if some type in it has a case or a twin that
  /// fits.
  LeanVector<const TypeInfo*> Reachable(const TypeInfo& root) {
    struct Slot {
      const TypeInfo* type;
      bool counts;
      bool operator==(const Slot&) const = default;
    };
    LeanVector<Slot> places{{&root, true}};
    LeanVector<const TypeInfo*> found;
    for (std::size_t i = 0; i < places.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      LeanVector<const TypeInfo*> members = all_;
      members.EraseIf([&](const TypeInfo* type) {
        return !type->IsSubtypeOf(*places[i].type) || !from_.Has(*type) || IsAbstract(*type, all_);
      });
      const bool counts = places[i].counts || AnyOf(members, [&](const TypeInfo* type) {
                            return PlanOf(*type).own_case != TwinPlan::kNoCase || PlanOf(*type).problem.empty();
                          });
      for (const TypeInfo* type : members) {
        if (counts) found.push_back(type);
        const auto add = [&](const TypeInfo& slot) {
          const Slot next{&slot,
                          counts && PlanOf(*type).own_case == TwinPlan::kNoCase && PlanOf(*type).twin != nullptr};
          if (slot.depth != 0 && !Contains(places, next)) places.push_back(next);
        };
        for (const FieldInfo& field : FieldsOf(*type).links()) ForEachSlot(field.declared_type(), add);
      }
    }
    SortUnique(found, [](const TypeInfo* a, const TypeInfo* b) { return a->key < b->key; });
    return found;
  }

  [[nodiscard]] const TypeInfo* TwinOf(const TypeInfo& type) const {
    if (to_.Has(type) || type.hash() == TypeInfoOf<SpanNode>().hash()) return &type;
    const auto is_named_so = [&](const TypeInfo* other) {
      return ShortNameOf(*other) == ShortNameOf(type) && to_.Has(*other);
    };
    if (const TypeInfo* const* named = from_.Has(type) ? FindIf(all_, is_named_so) : nullptr) return *named;
    // A type is also its own twin if the target language has fields for it, or if it belongs to neither language.
    return to_.Allows(type) && (IsAmong(type, target_slots_) || (!from_.Has(type) && from_.Allows(type))) ? &type
                                                                                                          : nullptr;
  }

  TwinPlan NewPlan(const TypeInfo& type) {
    TwinPlan plan{&type};
    for (std::size_t i = 0; i < cases_.size(); ++i) {
      if (!type.IsSubtypeOf(*cases_[i]) || (cases_[i]->depth == 0 && type.hash() == TypeInfoOf<SpanNode>().hash()))
        continue;
      if (plan.own_case == TwinPlan::kNoCase || cases_[plan.own_case]->depth < cases_[i]->depth) plan.own_case = i;
    }
    const FieldTable& table = FieldsOf(type);
    plan.span = FindIf(table.stored(), HoldsSpan);
    plan.twin = TwinOf(type);
    if (plan.twin == nullptr) {
      plan.problem = StrCat(Quoted(to_.name()), " has no type of that name");
      return plan;
    }
    const FieldTable& own = FieldsOf(*plan.twin);
    for (const FieldInfo& field : table.stored()) {
      const FieldInfo* place = own.Find(field.name);
      if (place == nullptr && &field == plan.span) {
        if (const FieldInfo* span = FindIf(own.stored(), HoldsSpan)) place = own.Find(span->name);
      }
      if (place != nullptr) plan.steps.push_back({KindOf(field, *place), &field, place});
    }
    // The span is copied last, by which time its prefetch has completed.
    if (!plan.steps.empty() && plan.steps[0].kind == TwinStep::kSpan) {
      plan.steps.push_back(plan.steps[0]);
      plan.steps.erase(plan.steps.begin(), plan.steps.begin() + 1);
    }
    if (plan.twin != &type) plan.problem = Mismatch(table, own, 0);
    if ((type.kind == NodeKind::kVariable) != (plan.twin->kind == NodeKind::kVariable))
      plan.problem = StrCat("only one of it and ", plan.twin->key, " is a variable");
    return plan;
  }

  static TwinStep::Kind KindOf(const FieldInfo& from, const FieldInfo& to) {
    const FieldType& a = *from.type;
    const FieldType& b = *to.type;
    if (a.kind != b.kind || to.options.min || to.options.max) return TwinStep::kOther;
    if (a.kind == FieldKind::kRef) return HoldsSpan(from) && HoldsSpan(to) ? TwinStep::kSpan : TwinStep::kNode;
    if (a.kind == FieldKind::kSequence && a.parts[0]->kind == FieldKind::kRef && b.parts[0]->kind == FieldKind::kRef)
      return TwinStep::kNodes;
    if (a.kind == FieldKind::kStdString) return TwinStep::kText;
    const auto is_same = [](const Enumerator& x, const Enumerator& y) {
      return x.name == y.name && x.value == y.value;
    };
    const bool are_alike = a.size == b.size && SameItems(a.enumerators, b.enumerators, is_same);
    return a.kind <= FieldKind::kDataType && are_alike ? TwinStep::kBytes : TwinStep::kOther;
  }

  /// Says what a copy from field to field would lose or lack, or returns an empty string if it would work.
  static std::string Mismatch(const FieldTable& from, const FieldTable& to, int depth) {
    for (const FieldInfo& field : from.stored()) {
      const FieldInfo* place = to.Find(field.name);
      if (place == nullptr && field.options.ignored) continue;
      if (place == nullptr) return StrCat(to.owner(), " has no field ", Quoted(field.name));
      const std::string why = Mismatch(field.declared_type(), place->declared_type(), depth);
      if (!why.empty()) return StrCat("in its field ", Quoted(field.name), ", ", why);
    }
    for (const FieldInfo& place : to.stored()) {
      const auto fills_it = [&](const FieldInfo& field) {
        return field.name == place.name || field.name == place.options.alias;
      };
      if (to.IsRequired(place) && !AnyOf(from.stored(), fills_it))
        return StrCat(to.owner(), " also needs the field ", Quoted(place.name));
    }
    return {};
  }

  /// Does the same for the types of two fields. What depends on the value, such as whether a number is in range, is
  /// left to the run.
  static std::string Mismatch(const FieldType& from, const FieldType& to, int depth) {
    using enum FieldKind;
    const auto family = [](FieldKind kind) {
      if (kind == kUInt || kind == kStdString) return kind == kUInt ? kInt : kString;
      return kind == kArray ? kSequence : (kind == kMap ? kDictionary : kind);
    };
    const auto wraps = [](const FieldType& type) { return type.kind == kOptional || type.kind == kCustom; };
    const auto is_open = [](const FieldType& type) { return type.kind == kAny || type.kind == kVariant; };
    if (wraps(from) || wraps(to))
      return Mismatch(wraps(from) ? *from.parts[0] : from, wraps(to) ? *to.parts[0] : to, depth);
    if (is_open(from) || is_open(to)) return {};
    if (family(from.kind) != family(to.kind) || from.enumerators.empty() != to.enumerators.empty() ||
        (from.kind == kFloat && to.size < from.size)) {
      return StrCat(FieldTypeName(from), " does not convert to ", FieldTypeName(to));
    }
    for (const Enumerator& one : from.enumerators) {
      if (!AnyOf(to.enumerators, [&](const Enumerator& other) { return other.name == one.name; }))
        return StrCat("the twin's ", to.enum_name, " has no ", one.name);
    }
    if (from.kind == kStruct) return depth < 4 ? Mismatch(from.fields(), to.fields(), depth + 1) : std::string();
    for (std::size_t i = 0; i < from.parts.size(); ++i) {
      if (std::string why = Mismatch(*from.parts[i], *to.parts[i], depth); !why.empty()) return why;
    }
    return {};
  }

  Language from_;
  Language to_;
  LeanVector<const TypeInfo*> cases_;
  LeanVector<const TypeInfo*> all_ = AllTypes<Late>();
  LeanVector<const TypeInfo*> target_slots_;
  Lazily<LeanMap<const void*, TwinPlan>, Late> plans_;
  std::atomic<const TwinPlan*> recent_[kRecent] = {};
};

}  // namespace reflir::detail
