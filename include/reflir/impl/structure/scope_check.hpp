// Finding the variables that are unbound or bound twice, and the symbols whose name is taken.
#pragma once

#include <cstddef>
#include <functional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/structure/region_kind.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

/// It is in the field of that name, or else in an ignored one, or else is any text. It may be empty.
inline String VariableName(const Object* variable) {
  String name;
  int best = 0;
  for (const FieldInfo& field : FieldsOf(variable->GetTypeInfo()).stored()) {
    const Any value = field.Read(variable);
    const int rank = field.name == "name" ? 3 : (field.options.ignored ? 2 : 1);
    if (rank <= best || !value.is<String>() || value.cast<String>().empty()) continue;
    name = value.cast<String>();
    best = rank;
  }
  return name;
}

/// "the variable 'x'"
inline std::string VariableLabel(const Object* variable) {
  const String name = VariableName(variable);
  return name.empty() ? StrCat("a variable of the type ", variable->GetTypeKey()) : "the variable " + Quoted(name);
}

/// A policy for ScopedWalk. It reports each variable once for each of the two faults.
REFLIR_LAZY
class ScopeCheck : public ScopedVisitor {
 public:
  struct VisitState {
    const Object* node;
    const Object* span;  ///< Its own, or that of the nearest node above it that has one.
    const Object* site;  ///< The same, but its own comes last.
    std::size_t visit;
    const Object* parent = nullptr;
    /// Whether the region that it stands in allows assignment, and whether that of its children does.
    bool may_assign = false;
    bool lets_assign = false;
  };

  bool allow_free = false;
  /// Called for each distinct vertex, with the diagnostics focused on it.
  std::function<void(const Object*)> also{};

  explicit ScopeCheck(Diagnostics& diagnostics) : diagnostics_(&diagnostics) {}

  void Run(const Object* root) { walk_.Run(root); }

  VisitState Enter(const Object* node, const VisitState* parent) {
    const Object* span = SpanOf(Share(node)).get();
    const Object* outer = parent != nullptr ? parent->span : nullptr;
    const RegionKind* region = FieldsOf(node->GetTypeInfo()).region();
    const bool may_assign = parent != nullptr && parent->lets_assign;
    const VisitState state{node,
                           span != nullptr ? span : outer,
                           outer != nullptr ? outer : span,
                           ++visits_,
                           parent != nullptr ? parent->node : nullptr,
                           may_assign,
                           region != nullptr ? region->allows_assignment : may_assign};
    if (also && met_.Add(node)) {
      Focus(node, state.span);
      also(node);
    }
    return state;
  }

  static bool IsSameLocation(const Span& a, const Span& b) {
    return a == b || (a && b && a->source == b->source && a->line == b->line && a->column == b->column);
  }

  Value Free(const Object* variable, const VisitState* parent) {
    if (Exchange(variables_[variable].met_free, true)) return {};
    const VisitState state = Enter(variable, parent);
    if (allow_free) return {};
    Focus(variable, state.span);
    Diagnostic& error = diagnostics_->Error(VariableLabel(variable), " is used outside any scope that binds it");
    if (!IsSameLocation(Share<Span>(state.site), Share<Span>(state.span)))
      error.Note(Share(state.site), "it is used here");
    return {};
  }

  /// A shared binder may be visited again, and is still one.
  Value Define(const Object* variable, const VisitState& state, LeanSpan<Value> /*edges*/, const VisitState* owner,
               const Value* /*hidden*/) {
    Variable& known = variables_[variable];
    const VisitState binder{owner != nullptr ? owner->node : variable, state.site, state.site,
                            owner != nullptr ? owner->visit : 0};
    if (known.binder.node != nullptr && (known.binder.node != binder.node || known.binder.visit == binder.visit)) {
      Repeat(variable, &binder);
    }
    known.binder = binder;
    known.is_label = IsNameOf(state.parent, variable, &FieldOptions::label);
    if (IsNameOf(state.parent, variable, &FieldOptions::symbol)) CheckName(variable, state);
    return {};
  }

  void Repeat(const Object* variable, const VisitState* binder) {
    Variable& known = variables_[variable];
    if ((binder->may_assign && !known.is_label) || Exchange(known.repeated, true)) return;
    Focus(variable, binder->span);
    Diagnostic& error = diagnostics_->Error(VariableLabel(variable), " is bound twice");
    if (known.binder.span != nullptr && known.binder.span != binder->span) {
      error.Note(Share(known.binder.span), "it is first bound here");
    }
  }

 private:
  struct Variable {
    VisitState binder{};
    bool met_free = false;
    bool repeated = false;
    bool is_label = false;
  };

  static bool IsNameOf(const Object* node, const Object* variable, bool FieldOptions::*option) {
    return HandsUp(node) && AnyOf(FieldsOf(node->GetTypeInfo()).links(), [&](const FieldInfo& field) {
             return field.options.*option && field.Read(node).object() == variable;
           });
  }

  /// The symbols of one list are bound one after the other, so only the last one of that name can be in the way.
  void CheckName(const Object* symbol, const VisitState& state) {
    const String name = VariableName(symbol);
    const Object* const earlier = Exchange(symbols_[StrCat(symbol->GetTypeKey(), ' ', name)], symbol);
    if (name.empty() || earlier == nullptr || !walk_.BindsHere(earlier)) return;
    if (Exchange(variables_[symbol].repeated, true)) return;
    Focus(symbol, state.site);
    diagnostics_->Error("the name ", Quoted(name), " is defined twice")
        .Note(Share(variables_[earlier].binder.span), "it is first defined here");
  }

  void Focus(const Object* node, const Object* span) { diagnostics_->Focus(Share(node), Share<Span>(span)); }

  Diagnostics* diagnostics_;
  PointerMap<Variable> variables_;
  LeanMap<std::string, const Object*> symbols_;  ///< By type and name.
  AddressSet<> met_;
  ScopedWalk<ScopeCheck> walk_{*this};
  std::size_t visits_ = 0;
};

}  // namespace reflir::detail
