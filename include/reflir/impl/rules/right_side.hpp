// A pattern as the right side of a rule: checking it against the left side, and building what it describes.
//
// When the rule is made, RightSide turns the pattern into a tree of Steps, and checks that each part fits its field.
// Each firing then builds the replacement from those steps. For `Of<Mul>(x, Of<Int>(2))` they are:
//
//     kNode Mul
//       a: kCapture x        The rule declines if what `x` holds does not fit this field.
//       b: kNode Int
//            value: kLiteral 2
#pragma once

#include <cstddef>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/node_builder.hpp>
#include <reflir/impl/rules/positions.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

/// What the left side of a rule guarantees about one capture.
struct CaptureFacts {
  /// Whether every way to match binds the capture.
  bool is_certain = true;
  const TypeInfo* type = nullptr;  ///< The type of the node that it holds, or null if that is not known.
  /// If the capture appears in a field that does not hold a node directly, the type of that field.
  const FieldType* other_type = nullptr;
};
using CaptureTable = LeanMap<const PatternNode*, CaptureFacts>;

/// Adds the captures of a pattern to `found`. `place` is the type of the value that the pattern is matched with, and
/// `type` is the node type that enclosing patterns require of that value. Either is null if it is not known.
inline void ListCaptures(const PatternNode& node, const FieldType* place, const TypeInfo* type, CaptureTable& found) {
  for (const TypeInfo* other : {NodeTypeOf(node), place != nullptr ? NodeTypeOf(*place) : nullptr}) {
    if (other != nullptr && (type == nullptr || other->depth > type->depth)) type = other;
  }
  if (node.kind == PatternNode::kCapture) {
    CaptureFacts& facts = found[&node];
    facts.is_certain = true;
    if (facts.type == nullptr || (type != nullptr && type->depth > facts.type->depth)) facts.type = type;
    if (place != nullptr && NodeTypeOf(*place) == nullptr) facts.other_type = place;
  } else if (node.kind == PatternNode::kEither) {
    LeanMap<const PatternNode*, std::size_t> certain_in;
    for (const Search& part : node.parts) {
      CaptureTable own;
      ListCaptures(*part, place, type, own);
      own.ForEach([&](const PatternNode* capture, const CaptureFacts& facts) {
        if (found.Find(capture) == nullptr) found[capture] = {false, facts.type, facts.other_type};
        CaptureFacts& all = found[capture];
        while (all.type != nullptr && (facts.type == nullptr || !facts.type->IsSubtypeOf(*all.type))) {
          all.type = all.type->parent;
        }
        if (facts.is_certain && ++certain_in[capture] == node.parts.size()) all.is_certain = true;
      });
    }
    return;
  }
  const bool is_list = place != nullptr && (place->kind == FieldKind::kArray || place->kind == FieldKind::kSequence);
  if (node.kind == PatternNode::kField) place = &node.field->declared_type();
  if (node.kind == PatternNode::kItems) place = is_list ? place->parts[0] : nullptr;
  if (node.kind == PatternNode::kComputed) place = nullptr;
  const bool stays =
      node.kind == PatternNode::kAll || node.kind == PatternNode::kCapture || node.kind == PatternNode::kCase;
  for (const Search& part : node.parts) ListCaptures(*part, place, stays ? type : nullptr, found);
}

/// The `replace` function of a rule whose right side is a pattern.
class RightSide {
 public:
  struct Step {
    enum Kind : std::uint8_t { kCapture, kLiteral, kNode, kList, kFresh, kCase };
    Kind kind = kLiteral;
    const PatternNode* node = nullptr;
    const TypeInfo* type = nullptr;
    const FieldType* other_type = nullptr;
    const FieldInfo* field = nullptr;  ///< The field of the parent that the value goes in.
    /// For a capture: the node type that its destination needs, which is checked at each firing.
    const TypeInfo* must_be = nullptr;
    /// For a capture: the type of its destination, if that has variants.
    const FieldType* with_variants = nullptr;
    LeanVector<Step> parts{};
  };

  /// Throws a ValueError for a pattern that cannot be built, and a TypeError for a part that cannot fit its field.
  REFLIR_COLD RightSide(const PatternNode& left, Search right) : right_(std::move(right)) {
    CaptureTable captures;
    ListCaptures(left, nullptr, nullptr, captures);
    root_ = Plan(*right_, {}, captures);
    has_scopes_ = HasScopes(root_);
    const bool is_node = root_.kind == Step::kLiteral ? NodeTypeOf(*right_) != nullptr : root_.kind != Step::kList;
    if (!is_node || IsNoNode(root_)) throw TypeError("its right side is no node");
    const TypeInfo* replaced = NodeTypeOf(left);
    if (replaced != nullptr && root_.type != nullptr && !MayStandFor(*root_.type, *replaced)) {
      throw TypeError("its right side is a ", root_.type->key, ", which fits no field that holds a ", replaced->key);
    }
  }

  /// Builds the replacement. Returns null if a capture holds a node that does not fit the field that it is put in.
  REFLIR_INLINE ObjectRef operator()(const Matched& matched) const {
    const Any* held = root_.kind == Step::kCapture ? matched.Find(root_.node) : nullptr;
    return held != nullptr && held->object() != nullptr ? Share(held->object()) : BuildRoot(matched);
  }

  [[nodiscard]] const Step& root() const { return root_; }
  /// Whether the replacement may have a binder or a variable that does not come from a capture.
  [[nodiscard]] bool has_scopes() const { return has_scopes_; }

 private:
  /// The field or item in which a step's value is stored. `type` is null if that is not known, as for the root.
  struct Destination {
    const FieldType* type = nullptr;
    bool may_be_null = false;
    std::string name{};
  };

  static bool HasScopes(const Step& step) {
    if (step.kind == Step::kNode && (FeaturesOf(*step.type) & (kIsBinder | kIsVariable)) != 0) return true;
    const Object* given = step.kind == Step::kLiteral ? ChildOf(step.node->literal) : nullptr;
    if (given != nullptr && given->GetTypeInfo().kind != NodeKind::kSingleton) return true;
    return AnyOf(step.parts, &HasScopes);
  }

  static bool IsNoNode(const Step& step) {
    return step.other_type != nullptr && (!step.other_type->may_hold_nodes || IsList(*step.other_type));
  }
  static bool IsList(const FieldType& type) {
    return type.kind == FieldKind::kArray || type.kind == FieldKind::kSequence;
  }

  static Step Plan(const PatternNode& node, const Destination& place, const CaptureTable& captures) {
    // In `Is<T>(capture)`, the test of the type adds nothing to build, so only the capture is planned.
    const auto is_other = [](const Search& part) { return part->kind != PatternNode::kType; };
    const Search* other = node.kind == PatternNode::kAll ? FindIf(node.parts, is_other) : nullptr;
    if (other != nullptr && (*other)->kind == PatternNode::kCapture &&
        !AnyOf(LeanSpan<const Search>(other + 1, node.parts.end()), is_other)) {
      return Plan(**other, place, captures);
    }
    Step step{.node = &node, .type = NodeTypeOf(node)};
    if (node.kind == PatternNode::kCapture) {
      const CaptureFacts* facts = captures.Find(&node);
      if (facts == nullptr || !(facts->is_certain || place.may_be_null)) {
        throw ValueError("its right side has ", CaptureLabel(node), node.text.empty() ? " that" : ", which",
                         " its left side does not ", facts == nullptr ? "bind" : "always bind");
      }
      step = {Step::kCapture, &node, facts->type, facts->other_type};
      if (place.type != nullptr && HasVariant(*place.type)) step.with_variants = place.type;
    } else if (node.kind == PatternNode::kFresh || node.kind == PatternNode::kCase) {
      step.kind = node.kind == PatternNode::kFresh ? Step::kFresh : Step::kCase;
      step.parts.push_back(Plan(*node.parts[0], place, captures));
      step.parts.back().with_variants = nullptr;  // The rule has chosen the alternative.
    } else if (node.kind == PatternNode::kItems) {
      step.kind = Step::kList;
      const FieldType* item = place.type != nullptr && IsList(*place.type) ? place.type->parts[0] : nullptr;
      for (const Search& part : node.parts) {
        step.parts.push_back(Plan(*part, {item, place.may_be_null, "an item of " + place.name}, captures));
      }
    } else if (node.kind != PatternNode::kLiteral) {
      PlanNode(node, captures, step);
    }
    if (place.type != nullptr) CheckFit(place, step);
    return step;
  }

  static void PlanNode(const PatternNode& node, const CaptureTable& captures, Step& step) {
    step.kind = Step::kNode;
    LeanVector<const PatternNode*> parts{&node};
    if (node.kind == PatternNode::kAll) parts.clear();
    for (const Search& part : parts.empty() ? LeanSpan<const Search>(node.parts) : LeanSpan<const Search>()) {
      parts.push_back(part.get());
    }
    const auto describes = [&](const PatternNode* part) {
      return (part->kind == PatternNode::kType || part->kind == PatternNode::kField) &&
             step.type->IsSubtypeOf(*part->type);
    };
    if (parts.empty() || !AllOf(parts, describes)) {
      throw ValueError("its right side may hold only nodes with their fields, lists, values and captures");
    }
    const FieldTable& table = FieldsOf(*step.type);
    if (step.type->construct == nullptr)
      throw TypeError("its right side needs a ", step.type->key, ", which cannot be made");
    for (const PatternNode* part : parts) {
      if (part->kind != PatternNode::kField) continue;
      const FieldInfo& field = *part->field;
      const bool may_be_null = field.options.optional || field.declared_type().kind == FieldKind::kOptional;
      const Destination place{&field.declared_type(), may_be_null, StrCat(table.owner(), '.', field.name)};
      step.parts.push_back(Plan(*part->parts[0], place, captures));
      step.parts.back().field = &field;
    }
    for (const FieldInfo& field : table.stored()) {
      const auto gives_it = [&](const Step& part) { return part.field->offset == field.offset; };
      if (table.IsRequired(field) && !field.options.carry_over && !AnyOf(step.parts, gives_it)) {
        throw ValueError("its right side has a ", table.owner(), " without its field ", Quoted(field.name));
      }
    }
  }

  static void CheckFit(const Destination& place, Step& step) {
    const FieldType& type = *place.type;
    const TypeInfo* wanted = NodeTypeOf(type);
    const bool is_node = step.type != nullptr && step.type->depth != 0 && step.type->builtin == Builtin::kNone;
    bool fits = !is_node || (type.kind > FieldKind::kString && !IsList(type));
    if (wanted != nullptr && wanted->depth != 0) {
      if (step.kind == Step::kCapture) step.must_be = wanted;
      fits = step.type == nullptr
                 ? !IsNoNode(step) && step.kind != Step::kList
                 : step.type->IsSubtypeOf(*wanted) || (step.must_be && wanted->IsSubtypeOf(*step.type));
    }
    if (fits) return;
    const std::string found = step.type != nullptr ? StrCat("a ", step.type->key) : "no node";
    throw TypeError("its right side puts ", step.kind == Step::kCapture ? CaptureLabel(*step.node) + ", which is " : "",
                    found, step.kind == Step::kCapture ? "," : "", " in ", place.name, ", of the type ",
                    FieldTypeName(type));
  }

  /// Whether a `now` can replace an `old` anywhere. It cannot if the language has fields that hold an `old`, and none
  /// of them can hold a `now`, as with a statement in place of an expression.
  static bool MayStandFor(const TypeInfo& now, const TypeInfo& old) {
    if (AreRelated(now, old) || (old.depth > 1 && now.IsSubtypeOf(*old.parent))) return true;
    LeanVector<const TypeInfo*> owners{&old, &now};
    for (const std::string_view key : TypeKeys()) {
      const TypeInfo* type = FindTypeInfo(key);
      if (type != nullptr && type->lineage[1] == old.lineage[1]) owners.push_back(type);
    }
    bool has_place = false;
    for (const TypeInfo* owner : owners) {
      for (const FieldInfo& field : FieldsOf(*owner).links()) {
        if (!Takes(field.declared_type(), old)) continue;
        if (Takes(field.declared_type(), now)) return true;
        has_place = true;
      }
    }
    return !has_place;
  }

  static bool Takes(const FieldType& type, const TypeInfo& node) {
    if (type.kind == FieldKind::kRef) return type.node_type->depth != 0 && AreRelated(node, *type.node_type);
    return AnyOf(type.parts, [&](const FieldType* part) { return Takes(*part, node); });
  }

  [[nodiscard]] REFLIR_NOINLINE ObjectRef BuildRoot(const Matched& matched) const {
    Stack<Pair<const PatternNode*, Any>> fresh;
    Any value;
    return Build(root_, matched, fresh, value) ? value.cast<ObjectRef>() : nullptr;
  }

  /// Builds one step's value into `result`, or returns false to decline. `fresh` has the variables that this firing has
  /// made, so that each kFresh pattern gives the same variable wherever it appears.
  static bool Build(const Step& step, const Matched& matched, Stack<Pair<const PatternNode*, Any>>& fresh,
                    Any& result) {
    switch (step.kind) {
      case Step::kCapture: {
        const Any* held = matched.Find(step.node);
        result = held != nullptr ? *held : Any();
        if (const Any* record = step.with_variants != nullptr ? matched.Find(step.node->alternatives.get()) : nullptr) {
          result = WithAlternatives(*step.with_variants, result, *record);
        }
        return held == nullptr || step.must_be == nullptr ||
               (held->object() != nullptr && held->object()->GetTypeInfo().IsSubtypeOf(*step.must_be));
      }
      case Step::kNode: {
        Object* draft = NewDraft(*step.type);
        ObjectRef node(Adopt{}, draft);
        for (const Step& part : step.parts) {
          if (!Build(part, matched, fresh, result)) return false;
          if (!AssignAsItIs(*part.field, draft, result))
            ConvertAndAssign(FieldsOf(*step.type), *part.field, draft, result);
          if (part.field->stated_bit != 0)
            Lifetime::SetStated(*draft, Lifetime::Stated(*draft) | part.field->stated_bit);
        }
        result = Created(std::move(node));
        return true;
      }
      case Step::kList: {
        Array<Any> items;
        for (const Step& part : step.parts) {
          if (!Build(part, matched, fresh, result)) return false;
          items.push_back(result);
        }
        result = std::move(items);
        return true;
      }
      case Step::kCase:
        if (!Build(step.parts[0], matched, fresh, result)) return false;
        result = Make<CaseNode>(step.node->literal.cast<std::int64_t>(), result);
        return true;
      case Step::kFresh:
        for (const auto& [node, variable] : fresh) {
          if (node == step.node) {
            result = variable;
            return true;
          }
        }
        if (!Build(step.parts[0], matched, fresh, result)) return false;
        fresh.push_back({step.node, result});
        return true;
      default: result = step.node->literal; return true;
    }
  }

  Search right_;
  Step root_;
  bool has_scopes_ = false;
};

}  // namespace reflir::detail
