// Finding the variables that are unbound or bound twice.
#pragma once

#include <cstddef>
#include <functional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

/// "the variable 'x'". Its name is in the field of that name, or else in an ignored one, or else is any text.
inline std::string VariableLabel(const Object* variable) {
  std::string label = StrCat("a variable of the type ", variable->GetTypeKey());
  int best = 0;
  for (const FieldInfo& field : FieldsOf(variable->GetTypeInfo()).stored()) {
    const Any value = field.Read(variable);
    const int rank = field.name == "name" ? 3 : (field.options.ignored ? 2 : 1);
    if (rank <= best || !value.is<String>() || value.cast<String>().empty()) continue;
    label = "the variable " + Quoted(value.cast<String>());
    best = rank;
  }
  return label;
}

/// A policy for ScopedWalk. It reports each variable once for each of the two faults.
REFLIR_LAZY
class ScopeCheck : public ScopedVisitor {
 public:
  struct Place {
    const Object* node;
    const Object* span;  ///< Its own, or that of the nearest node above it that has one.
    const Object* site;  ///< The same, but its own comes last.
    std::size_t visit;
  };

  bool allow_free = false;
  /// Called for each distinct vertex, with the diagnostics focused on it.
  std::function<void(const Object*)> also{};

  explicit ScopeCheck(Diagnostics& diagnostics) : diagnostics_(&diagnostics) {}

  Place Enter(const Object* node, const Place* parent) {
    const Object* span = SpanOf(Share(node)).get();
    const Object* outer = parent != nullptr ? parent->span : nullptr;
    const Place place{node, span != nullptr ? span : outer, outer != nullptr ? outer : span, ++visits_};
    if (also && met_.Add(node)) {
      Focus(node, place.span);
      also(node);
    }
    return place;
  }

  static bool IsSamePlace(const Span& a, const Span& b) {
    return a == b || (a && b && a->source == b->source && a->line == b->line && a->column == b->column);
  }

  Value Free(const Object* variable, const Place* parent) {
    if (Exchange(variables_[variable].met_free, true)) return {};
    const Place place = Enter(variable, parent);
    if (allow_free) return {};
    Focus(variable, place.span);
    Diagnostic& error = diagnostics_->Error(VariableLabel(variable), " is used outside any scope that binds it");
    if (!IsSamePlace(Share<Span>(place.site), Share<Span>(place.span)))
      error.Note(Share(place.site), "it is used here");
    return {};
  }

  /// A shared binder may be visited again, and is still one.
  Value Define(const Object* variable, const Place& place, LeanSpan<Value> /*edges*/, const Place* owner,
               const Value* /*hidden*/) {
    Variable& known = variables_[variable];
    const Place binder{owner != nullptr ? owner->node : variable, place.site, place.site,
                       owner != nullptr ? owner->visit : 0};
    if (known.binder.node != nullptr && (known.binder.node != binder.node || known.binder.visit == binder.visit)) {
      Repeat(variable, &binder);
    }
    known.binder = binder;
    return {};
  }

  void Repeat(const Object* variable, const Place* binder) {
    Variable& known = variables_[variable];
    if (Exchange(known.repeated, true)) return;
    Focus(variable, binder->span);
    Diagnostic& error = diagnostics_->Error(VariableLabel(variable), " is bound twice");
    if (known.binder.span != nullptr && known.binder.span != binder->span) {
      error.Note(Share(known.binder.span), "it is first bound here");
    }
  }

 private:
  struct Variable {
    Place binder{};
    bool met_free = false;
    bool repeated = false;
  };

  void Focus(const Object* node, const Object* span) { diagnostics_->Focus(Share(node), Share<Span>(span)); }

  Diagnostics* diagnostics_;
  PointerMap<Variable> variables_;
  AddressSet<> met_;
  std::size_t visits_ = 0;
};

}  // namespace reflir::detail
