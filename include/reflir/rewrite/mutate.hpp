// A recursive rewrite with a case for each kind of node that matters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/rules/cases.hpp>
#include <reflir/impl/rules/shared_results.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/rebuild.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <span>
#include <type_traits>
#include <utility>

namespace reflir {

namespace detail {
struct MutateEngine;
}  // namespace detail

/// What a case of Mutate calls back. It serves only during that Mutate, and on its thread.
class Mutator {
 public:
  Mutator(const Mutator&) = delete;
  Mutator& operator=(const Mutator&) = delete;
  ~Mutator() = default;

  /// Mutates a node, or each node in a value of any field type, such as a vector. A null stays null. Throws a TypeError
  /// if the result is no `Value`, so pass a node as a base type if it may become something else.
  template <class Value>
  [[nodiscard]] Value operator()(const Value& value) {
    if constexpr (detail::Handle<Value>) {
      const bool is_shared = value.defined() && detail::IsShared(static_cast<const ObjectRef&>(value).get());
      Value result = value;
      detail::Outcome outcome =
          result.defined() ? Visit(static_cast<const ObjectRef&>(result).get(), is_shared) : detail::Outcome{};
      if (outcome.changed) Assign(&value, [&] { result = Downcast<Value>(std::move(outcome.node)); });
      return result;
    } else {
      const FieldType& type = detail::Described<Value>::kType;
      const detail::Rewind list(children_.nodes);
      const detail::Rewind done(outcomes_);
      Value result = value;
      detail::ForEachEdge(type, &result, children_);
      if (VisitListed(list.first, done.first, /*copies=*/1)) {
        detail::Rebuilder<> rebuilder({outcomes_.begin() + done.first, outcomes_.end()});
        Assign(&value, [&] { detail::ForEachEdge(type, &result, rebuilder); });
      }
      return result;
    }
  }

  /// The node with its children mutated in field order, as happens for a node without a case. It is the same node if
  /// none changed.
  template <class T>
  [[nodiscard]] Ref<T> Children(const Ref<T>& node) {
    Ref<T> held = node;
    detail::Outcome outcome = VisitChildren(&*static_cast<const ObjectRef&>(held));
    if (outcome.changed) return Downcast<T>(std::move(outcome.node));
    return held;
  }

 private:
  friend struct detail::MutateEngine;
  using Dispatch = detail::Outcome (*)(Mutator& self, const Object* node, void* cases);

  struct Known {
    ObjectRef node;  ///< So that no other gets its address.
    detail::Outcome outcome;
  };

  Mutator(VisitOptions options, Dispatch dispatch, void* cases)
      : options_(options), dispatch_(dispatch), cases_(cases) {
    detail::Registry::Get().Sync();
  }

  /// `is_shared` says whether anything but its parent holds it.
  REFLIR_INLINE detail::Outcome Visit(const Object* node, bool is_shared) {
    if (options_.memo) return VisitOnce(node);
    return (is_shared && node != root_) || is_in_shared_ ? VisitShared(node, is_shared) : VisitAnew(node);
  }

  /// For a vertex to which there may be several paths, because it or one above it is shared.
  REFLIR_NOINLINE detail::Outcome VisitShared(const Object* node, bool is_shared) {
    const bool is_junction = is_shared && detail::IsInner(node);
    if (is_junction && caseless_.Contains(node)) return {};
    struct Restore {
      bool& flag;
      bool outer;
      ~Restore() { flag = outer; }
    } restore{is_in_shared_, std::exchange(is_in_shared_, true)};
    const std::size_t before = caseless_.cases_run;
    detail::Outcome outcome = VisitAnew(node);
    if (is_junction && caseless_.cases_run == before) {
      caseless_.Add(node);
    } else if (is_junction || outcome.changed) {
      shared_.Unify(node, outcome);
    }
    return outcome;
  }

  REFLIR_INLINE detail::Outcome VisitAnew(const Object* node) {
    return detail::DeepCall(
        [this, node] { return detail::IsNode(node) ? dispatch_(*this, node, cases_) : VisitChildren(node); });
  }

  REFLIR_NOINLINE detail::Outcome VisitOnce(const Object* node) {
    if (const Known* known = results_.Find(node)) return known->outcome;
    detail::Outcome outcome = VisitAnew(node);
    results_[node] = {detail::Share(node), outcome};
    return outcome;
  }

  /// Plain handles that stay as they are need no list.
  detail::Outcome VisitChildren(const Object* node) {
    const TypeInfo& type = node->GetTypeInfo();
    if (type.kind == NodeKind::kSingleton) return {};
    if (type.builtin != detail::Builtin::kNone) return VisitRest(node, 0, nullptr);
    detail::PrefetchAfter(node);
    std::size_t unchanged = 0;
    for (const FieldInfo& field : FieldsOf(type).links()) {
      if (field.shortcut != detail::Shortcut::kRef) return VisitRest(node, unchanged, nullptr);
      if (const Object* child = detail::RefAt(field, node)) {
        detail::Outcome outcome = Visit(child, detail::IsShared(child));
        if (outcome.changed) return VisitRest(node, unchanged, &outcome);
        ++unchanged;
      }
    }
    return {};
  }

  /// `next` is what became of the child after the unchanged ones, if it has been visited.
  REFLIR_NOINLINE detail::Outcome VisitRest(const Object* node, std::size_t unchanged, detail::Outcome* next) {
    const detail::Rewind list(children_.nodes);
    const detail::Rewind done(outcomes_);
    children_.AddChildrenOf(node);
    while (unchanged-- > 0) outcomes_.Push({});
    if (next != nullptr) outcomes_.Push(std::move(*next));
    return VisitListed(list.first, done.first, /*copies=*/0) ? Rebuild(node, done.first) : detail::Outcome{};
  }

  /// Gives an outcome to each child from `first` on that has none yet, and says whether any has changed. `copies`
  /// is how many handles to each the caller has added.
  bool VisitListed(std::size_t first, std::size_t first_outcome, std::uint32_t copies) {
    for (std::size_t i = first + outcomes_.size() - first_outcome; i < children_.nodes.size(); ++i) {
      const Object* child = children_.nodes[i];
      outcomes_.Push(Visit(child, detail::Lifetime::Count(*child) > 1 + copies));
    }
    return detail::AnyChanged({outcomes_.begin() + first_outcome, outcomes_.end()});
  }

  /// A variable is rebuilt once, since each of its occurrences would otherwise become a different one.
  REFLIR_NOINLINE detail::Outcome Rebuild(const Object* node, std::size_t first) {
    const bool is_variable = node->GetTypeInfo().kind == NodeKind::kVariable;
    if (const Known* known = is_variable ? variables_.Find(node) : nullptr) return known->outcome;
    detail::Outcome outcome;
    outcome.Set(node, detail::Rebuilder<>({outcomes_.begin() + first, outcomes_.end()}).Copy(node));
    if (is_variable) variables_[node] = {detail::Share(node), outcome};
    return outcome;
  }

  /// An error names the field of the running case's node that `source` lies in, if there is one.
  template <class Body>
  void Assign(const void* source, Body body) const {
    try {
      body();
    } catch (Error& error) {
      if (running_.node != nullptr) NameField(error, source);
      throw;
    }
  }

  REFLIR_COLD void NameField(Error& error, const void* source) const {
    const auto within = [&](const void* start, std::size_t size) {
      return reinterpret_cast<std::uintptr_t>(source) - reinterpret_cast<std::uintptr_t>(start) < size;
    };
    for (const FieldInfo& field : FieldsOf(running_.node->GetTypeInfo()).links()) {
      const FieldType& type = *field.type;
      const void* address = field.In(running_.node);
      const auto items = type.kind == FieldKind::kSequence ? type.open(address) : FieldType::Contents{};
      if (within(address, type.size) || (items.count != 0 && within(items.data, items.count * type.parts[0]->size))) {
        return error.AddContext("rewriting ", running_.node->GetTypeKey(), '.', field.name);
      }
    }
    error.AddContext("in the case for ", running_.node->GetTypeKey());
  }

  VisitOptions options_;
  Dispatch dispatch_;
  void* cases_;
  const Object* root_ = nullptr;
  bool is_in_shared_ = false;
  detail::RunningCase running_;
  detail::CaselessNodes caseless_;
  detail::SharedResults<> shared_;
  detail::ChildList children_;
  detail::Stack<detail::Outcome> outcomes_;
  detail::PointerMap<Known> results_;
  detail::PointerMap<Known> variables_;
};

namespace detail {

struct MutateEngine {
  /// `choose(engine, node)` returns what Finish or Default does. `start(mutator)` gives the result.
  template <class Choose, class Start>
  static auto Run(const ObjectRef& root, VisitOptions options, Choose choose, Start start) {
    const auto dispatch = [](Mutator& self, const Object* node, void* erased) -> Outcome {
      MutateEngine engine{self};
      return (*static_cast<Choose*>(erased))(engine, node);
    };
    Mutator mutator(options, dispatch, &choose);
    mutator.root_ = root.get();
    return start(mutator);
  }

  /// The whole of Mutate, for C++ and for Python.
  template <class T, class Choose>
  static Ref<T> MutateRoot(const Ref<T>& root, VisitOptions options, Choose choose) {
    return Run(root, options, choose, [&](Mutator& mutate) {
      Ref<T> result = mutate(root);
      const bool may_bind_twice = mutate.shared_.has_split_binder() && result.defined();
      return may_bind_twice ? Downcast<T>(SeparateBinders(result, ObjectRef(root).get())) : result;
    });
  }

  template <class Call>
  [[nodiscard]] Outcome Finish(const Object* node, Call call) const {
    static_assert(std::convertible_to<decltype(call(mutator)), ObjectRef>,
                  "reflir: a case of Mutate returns the node to use, which may be the one that it was given");
    Outcome outcome;
    if constexpr (std::convertible_to<decltype(call(mutator)), ObjectRef>) {
      const CaseGuard guard(mutator.running_, node);
      CountCase();
      outcome.Set(node, call(mutator));
    }
    return outcome;
  }
  [[nodiscard]] Outcome Default(const Object* node) const { return mutator.VisitChildren(node); }
  void CountCase() const { ++mutator.caseless_.cases_run; }

  /// `mutate(node)`, for a caller that holds one handle to the node.
  [[nodiscard]] Outcome VisitHeld(const Object* node) const { return mutator.Visit(node, Lifetime::Count(*node) > 2); }

  Mutator& mutator;
};

}  // namespace detail

template <class T, class... Cases>
[[nodiscard]] Ref<T> Mutate(const Ref<T>& root, VisitOptions options, Cases&&... cases) {
  constexpr bool kFit = (detail::CaseFor<std::remove_reference_t<Cases>, Mutator> && ...);
  static_assert(kFit, "reflir: write a case of Mutate as [&](const Ref<T>& node, reflir::Mutator& mutate) {...}");
  if constexpr (kFit) {
    return detail::MutateEngine::MutateRoot(root, options, [&](detail::MutateEngine& engine, const Object* node) {
      return detail::RunCase(engine, node, cases...);
    });
  } else {
    return root;
  }
}

/// Returns what the case for the root does, which is chosen as by Match. A case takes `(const Ref<T>&, Mutator&)` or
/// `(const T&, Mutator&)`, and returns the node to use. Its node's children are mutated only if it asks for that, while
/// a node without a case has all of them mutated. Cases call back as plain recursion, at any depth. Untouched nodes are
/// reused, and a result that does not fit its field is a TypeError that names the field.
///
/// The cases in a shared node run once for each path to it. Results that come out alike are one node again.
template <class T, class... Cases>
  requires(!(std::same_as<std::remove_cvref_t<Cases>, VisitOptions> || ...))
[[nodiscard]] Ref<T> Mutate(const Ref<T>& root, Cases&&... cases) {
  return Mutate(root, VisitOptions{}, cases...);
}

/// The node with `change(const ObjectRef& child)` in place of each child that ForEachChild shows. It is the same node
/// if none changed.
template <class T, class Change>
[[nodiscard]] Ref<T> MapChildren(const Ref<T>& node, Change&& change) {
  return detail::MutateEngine::Run(
      node, {},
      [&](detail::MutateEngine& engine, const Object* child) {
        engine.CountCase();
        detail::Outcome outcome;
        const detail::Borrowed<> borrowed(child);
        outcome.Set(child, change(borrowed.handle));
        return outcome;
      },
      [&](Mutator& mutate) { return mutate.Children(node); });
}

}  // namespace reflir
