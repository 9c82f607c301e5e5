// Defines what <reflir/egraph/fact.hpp> declares.
#pragma once

#include <memory>
#include <reflir/egraph/fact.hpp>
#include <reflir/impl/egraph/fact_query.hpp>
#include <reflir/impl/egraph/state.hpp>

namespace reflir::detail::egraph {

REFLIR_ENGINE void AskAboutTerm(const ObjectRef& term, const FactQuery& query) {
  CheckTerm(term);
  if (View* view = View::Current()) {
    if (const Id id = view->IdOf(term.get()); id != kNone) return view->state->Answer(query, id);
  }
  // No e-graph is showing this term, so the fact is computed in a temporary graph that has only the term.
  const auto alone = Box(new State(EGraphOptions()));
  alone->Answer(query, alone->graph.Add(term, Terms::kKept));
}

}  // namespace reflir::detail::egraph

namespace reflir {

REFLIR_ENGINE bool KnownEqual(const ObjectRef& a, const ObjectRef& b) {
  using namespace detail::egraph;
  CheckTerm(a);
  CheckTerm(b);
  View* const view = View::Current();
  if (view == nullptr) return StructuralEqual(a, b);
  Terms& graph = view->state->graph;
  const auto id_of = [&](const ObjectRef& term) {
    const Id id = view->IdOf(term.get());
    return id == kNone && view->may_add ? graph.Add(term, Terms::kResult) : id;
  };
  const Id first = id_of(a);
  const Id second = id_of(b);
  return first == kNone || second == kNone ? StructuralEqual(a, b) : graph.Find(first) == graph.Find(second);
}

}  // namespace reflir
