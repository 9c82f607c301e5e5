// Adding a rule's right side to an e-graph without making a term of it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/matcher.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/right_side.hpp>

namespace reflir::detail::egraph {

/// It is learnt from the first term that the rule builds. There is none if an operator may depend on the match.
class Recipe {
 public:
  void Learn(Terms& graph, const RightSide& right, const ObjectRef& example) {
    if (!Follow(graph, right.root(), example)) moves_.clear();
  }

  [[nodiscard]] bool empty() const { return moves_.empty(); }

  /// kNone if the captures are not classes that fit their new fields.
  REFLIR_INLINE Id Add(Terms& graph, const Matcher& matcher) {
    ids_.PopTo(0);
    for (const Move& move : moves_) {
      if (move.capture != nullptr) {
        if (ids_.push_back(matcher.ClassOf(*move.capture)) == kNone) return kNone;
      } else {
        const std::span<const Id> operands(ids_.end() - move.arity, move.arity);
        const Id id = graph.AddBare(move.outline, operands, matcher.node(), &move == &moves_.back());
        ids_.Drop(move.arity);
        ids_.push_back(id);
      }
      if (move.needs != nullptr && !graph.FitOf(graph.Find(ids_.back())).common->IsSubtypeOf(*move.needs)) return kNone;
    }
    return ids_.back();
  }

 private:
  using Step = RightSide::Step;

  /// A capture, or a node over what the moves before it have given.
  struct Move {
    const PatternNode* capture = nullptr;
    std::uint32_t outline = 0;
    std::uint32_t arity = 0;
    const TypeInfo* needs = nullptr;
  };

  static bool IsFixed(const Step& step) {
    return step.kind != Step::kCapture && step.kind != Step::kFresh && AllOf(step.parts, &IsFixed);
  }

  /// Whether its operands and the matched node have no say in what is made.
  static bool IsPlain(const TypeInfo& type) {
    const TypeExtras* extras = ExtrasOf(type);
    const auto has_variant = [](const FieldInfo& field) { return HasVariant(*field.type); };
    return type.kind == NodeKind::kValue && (extras == nullptr || !extras->creator) &&
           (FeaturesOf(type) & (kMayBeImpure | kCarriesOver)) == 0 && !AnyOf(FieldsOf(type).stored(), has_variant);
  }

  bool Follow(Terms& graph, const Step& step, const ObjectRef& node) {
    if (step.kind == Step::kCapture) return moves_.push_back({.capture = step.node}), true;
    const auto is_ignored = [](const Step& part) { return part.field->options.ignored; };
    if (step.kind != Step::kNode || !IsPlain(*step.type) || AnyOf(step.parts, is_ignored)) return false;
    LeanVector<ObjectRef> operands;
    Outline outline(node, operands);
    if (outline.is_whole || outline.binds) return false;
    for (const Part* part = outline.parts.data(); part != outline.end(); part = part->next()) {
      const auto gives_it = [&](const Step& one) { return one.field->offset == part->field->offset; };
      const auto given = std::find_if(step.parts.rbegin(), step.parts.rend(), gives_it);
      if (given == step.parts.rend() ? part->kind != Part::kValue : !Follow(graph, *given, *part, outline, operands)) {
        return false;
      }
    }
    const std::uint32_t index = graph.Intern(std::move(outline));
    moves_.push_back({.outline = index, .arity = graph.outlines[index]->arity()});
    return !graph.outlines[index]->hides_effect;
  }

  bool Follow(Terms& graph, const Step& step, const Part& part, const Outline& outline,
              const LeanVector<ObjectRef>& operands) {
    if (part.kind == Part::kValue) return IsFixed(step);
    if (part.kind == Part::kOperand) {
      return Follow(graph, step, operands[part.operand]) && (moves_.back().needs = outline.needs[part.operand], true);
    }
    const Part* item = &part + 1;
    const auto follows = [&](const Step& one) {
      return item != part.next() && Follow(graph, one, *Exchange(item, item->next()), outline, operands);
    };
    return step.kind == Step::kList && AllOf(step.parts, follows) && item == part.next();
  }

  LeanVector<Move> moves_;
  Stack<Id> ids_;
};

}  // namespace reflir::detail::egraph
