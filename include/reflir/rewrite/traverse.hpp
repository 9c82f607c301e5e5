// A recursive visit with a case for each kind of node that matters.
#pragma once

#include <cstddef>
#include <reflir/impl/rules/cases.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <type_traits>
#include <utility>

namespace reflir {

namespace detail {
struct TraverseEngine;
}  // namespace detail

/// What a case of Traverse calls back. It serves only during that Traverse, and on its thread.
class Traverser {
 public:
  Traverser(const Traverser&) = delete;
  Traverser& operator=(const Traverser&) = delete;
  ~Traverser() = default;

  /// Visits a node, or each node in a value of any field type, such as a vector. A null is skipped.
  template <class Value>
  void operator()(const Value& value) {
    if constexpr (detail::Handle<Value>) {
      if (!value.defined()) return;
      const bool is_shared = detail::IsShared(static_cast<const ObjectRef&>(value).get());
      const Value held = value;  // NOLINT(performance-unnecessary-copy-initialization): a case may change it.
      Visit(static_cast<const ObjectRef&>(held).get(), is_shared);
    } else {
      const Value held = value;  // NOLINT(performance-unnecessary-copy-initialization): a case may change it.
      const detail::Rewind list(children_.nodes);
      detail::ForEachEdge(detail::Described<Value>::kType, &held, children_);
      VisitListed(list.first);
    }
  }

  /// Visits the node's children in field order, as happens for a node without a case.
  void Children(const ObjectRef& node) {
    const ObjectRef held = node;  // NOLINT(performance-unnecessary-copy-initialization): a case may reset it.
    VisitChildren(&*held);
  }

 private:
  friend struct detail::TraverseEngine;
  using Dispatch = void (*)(Traverser& self, const Object* node, void* cases);

  Traverser(VisitOptions options, Dispatch dispatch, void* cases)
      : options_(options), dispatch_(dispatch), cases_(cases) {}

  void Visit(const Object* node, bool is_shared) {
    if (options_.memo && std::exchange(visited_[node], detail::Share(node)).defined()) return;
    const bool is_junction = is_shared && !options_.memo && detail::IsInner(node);
    if (is_junction && caseless_.Contains(node)) return;
    const std::size_t before = caseless_.cases_run;
    detail::DeepCall(
        [this, node] { return detail::IsNode(node) ? dispatch_(*this, node, cases_) : VisitChildren(node); });
    if (is_junction && caseless_.cases_run == before) caseless_.Add(node);
  }

  void VisitChildren(const Object* node) {
    const detail::Rewind list(children_.nodes);
    children_.AddChildrenOf(node);
    VisitListed(list.first);
  }

  void VisitListed(std::size_t first) {
    for (std::size_t i = first; i < children_.nodes.size(); ++i) {
      Visit(children_.nodes[i], detail::IsShared(children_.nodes[i]));
    }
  }

  VisitOptions options_;
  Dispatch dispatch_;
  void* cases_;
  detail::RunningCase running_;
  detail::CaselessNodes caseless_;
  detail::ChildList children_;
  detail::PointerMap<ObjectRef> visited_;
};

namespace detail {

struct TraverseEngine {
  /// `choose(engine, node)` calls Finish or Default.
  template <class Choose>
  static void Run(const ObjectRef& root, VisitOptions options, Choose choose) {
    const auto dispatch = [](Traverser& self, const Object* node, void* erased) {
      TraverseEngine engine{self};
      (*static_cast<Choose*>(erased))(engine, node);
    };
    Traverser(options, dispatch, &choose)(root);
  }

  template <class Call>
  void Finish(const Object* node, Call call) const {
    const CaseGuard guard(traverser.running_, node);
    ++traverser.caseless_.cases_run;
    call(traverser);
  }
  void Default(const Object* node) const { traverser.VisitChildren(node); }

  Traverser& traverser;
};

}  // namespace detail

template <class... Cases>
void Traverse(const ObjectRef& root, VisitOptions options, Cases&&... cases) {
  constexpr bool kFit = (detail::CaseFor<std::remove_reference_t<Cases>, Traverser> && ...);
  static_assert(kFit, "reflir: write a case of Traverse as [&](const Ref<T>& node, reflir::Traverser& traverse) {...}");
  if constexpr (kFit) {
    detail::TraverseEngine::Run(root, options, [&](detail::TraverseEngine& engine, const Object* node) {
      detail::RunCase(engine, node, cases...);
    });
  }
}

/// Calls the case for the root, chosen as by Match. A case takes `(const Ref<T>&, Traverser&)` or `(const T&,
/// Traverser&)`, and its node's children are visited only if it asks for that. A node without a case has all of them
/// visited. Cases call back as plain recursion, at any depth.
template <class... Cases>
  requires(!(std::same_as<std::remove_cvref_t<Cases>, VisitOptions> || ...))
void Traverse(const ObjectRef& root, Cases&&... cases) {
  Traverse(root, VisitOptions{}, cases...);
}

}  // namespace reflir
