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
  const auto alone = std::make_unique<State>(false);
  alone->Answer(query, alone->graph.Add(term, 0));
}

}  // namespace reflir::detail::egraph
