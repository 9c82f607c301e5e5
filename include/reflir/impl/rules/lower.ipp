// The engine of Lower: a Mutate in which a node without a case becomes its twin.
//
// A type's twin is the type of the same name in the target language. twins.hpp makes a plan for each type, which says
// whether it has a case, and how each field is copied into the twin. Lowering carries those plans out. With a case for
// Negate alone, `7 - neg(2)` goes from the language `calc` to `core` like this:
//
//     calc.Sub      It has no case, so Copy makes a core.Sub, and lowers each operand into it.
//     calc.Int 7    It has no case. Its value and its span are copied into a core.Int.
//     calc.Negate   Its case lowers the 2 and returns `0 - 2`. The new Sub and 0 get the span of the Negate.
//
// Each variable is lowered once, and the result is used for all its occurrences. A node that fails becomes null and the
// run goes on, so that one DiagnosticError at the end can list all failures.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <reflir/impl/io/enum_names.hpp>
#include <reflir/impl/node/alternatives.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/node_builder.hpp>
#include <reflir/impl/rules/recursion_engine.hpp>
#include <reflir/impl/rules/twins.hpp>
#include <reflir/rewrite/lower.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// A process-wide, direct-mapped cache of Twins, by the languages and the types of the cases. A compiler may run the
/// same lowering on each of many small functions. An entry is stale once the set of registered types has changed.
REFLIR_LAZY
class KnownTwins {
 public:
  static constexpr std::string_view kStateName = "reflir.twins";
  using Shared = std::shared_ptr<Twins<Late>>;

  static Shared Get(const TypeInfo& from, const TypeInfo& to, const LowerOptions& options,
                    std::span<const LowerCase> cases) {
    const Registry::Lock lock = Registry::Get().Open();
    std::uint64_t key = HashMix(from.hash(), to.hash() + 1);
    for (const LowerCase& one : cases) key = HashMix(key, one.type->hash());
    key = Mixed(Mixed(key, options.from), options.to);
    Entry& entry = ProcessWide<KnownTwins>().entries_[key % kCount];
    const std::uint64_t types = ProcessWide<TypeTable>().changes();
    if (entry.twins == nullptr || entry.key != key || entry.types != types) {
      LeanVector<const TypeInfo*> subjects;
      for (const LowerCase& one : cases) subjects.push_back(one.type);
      Shared made(new Twins<Late>(from, to, options.from.value_or(Language(from)), options.to.value_or(Language(to)),
                                  std::move(subjects)));
      entry = {key, types, std::move(made)};
    }
    return entry.twins;
  }

 private:
  static constexpr std::size_t kCount = 256;

  struct Entry {
    std::uint64_t key = 0;
    std::uint64_t types = 0;
    Shared twins{};
  };

  static std::uint64_t Mixed(std::uint64_t key, const std::optional<Language>& language) {
    if (!language) return HashMix(key, 1);
    key = HashMix(HashMix(key, HashBytes(language->prefix())), HashBytes(language->name()));
    for (const Language::Change& change : language->changes()) {
      for (const TypeInfo* type : change.types) key = HashMix(key, type->hash() + change.kind);
    }
    return key;
  }

  Entry entries_[kCount];
};

/// One run of Lower. Its base class is what the cases see.
REFLIR_LAZY
class Lowering final : public Lowerer {
 public:
  Lowering(typename KnownTwins<Late>::Shared twins, std::span<const LowerCase> cases)
      : Lowerer(Adopt{}), twins_(std::move(twins)), cases_(cases) {}

  static Lowering& Of(const Lowerer& base) { return static_cast<Lowering&>(const_cast<Lowerer&>(base)); }

  ObjectRef Run(const ObjectRef& root, bool memo) {
    ObjectRef result = Recursion::Mutate(root, {.memo = memo}, [&](Recursion& engine, const Object* node) {
      recursion = &engine;
      Outcome outcome;
      outcome.Set(node, node->GetTypeInfo().kind == NodeKind::kVariable ? Variable(node) : Convert(node));
      return outcome;
    });
    if (failures_ != 0) throw DiagnosticError(InSourceOrder(diagnostics_.Take()));
    return result;
  }

  /// Lowers one node or container.
  REFLIR_INLINE ObjectRef Child(const Object* node, bool is_shared) {
    if (node->GetTypeInfo().kind == NodeKind::kVariable) return Variable(node);
    // The RecursionEngine is needed only to preserve sharing, so an unshared node bypasses it.
    if (!is_shared && engine().is_plain() && IsNode(node)) return DeepCall(Descent{this, node});
    Outcome outcome = engine().Visit(node, is_shared);
    return outcome.changed ? std::move(outcome.node) : Share(node);
  }

  /// Lowers a field's value, into a form that a field of the target language accepts: enumerators become their names,
  /// and structs become maps.
  Any Value(const FieldType& type, const void* field) {
    switch (type.may_hold_nodes ? type.kind : FieldKind::kNull) {
      case FieldKind::kSequence: return Items(type, field, Make<ArrayNode>());
      case FieldKind::kOptional:
      case FieldKind::kVariant: {
        const FieldType::Contents held = type.open(field);
        return held.data != nullptr ? Value(*type.parts[type.kind == FieldKind::kVariant ? held.count : 0], held.data)
                                    : Any();
      }
      case FieldKind::kCustom: return Value(*type.parts[0], type.encode(field).get());
      case FieldKind::kStruct:
      case FieldKind::kDictionary: return Entries(type, field);
      default: {
        const Any value = names_.Of(type, type.get(field));
        const Object* child = type.may_hold_nodes ? ChildOf(value) : nullptr;
        return child != nullptr ? Any(Child(child, Lifetime::Count(*child) > 2)) : value;
      }
    }
  }

  /// Implements Lowerer::Twin.
  ObjectRef TwinOfRunning(std::span<const NamedValue> given) {
    const TwinPlan& plan = PlanOf(running_.node->GetTypeInfo());
    if (plan.twin == nullptr) throw TypeError("a ", plan.source->key, " has no twin, since ", plan.problem);
    if (given.empty() && plan.problem.empty()) return Copy(plan, running_.node);
    NodeBuilder twin = NodeBuilder::Blank(*plan.twin);
    twin.SetAll(given);
    for (const TwinStep& step : plan.steps) {
      if (twin.IsGiven(step.to - twin.table().begin())) continue;
      twin.MarkGiven(*step.to);
      Fill(step, running_.node, static_cast<Object*>(twin.origin()));
    }
    twin.CheckRequiredGiven();
    return twin.Finish();
  }

  /// Implements Lowerer::Map. If the variable had another result, the memoised results may contain that, and are
  /// dropped.
  void Set(const ObjectRef& variable, const ObjectRef& result) {
    if (variable->GetTypeInfo().kind != NodeKind::kVariable)
      throw TypeError("only a variable can be mapped, but this is a ", variable->GetTypeKey());
    Mapped& mapped = variables_[variable.get()];
    if (mapped.variable.defined() && mapped.result != result) engine().ForgetResults();
    mapped = {variable, result};
  }

  Diagnostic& Fail(std::string message) {
    ++failures_;
    failed_[running_.node] = Share(running_.node);
    diagnostics_.Focus(Share(running_.node), Share<Span>(running_.span));
    return diagnostics_.Add(Severity::kError, std::move(message));
  }

  /// Gives the running node's span to a case's result and to the new nodes under it, in place. A node counts as new if
  /// it has one owner. The search stops at a node that has a span, and after two levels of vertices that have no field
  /// for one, so all searches together take linear time.
  void PropagateSpan(const Object* root) {
    if (root == nullptr || running_.span == nullptr) return;
    pending_.clear();
    for (PropagateSpan(root, 2); !pending_.empty();) {
      const auto [node, levels_left] = pending_.Pop();
      if (BuiltinOf(node) != Builtin::kNone) {
        children_.AddItemsOf(node);
      } else {
        for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).links()) {
          if (field.shortcut != Shortcut::kRef) {
            ForEachEdge(*field.type, field.In(node), children_);
          } else if (const Object* child = RefAt(field, node)) {
            PropagateSpan(child, levels_left);
          }
        }
      }
      while (!children_.nodes.empty()) PropagateSpan(children_.nodes.Pop(), levels_left);
    }
  }

  [[nodiscard]] bool LacksSpan(const Object* node) {
    const FieldInfo* span = PlanOf(node->GetTypeInfo()).span;
    return running_.span != nullptr && span != nullptr && NodeAt(*span, node) == nullptr;
  }

 private:
  /// The node that is being lowered.
  struct Running {
    const Object* node = nullptr;
    const Object* span = nullptr;  ///< The node's own span, or else that of the nearest node above it.
  };
  /// The argument of DeepCall. It is not a lambda, because the compiler would not inline one.
  struct Descent {
    REFLIR_INLINE ObjectRef operator()() const { return self->Convert(node); }

    Lowering* self;
    const Object* node;
  };
  struct PendingNode {
    const Object* node;
    int levels_left;
  };
  struct Mapped {
    ObjectRef variable;  ///< Held so that no other variable gets its address.
    ObjectRef result;
  };

  RecursionEngine<Late>& engine() { return RecursionEngine<Late>::Of(*recursion); }

  REFLIR_INLINE const TwinPlan& PlanOf(const TypeInfo& type) { return twins_->PlanOf(type); }

  REFLIR_INLINE void PropagateSpan(const Object* node, int levels_left) {
    if (IsShared(node) || IsSingleton(node)) return;
    const FieldInfo* span = BuiltinOf(node) == Builtin::kNone ? PlanOf(node->GetTypeInfo()).span : nullptr;
    if (span != nullptr && NodeAt(*span, node) != nullptr) return;
    if (span != nullptr && span->options.ignored) {
      void* const field = span->In(const_cast<Object*>(node));
      span->shortcut == Shortcut::kRef ? void(*static_cast<ObjectRef*>(field) = Share(running_.span))
                                       : span->type->set(field, Share(running_.span));
      pending_.Emplace(node, 2);
    } else if (levels_left != 0) {
      pending_.Emplace(node, levels_left - 1);
    }
  }

  ObjectRef Variable(const Object* node) {
    if (const Mapped* known = variables_.Find(node)) return known->result;
    const std::size_t before = failures_;
    ObjectRef result = DeepCall(Descent{this, node});
    if (failures_ == before) variables_[node] = {Share(node), result};
    return result;
  }

  /// Lowers a node by its case, or else to its twin. A node that fails gives null. An exception is reported only if
  /// nothing under the node has failed, since otherwise it probably follows from such a null.
  ObjectRef Convert(const Object* node) {
    const std::size_t before = failures_;
    if (before != 0 && failed_.Find(node) != nullptr) {
      ++failures_;
      return nullptr;
    }
    const TwinPlan& plan = PlanOf(node->GetTypeInfo());
    struct Restore {
      Running& now;
      Running outer;
      ~Restore() { now = outer; }
    } const restore{running_, running_};
    running_.node = node;
    if (const Object* span = plan.span != nullptr ? NodeAt(*plan.span, node) : nullptr)
      REFLIR_PREFETCH(running_.span = span);
    try {
      if (plan.own_case != TwinPlan::kNoCase) return RunCase(cases_[plan.own_case], node);
      if (!plan.problem.empty()) [[unlikely]] {
        Fail(StrCat("a ", node->GetTypeKey(), " has no case, and needs one since ", plan.problem));
        return nullptr;
      }
      return Copy(plan, node);
    } catch (const reflir::Error& error) {
      if (failures_ == before) Fail(error);
      failed_[node] = Share(node);
      return nullptr;
    }
  }

  /// Reports the exception that is being handled. It must be called from a catch block.
  REFLIR_COLD void Fail(const reflir::Error& error) {
    try {
      throw;
    } catch (const DiagnosticError& several) {
      for (const Diagnostic& one : several.diagnostics()) {
        Diagnostic& own = Fail(one.message);
        own = {one.severity, one.message, one.span.defined() ? one.span : own.span, own.node, one.notes};
      }
    } catch (const reflir::Error&) {
      Fail(error.what());
    }
  }

  ObjectRef RunCase(const LowerCase& own, const Object* node) {
    const Recursion::InCase running(*recursion, node);
    ObjectRef result = own.call(own.function, node, *this);
    PropagateSpan(result.get());
    return result;
  }

  /// Builds the node's twin field by field. A type that is its own twin is rebuilt only if a child changes.
  REFLIR_INLINE ObjectRef Copy(const TwinPlan& plan, const Object* node) {
    if (plan.twin == plan.source) return engine().VisitChildren(node).Or(node);
    PrefetchAfter(node);
    Object* const twin = NewDraft(*plan.twin);
    ObjectRef owner(Adopt{}, twin);
    for (const TwinStep& step : plan.steps) Fill(step, node, twin);
    Lifetime::SetStated(*twin, kAllStated);
    return Created(std::move(owner));
  }

  REFLIR_INLINE void Fill(const TwinStep& step, const Object* node, Object* twin) {
    const void* const from = step.from->In(node);
    void* const to = step.to->In(twin);
    if (step.kind == TwinStep::kNode) {
      const Object* child = static_cast<const ObjectRef*>(from)->get();
      ObjectRef result = child != nullptr ? Child(child, IsShared(child)) : nullptr;
      const TypeInfo& wanted = *step.to->type->node_type;
      if (child != nullptr && (!result || wanted.depth == 0 || !result.get()->GetTypeInfo().IsSubtypeOf(wanted)))
        return Assign(step, node, twin, std::move(result));
      *static_cast<ObjectRef*>(to) = std::move(result);
    } else if (step.kind == TwinStep::kBytes) {
      step.from->type->size == 8 ? std::memcpy(to, from, 8) : std::memcpy(to, from, step.from->type->size);
    } else if (step.kind == TwinStep::kSpan) {
      *static_cast<ObjectRef*>(to) = *static_cast<const ObjectRef*>(from);
    } else if (step.kind == TwinStep::kText) {
      *static_cast<std::string*>(to) = *static_cast<const std::string*>(from);
    } else {
      FillOther(step, node, twin);
    }
  }

  REFLIR_NOINLINE void FillOther(const TwinStep& step, const Object* node, Object* twin) {
    const FieldType& type = *step.from->type;
    const void* const field = step.from->In(node);
    if (step.kind != TwinStep::kNodes) {
      const Any value = Value(type, field);
      return Assign(step, node, twin, WithAlternatives(*step.to->type, value, AlternativesOf<Late>(type, field)));
    }
    // The twin's std::vector copies the items, so the Array can be reused for the next list.
    Ref<ArrayNode> list = Items(type, field, spare_lists_.empty() ? Make<ArrayNode>() : spare_lists_.Pop());
    Assign(step, node, twin, list);
    const_cast<ArrayNode&>(*list).items.clear();
    spare_lists_.push_back(std::move(list));
  }

  /// Stores a lowered value in a field of the twin, with all checks. After a failure, a value with a new null is left
  /// out without an error, so that the node's other fields are still lowered.
  REFLIR_NOINLINE void Assign(const TwinStep& step, const Object* node, Object* twin, const Any& value) {
    const FieldInfo& field = *step.to;
    if (!field.options.optional && !field.options.ignored && HasNewNull(step, node, value)) {
      if (failures_ != 0) return;
      throw TypeError("a case gave null for ", twin->GetTypeKey(), '.', field.name,
                      ", which is not optional; check that the case for what a ", node->GetTypeKey(),
                      " holds there returns its result");
    }
    if (value.as<SpliceNode>() != nullptr) throw TypeError("a Splice can only take the place of an item of a list");
    ConvertAndAssign(FieldsOf(twin->GetTypeInfo()), field, twin, value);
  }

  static bool HasNewNull(const TwinStep& step, const Object* node, const Any& value) {
    const auto has_null = [](const Any& one) {
      const ArrayNode* list = one.as<ArrayNode>();
      return list != nullptr ? AnyOf(list->items, [](const Any& item) { return !item.defined(); }) : !one.defined();
    };
    return has_null(value) && !has_null(step.from->Read(node));
  }

  Ref<ArrayNode> Items(const FieldType& type, const void* field, Ref<ArrayNode> list) {
    ArrayItems& items = const_cast<ArrayNode&>(*list).items;
    const FieldType::Contents held = type.open(field);
    const FieldType& item = *type.parts[0];
    items.MakeRoom(held.count);
    bool has_splice = false;
    for (std::size_t i = 0; i < held.count; ++i) {
      const void* const place = ItemAt(type, held, i);
      const Object* node = item.kind == FieldKind::kRef ? static_cast<const ObjectRef*>(place)->get() : nullptr;
      items.push_back(node != nullptr ? Any(Child(node, IsShared(node))) : Value(item, place));
      has_splice = has_splice || items.back().as<SpliceNode>() != nullptr;
    }
    if (has_splice) Rebuilder<Late>::Flatten(items);
    return list;
  }

  Any Entries(const FieldType& type, const void* field) {
    Lazily<reflir::Map<Any, Any>, Late> entries;
    if (type.kind == FieldKind::kStruct) {
      for (const FieldInfo& member : type.fields().stored())
        entries.Set(member.name, Value(*member.type, member.In(field)));
    } else {
      for (const auto& [key, value] : type.entries(field))
        entries.Set(Value(*type.parts[0], key), Value(*type.parts[1], value));
    }
    return entries;
  }

  /// Sorts diagnostics by their spans, since the order in which a case lowers its operands is often up to the compiler.
  static std::vector<Diagnostic> InSourceOrder(std::vector<Diagnostic> all) {
    const auto place = [](const Diagnostic& one) {
      return one.span ? std::pair(one.span->source.view(), std::pair(one.span->line, one.span->column))
                      : std::pair(std::string_view(), std::pair(0, 0));
    };
    Sort(all, [&](const auto& a, const auto& b) { return place(a) < place(b); });
    return all;
  }

  typename KnownTwins<Late>::Shared twins_;
  std::span<const LowerCase> cases_;
  Running running_;
  PointerMap<Mapped> variables_;
  PointerMap<ObjectRef> failed_;  ///< The nodes that have failed, so that a shared one is reported once.
  Diagnostics diagnostics_;
  EnumNames<Late> names_;
  ChildList children_;
  Stack<PendingNode> pending_;  ///< For PropagateSpan: the vertices whose children are still to be looked at.
  Stack<Ref<ArrayNode>> spare_lists_;
};

REFLIR_ENGINE ObjectRef RunLowering(const ObjectRef& root, const TypeInfo& from, const TypeInfo& to,
                                    const LowerOptions& options, std::span<const LowerCase> cases) {
  if (!root.defined()) return nullptr;
  const TypeInfo& source = from.depth != 0 ? from : root->GetTypeInfo();
  ObjectRef result = Lowering<Late>(KnownTwins<Late>::Get(source, to, options, cases), cases).Run(root, options.memo);
  if (!options.to) return result;
  if (std::vector<Diagnostic> found = options.to->Diagnose(result); !found.empty())
    throw DiagnosticError(std::move(found));
  return result;
}

}  // namespace detail

REFLIR_ENGINE Lowered Lowerer::Twin(std::span<const NamedValue> fields) {
  return {detail::Adopt{}, detail::Lowering<Late>::Of(*this).TwinOfRunning(fields)};
}

REFLIR_ENGINE void Lowerer::Map(const ObjectRef& variable, const ObjectRef& result) {
  detail::Lowering<Late>::Of(*this).Set(variable, result);
}

REFLIR_ENGINE ObjectRef Lowerer::VisitNode(const Object* node, bool is_shared) {
  return detail::Lowering<Late>::Of(*this).Child(node, is_shared);
}

REFLIR_ENGINE Any Lowerer::VisitValue(const FieldType& type, const void* value) {
  return detail::Lowering<Late>::Of(*this).Value(type, value);
}

REFLIR_ENGINE Diagnostic& Lowerer::Report(std::string message) {
  return detail::Lowering<Late>::Of(*this).Fail(std::move(message));
}

REFLIR_ENGINE ObjectRef Lowerer::WithSpan(ObjectRef node) const {
  auto& lowering = detail::Lowering<Late>::Of(*this);
  if (node->GetTypeInfo().kind == NodeKind::kValue && !node.unique() && lowering.LacksSpan(node.get()))
    node.CopyOnWrite();
  lowering.PropagateSpan(node.get());
  return node;
}

}  // namespace reflir
