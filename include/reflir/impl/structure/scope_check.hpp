// Finding the variables that are unbound or bound twice, and the symbols whose name is taken.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/structure/region_kind.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

/// Returns a variable's name for messages, which may be empty. It prefers a string field called "name", then an ignored
/// string field, and then any string field.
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

/// Returns words such as "the variable 'x'".
inline std::string VariableLabel(const Object* variable) {
  const String name = VariableName(variable);
  return name.empty() ? StrCat("a variable of the type ", variable->GetTypeKey()) : "the variable " + Quoted(name);
}

/// The ScopedWalk policy behind Diagnose. It reports a variable at most once as unbound, and once as bound twice.
REFLIR_LAZY
class ScopeCheck : public ScopedVisitor {
 public:
  struct VisitState {
    const Object* node;
    const Object* span;  ///< The vertex's own span, or else that of the nearest node above it that has one.
    const Object* site;  ///< The span of the nearest node above, or else its own. It says where a variable is used.
    std::size_t visit;   ///< Tells the visits of a shared vertex apart.
    const Object* parent = nullptr;
    /// `may_assign` says whether the region that contains the vertex allows a variable to be assigned again.
    /// `lets_assign` says the same for the vertex's children.
    bool may_assign = false;
    bool lets_assign = false;
  };

  bool allow_free = false;
  /// Called for each distinct vertex, with the diagnostics focused on it.
  Closure<void(const Object*)> also{};

  explicit ScopeCheck(Diagnostics& diagnostics) : diagnostics_(&diagnostics) {}

  void Run(const Object* root) { walk_.Run(root); }

  VisitState Enter(const Object* node, const VisitState* parent) {
    const Object* span = SpanIn(node);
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

  /// Whether `inner` starts within `outer`. A span without an end covers only its start.
  static bool Encloses(const Span& outer, const Span& inner) {
    if (outer == inner) return true;
    if (!outer || !inner || outer->source != inner->source) return false;
    const std::pair start(inner->line, inner->column), first(outer->line, outer->column);
    return start == first || (first < start && start < std::pair(outer->end_line, outer->end_column));
  }

  Value Free(const Object* variable, const VisitState* parent) {
    if (Exchange(Known(variable).met_free, true)) return {};
    const VisitState state = Enter(variable, parent);
    if (allow_free) return {};
    Focus(variable, state.span);
    Diagnostic& error = diagnostics_->Error(VariableLabel(variable), " is used outside any scope that binds it");
    if (!Encloses(Share<Span>(state.site), Share<Span>(state.span))) error.Note(Share(state.site), "it is used here");
    return {};
  }

  /// A shared binder may be visited again, and still counts as one binder. The test is that of
  /// VertexVisit::ClashesWith.
  Value Define(const Object* variable, const VisitState& state, LeanSpan<Value> /*edges*/, const VisitState* owner,
               const Value* /*hidden*/) {
    Variable& known = Known(variable);
    const VisitState binder{owner != nullptr ? owner->node : variable, state.site, state.site,
                            owner != nullptr ? owner->visit : 0};
    if (known.binder != nullptr && (known.binder != binder.node || known.visit == binder.visit))
      Repeat(variable, &binder);
    known.binder = binder.node;
    known.span = binder.span;
    known.visit = binder.visit;
    known.is_label = IsNameOf(state.parent, variable, &FieldOptions::label);
    if (IsNameOf(state.parent, variable, &FieldOptions::symbol)) CheckName(variable, state);
    return {};
  }

  void Repeat(const Object* variable, const VisitState* binder) {
    Variable& known = Known(variable);
    if ((binder->may_assign && !known.is_label) || Exchange(known.repeated, true)) return;
    Focus(variable, binder->span);
    Diagnostic& error = diagnostics_->Error(VariableLabel(variable), " is bound twice");
    if (known.span != nullptr && known.span != binder->span) {
      error.Note(Share(known.span), "it is first bound here");
    }
  }

 private:
  struct Variable {
    const Object* binder = nullptr;  ///< The latest binder, with its span and its visit.
    const Object* span = nullptr;
    std::size_t visit = 0;
    bool met_free = false;
    bool repeated = false;
    bool is_label = false;
  };

  Variable& Known(const Object* variable) {
    std::uint32_t& number = numbers_[variable];
    if (number != 0) return variables_[number - 1];
    if (variables_.size() >= UINT32_MAX) throw ValueError("a graph cannot have 2^32 variables");
    number = static_cast<std::uint32_t>(variables_.size() + 1);
    return variables_.Emplace();
  }

  /// Whether `node` holds the variable in a field with this option, which is `label` or `symbol`.
  static bool IsNameOf(const Object* node, const Object* variable, bool FieldOptions::*option) {
    return HandsUp(node) && AnyOf(FieldsOf(node->GetTypeInfo()).links(), [&](const FieldInfo& field) {
             return field.options.*option && NodeAt(field, node) == variable;
           });
  }

  /// Reports a symbol whose name is taken in the same list. The symbols of one list are bound one after the other, so
  /// only the latest symbol of that name can clash.
  void CheckName(const Object* symbol, const VisitState& state) {
    const String name = VariableName(symbol);
    const Object* const earlier = Exchange(symbols_[StrCat(symbol->GetTypeKey(), ' ', name)], symbol);
    if (name.empty() || earlier == nullptr || !walk_.BindsHere(earlier)) return;
    if (Exchange(Known(symbol).repeated, true)) return;
    Focus(symbol, state.site);
    diagnostics_->Error("the name ", Quoted(name), " is defined twice")
        .Note(Share(Known(earlier).span), "it is first defined here");
  }

  void Focus(const Object* node, const Object* span) { diagnostics_->Focus(Share(node), Share<Span>(span)); }

  Diagnostics* diagnostics_;
  AddressArray<std::uint32_t> numbers_;  ///< The index of each variable in `variables_`, plus one.
  Stack<Variable> variables_;
  LeanMap<std::string, const Object*> symbols_;  ///< The latest symbol of each type and name.
  AddressSet<> met_;
  ScopedWalk<ScopeCheck, AddressArray> walk_{*this};
  std::size_t visits_ = 0;
};

}  // namespace reflir::detail
