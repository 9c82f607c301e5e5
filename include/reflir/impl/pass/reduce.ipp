// Defines what <reflir/pass/reduce.hpp> declares.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/algo/walk.hpp>
#include <reflir/analysis/children.hpp>
#include <reflir/analysis/free_variables.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/pass/generator.hpp>
#include <reflir/impl/rules/inherit.hpp>
#include <reflir/pass/generate.hpp>
#include <reflir/pass/reduce.hpp>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// A greedy test-case reducer. It tries one change at a time, large changes and those near the root first. A change is
/// kept if the term gets a lower Weight, has no new free variable or error, and still fails. The weight always falls,
/// so the search ends. The changes are:
///
/// - Replace a node by a small generated term, or by one of its own subterms.
/// - Remove a run of items from a list, with runs of halving length as in delta debugging.
/// - Move a number towards 0, or reset a field to its default.
///
/// If a term fails whenever it has a division, `(1 + 2) * (x / 7)` is first replaced by its subterm `x / 7`. Then each
/// operand is replaced by a small constant, which ends in `0 / 0`.
REFLIR_LAZY
class Reducer {
 public:
  using Test = Lazily<std::function<bool(const ObjectRef&)>, Late>;

  Reducer(const TypeInfo& type, const Test& still_fails, const ReduceOptions& options)
      : type_(&type), still_fails_(&still_fails), generator_(type, options.exclude, {}, true) {}

  ObjectRef Run(const ObjectRef& root) {
    if (!root.defined()) ThrowNull(type_->key);
    if (!(*still_fails_)(root)) throw ValueError("there is nothing to reduce: the term does not fail as it is");
    for (ObjectRef& variable : FreeVariables(root)) free_.Set(variable, variable);
    errors_ = ErrorsIn(root);
    best_ = root;
    weight_ = WeightOf(root);
    for (ObjectRef before; !before.same_as(best_);) {
      before = best_;
      while (AnySimpler(type_, Any(best_), [&](const Any& term) { return Keep(term.cast<ObjectRef>()); })) {
      }
      LateVector<ObjectRef, Late> nodes = NodesOf(best_);
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        while (i < nodes.size() && Simplify(nodes[i])) nodes = NodesOf(best_);
      }
    }
    return best_;
  }

 private:
  /// Tries a simpler value in some position of `best_`, and returns whether the change was kept.
  using Attempt = Lazily<std::function<bool(const Any&)>, Late>;
  /// What is minimised: first the number of edges, where an edge to a variable counts double, and then the magnitudes
  /// of the numbers.
  using Weight = std::pair<std::size_t, long double>;

  /// Lists the nodes, parents first, without spans and singletons.
  static LateVector<ObjectRef, Late> NodesOf(const ObjectRef& root) {
    LateVector<ObjectRef, Late> nodes;
    Walk(root, [&](const ObjectRef& node) {
      if (node->IsInstance<SpanNode>() || IsSingleton(node.get())) return WalkAction::kSkip;
      nodes.push_back(node);
      return WalkAction::kContinue;
    });
    return nodes;
  }

  static void Weigh(const Any& value, int depth, Weight& weight) {
    if (value.as<ArrayNode>() != nullptr && depth < 4) {
      for (const Any& item : ItemsOf(value.object())) {
        ++weight.first;
        Weigh(item, depth + 1, weight);
      }
    } else if (const Object* node = ChildOf(value)) {
      weight.first += BuiltinOf(node) == Builtin::kMap ? EntriesOf(node).size()
                                                       : (node->GetTypeInfo().kind == NodeKind::kVariable ? 2 : 1);
    } else if (value.kind() == Any::Kind::kBool) {
      weight.second += static_cast<long double>(value.bits());
    } else if (value.defined() && value.kind() <= Any::Kind::kFloat) {
      const double number = IsFinite(value.cast<double>()) ? value.cast<double>() : 1e300;
      weight.second += std::abs(number) + (number < 0 ? 0.5 : 0) + (number != std::trunc(number) ? 2 : 0);
    }
  }

  static Weight WeightOf(const ObjectRef& root) {
    Weight weight;
    for (const ObjectRef& node : NodesOf(root)) {
      for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).compared()) Weigh(field.Read(node.get()), 0, weight);
    }
    return weight;
  }

  static std::ptrdiff_t ErrorsIn(const ObjectRef& root) {
    const LateVector<Diagnostic, Late> found = Diagnose(root, {.allow_free_variables = true});
    return std::ranges::count(found, Severity::kError, &Diagnostic::severity);
  }

  /// Makes the term the best so far if it is smaller, valid and still fails. Returns whether it did.
  bool Keep(const ObjectRef& term) {
    CheckInterrupt();
    const Weight weight = WeightOf(term);
    const auto was_free = [&](const ObjectRef& variable) { return free_.contains(variable); };
    if (weight >= weight_ || !term->GetTypeInfo().IsSubtypeOf(*type_) ||
        !detail::AllOf(FreeVariables(term), was_free) || ErrorsIn(term) > errors_ || !(*still_fails_)(term)) {
      return false;
    }
    best_ = term;
    weight_ = weight;
    return true;
  }

  /// Tries simpler values in each field of one node, until one is kept.
  bool Simplify(const ObjectRef& node) {
    const FieldTable& table = FieldsOf(node->GetTypeInfo());
    for (const FieldInfo& field : table.compared()) {
      const auto attempt = [&](const Any& value) {
        ObjectRef term;
        try {
          term = Substitute(best_, {{node, WithAttrs(node, {{field.name, value}})}});
        } catch (const Error&) {
          return false;  // The type refuses this value.
        }
        return Keep(term);
      };
      const Any value = field.Read(node.get());
      if (!table.IsRequired(field) && !IsDefault(table, field, value) && attempt(table.DefaultOf(field))) return true;
      const FieldType* type = &field.declared_type();
      while (NodeTypeOf(*type) == nullptr && !type->parts.empty()) type = type->parts[0];
      if (AnySimpler(type->kind == FieldKind::kVariant ? nullptr : NodeTypeOf(*type), value, attempt)) return true;
    }
    return false;
  }

  /// Offers simpler values to `attempt` until it keeps one. `slot` is the type that nodes in the value must have, or
  /// null.
  bool AnySimpler(const TypeInfo* slot, const Any& value, const Attempt& attempt, int depth = 0) {
    if (value.as<ArrayNode>() != nullptr) return depth < 4 && AnyShorter(slot, ItemsOf(value.object()), attempt, depth);
    if (value.kind() == Any::Kind::kFloat) {
      return attempt(0.0) || attempt(1.0) || attempt(std::trunc(value.cast<double>())) ||
             attempt(std::trunc(value.cast<double>() / 2));
    }
    if (value.kind() == Any::Kind::kInt) {
      const auto number = value.cast<std::int64_t>();
      if (number != 0 && (attempt(0) || (number != 1 && attempt(1)))) return true;
      for (std::int64_t step = number / 2; step != 0; step /= 2) {
        if (attempt(number - step)) return true;
      }
    }
    if (value.object() == nullptr || !IsNode(value.object())) return false;
    return (slot != nullptr && detail::AnyOf(LeavesFor(*slot), attempt)) || AnyPart(slot, value, attempt);
  }

  /// Offers the subterms of a node. It starts with distant ones, at halving distances, so that a long chain shrinks in
  /// a few steps. Then come all the near ones.
  static bool AnyPart(const TypeInfo* slot, const Any& value, const Attempt& attempt) {
    constexpr std::size_t kNear = 16;
    LateVector<ObjectRef, Late> parts = NodesOf(Share(value.object()));
    std::erase_if(parts, [&](const ObjectRef& part) {
      return part.get() == value.object() || (slot != nullptr && !part->GetTypeInfo().IsSubtypeOf(*slot));
    });
    for (std::size_t i = parts.size() / 2; i >= kNear; i /= 2) {
      if (attempt(parts[i])) return true;
    }
    parts.resize(Min(parts.size(), kNear));
    ForEachChild(Share(value.object()), [&](const ObjectRef& child) {
      const bool fits = slot != nullptr && child->GetTypeInfo().IsSubtypeOf(*slot);
      if (fits && std::ranges::count(parts.begin(), parts.begin() + Min(parts.size(), kNear), child) == 0) {
        parts.push_back(child);
      }
    });
    return detail::AnyOf(parts, attempt);
  }

  bool AnyShorter(const TypeInfo* slot, const ArrayItems& items, const Attempt& attempt, int depth) {
    for (std::size_t length = std::bit_ceil(items.size()); length != 0 && !items.empty(); length /= 2) {
      for (std::size_t first = 0; first < items.size(); first += length) {
        Array<Any> rest;
        for (std::size_t i = 0; i < items.size(); ++i) {
          if (i < first || i >= first + length) rest.push_back(items[i]);
        }
        if (attempt(rest)) return true;
      }
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      const auto with_item = [&](const Any& item) {
        Array<Any> changed(items.begin(), items.end());
        changed.Set(i, item);
        return attempt(changed);
      };
      if (AnySimpler(slot, items[i], with_item, depth + 1)) return true;
    }
    return false;
  }

  /// Returns a few of the smallest closed terms of a type, the simplest first.
  const LateVector<ObjectRef, Late>& LeavesFor(const TypeInfo& slot) {
    constexpr std::uint64_t kSeeds = 24;
    const bool is_new = leaves_.Find(slot.hash()) == nullptr;
    LateVector<ObjectRef, Late>& leaves = leaves_[slot.hash()];
    if (!is_new || slot.kind == NodeKind::kVariable) return leaves;
    try {
      for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
        const ObjectRef leaf = generator_.Run(slot, seed, 1);
        const auto is_same = [&](const ObjectRef& other) { return StructuralEqual(leaf, other); };
        if (!detail::AnyOf(leaves, is_same)) leaves.push_back(leaf);
      }
    } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): a type without closed terms shrinks to its parts.
    }
    Sort(leaves, [](const ObjectRef& a, const ObjectRef& b) { return WeightOf(a) < WeightOf(b); });
    leaves.resize(Min<std::size_t>(leaves.size(), 6));
    return leaves;
  }

  const TypeInfo* type_;
  const Test* still_fails_;
  Generator<Late> generator_;
  LeanMap<std::uint64_t, LateVector<ObjectRef, Late>> leaves_;
  Lazily<Map<ObjectRef, ObjectRef>, Late> free_;
  std::ptrdiff_t errors_ = 0;
  ObjectRef best_;
  Weight weight_;
};

}  // namespace detail

REFLIR_ENGINE ObjectRef Reduce(const ObjectRef& root, const TypeInfo& type,
                               const std::function<bool(const ObjectRef&)>& still_fails, const ReduceOptions& options) {
  return detail::Reducer<Late>(type, still_fails, options).Run(root);
}

}  // namespace reflir
