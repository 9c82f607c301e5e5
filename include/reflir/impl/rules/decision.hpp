// The nodes of a rule set's decision tree, and the filter that builds them. decision_tree.hpp describes the tree.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/search.hpp>

namespace reflir::detail {

/// A position in the term that is being matched: the root, a field of a node whose type has been tested, or an item of
/// such a field.
struct TermPosition {
  std::uint32_t slot = 0;            ///< The slot of the node that has the field. See Decision::slot.
  const FieldInfo* field = nullptr;  ///< Null for the root.
  std::int32_t item = -1;            ///< The index in a list, or -1 for the field itself.

  bool operator==(const TermPosition& other) const {
    if (field == nullptr || other.field == nullptr) return field == other.field;
    return slot == other.slot && field->offset == other.field->offset && item == other.item;
  }
};

/// Returns the key under which a decision looks up a value in a field of this kind, or nothing if the value has no key.
/// Values for which EqualsLiteral holds have the same key.
inline std::optional<std::uint64_t> KeyOfValue(FieldKind kind, const Any& value) {
  const auto key = [](bool has_one, std::uint64_t bits) { return has_one ? std::optional(bits) : std::nullopt; };
  switch (kind) {
    case FieldKind::kBool:
    case FieldKind::kInt:
    case FieldKind::kUInt: return key(value.defined() && value.kind() <= Any::Kind::kUInt, value.bits());
    case FieldKind::kFloat: return key(value.kind() == Any::Kind::kFloat, value.hash());
    case FieldKind::kDataType: return key(value.kind() == Any::Kind::kDataType, value.bits());
    case FieldKind::kStdString:
    case FieldKind::kString: return key(value.is<String>(), value.hash());
    case FieldKind::kRef:
      return key(value.object() != nullptr && value.object()->GetTypeInfo().kind >= NodeKind::kVariable, value.bits());
    default: return std::nullopt;
  }
}

/// A node of the decision tree. It asks one question about `place`, or tries rules, or ends the search.
struct Decision {
  /// What the decision does:
  ///
  ///     kHandleType   Asks for the type of the root, or of the node in a plain Ref field.
  ///     kOtherType    Asks for the type of a node that is held in any other way, as in a list or an Any.
  ///     kWord         Asks for a value that is its own key: a 64-bit integer, or a variable or singleton by address.
  ///     kOtherValue   Asks for any other value, through KeyOfValue.
  ///     kTry          Tries the first `tried` rules, and then goes on along `otherwise`.
  ///     kDone         No rule is left.
  enum Kind : std::uint8_t { kHandleType, kOtherType, kWord, kOtherValue, kTry, kDone };
  /// The most nodes that a search keeps. A path that has tested this many types asks for no more.
  static constexpr std::uint32_t kSlots = 32;
  static constexpr std::uint32_t kWindow = 256;

  /// One answer, and the decision that follows it. `next` is null until some node has given this answer.
  struct Edge {
    std::uint64_t key = 0;
    bool is_used = false;  ///< False for an empty slot of `edges`, and for `otherwise`.
    mutable std::atomic<const Decision*> next{nullptr};
    const TypeInfo* type = nullptr;  ///< The narrowest type that the node has, among those that the rules ask for.
  };

  [[nodiscard]] bool asks_type() const { return kind <= kOtherType; }

  [[nodiscard]] REFLIR_INLINE std::size_t PositionOf(std::uint64_t key) const {
    std::size_t at = key * 0x9E3779B97F4A7C15 >> 40 & mask;
    while (edges[at].key != key && edges[at].is_used) at = (at + 1) & mask;
    return at;
  }

  [[nodiscard]] REFLIR_INLINE const Edge* ForKey(std::uint64_t key) const {
    const Edge& edge = edges[PositionOf(key)];
    return edge.is_used ? &edge : &otherwise;
  }

  /// Returns the edge of the node's nearest ancestor that a rule asks for, which may be its own type.
  [[nodiscard]] const Edge* ForNode(const Object* node) const {
    for (std::uint32_t left = node != nullptr ? depths : 0; left != 0;) {
      const int depth = std::bit_width(left) - 1;
      const Edge& edge = edges[PositionOf(node->GetTypeInfo().lineage[depth])];
      if (edge.is_used) return &edge;
      left ^= std::uint32_t{1} << depth;
    }
    return &otherwise;
  }

  Kind kind = kDone;
  TermPosition place;
  std::ptrdiff_t offset = 0;  ///< The offset of `place.field` in its node.
  std::uint32_t slot = 0;     ///< Where the search keeps the node whose type this decision asks for.
  /// `by_index` caches the next decision for the node types whose indices are `window` and the following ones. That
  /// saves most of the latency of ForNode.
  std::uint32_t window = 1;
  mutable LeanArray<std::atomic<const Decision*>, kWindow> by_index{};
  std::uint32_t depths = 0;  ///< A bit for each depth in the hierarchy at which an edge has its type.
  std::size_t mask = 0;
  LeanVector<Edge> edges;  ///< An open-addressing hash table by key.
  Edge otherwise;          ///< For an answer that no rule asks for.
  /// The rules that are still possible, in order. For kTry, the first `tried` of them have no open question.
  LeanVector<std::uint32_t> rules;
  std::uint32_t tried = 0;
  /// Each key that a rule asks for here, paired with that rule, and sorted. To build an edge, only its own rules and
  /// those of `otherwise` are examined, so building all edges takes no longer than one pass over the rules.
  LeanVector<Pair<std::uint64_t, std::uint32_t>> rules_by_key;

  const Decision* parent = nullptr;
  const Edge* reached_by = nullptr;
  const Decision* older = nullptr;  ///< The next in the list through which the tree owns its decisions.
};

/// Checks patterns against the answers on the path from the root of the tree to one decision. For each pattern that can
/// still match, it collects the questions that have not been answered yet.
class CandidateFilter {
 public:
  struct Question {
    TermPosition place;
    const TypeInfo* type;  ///< The type that the rule needs, or null if the question is for a value.
    std::uint64_t key;
    std::uint32_t rule = 0;
  };

  explicit CandidateFilter(const Decision& at) : at_(&at) {}

  /// Returns false if the answers so far show that the rule cannot match. The rule then adds no question.
  bool Allows(std::uint32_t rule, const PatternNode& pattern) {
    const std::size_t before = questions.size();
    const bool allows = Allows(pattern, {});
    for (std::size_t i = before; i < questions.size(); ++i) questions[i].rule = rule;
    return allows;
  }

  LeanVector<Question> questions;

 private:
  bool Allows(const PatternNode& node, const TermPosition& place) {
    const std::size_t before = questions.size();
    const bool allows = Evaluate(node, place);
    if (!allows) questions.resize(before);
    return allows;
  }

  bool Evaluate(const PatternNode& node, const TermPosition& place) {
    const auto allows = [&](const Search& part) { return Allows(*part, place); };
    switch (node.kind) {
      case PatternNode::kAll:
      case PatternNode::kCase:
      case PatternNode::kCapture: return AllOf(node.parts, allows);
      case PatternNode::kEither: {
        bool is_allowed = false;
        for (const Search& part : node.parts) is_allowed = allows(part) || is_allowed;  // All add their questions.
        return is_allowed;
      }
      case PatternNode::kType: {
        const TypeInfo* declared = DeclaredAt(place);
        return (declared != nullptr && declared->IsSubtypeOf(*node.type)) ||
               Inside(*node.type, place, [](auto) { return true; });
      }
      case PatternNode::kField:
        return Inside(*node.type, place, [&](std::uint32_t slot) {
          return Allows(*node.parts[0], {slot, node.field});
        });
      case PatternNode::kItems:
        for (std::size_t i = 0; i < node.parts.size() && place.field != nullptr && place.item < 0; ++i) {
          if (!Allows(*node.parts[i], {place.slot, place.field, static_cast<std::int32_t>(i)})) return false;
        }
        return true;
      case PatternNode::kLiteral: return AllowsLiteral(node.literal, place);
      default: return true;
    }
  }

  bool AllowsLiteral(const Any& literal, const TermPosition& place) {
    const Object* node = literal.object();
    // A literal node, such as Int(0), is split into a question for its type and one for each of its plain fields.
    if (node != nullptr && FieldsOf(node->GetTypeInfo()).compares_plainly()) {
      return Inside(node->GetTypeInfo(), place, [&](std::uint32_t slot) {
        return AllOf(FieldsOf(node->GetTypeInfo()).compared(), [&](const FieldInfo& field) {
          return field.declared_type().may_hold_nodes || AllowsLiteral(field.Read(node), {slot, &field});
        });
      });
    }
    if (place.field == nullptr || place.item >= 0) return true;
    const std::optional<std::uint64_t> key = KeyOfValue(place.field->declared_type().kind, literal);
    if (!key) return true;
    const Decision* answered = AfterQuestion(place, false);
    if (answered == nullptr) {
      questions.push_back({place, nullptr, *key});
      return true;
    }
    return answered->reached_by->is_used && answered->reached_by->key == *key;
  }

  /// Requires a node of this type at `place`. If the type there is known and fits, `then(slot)` goes on to the node's
  /// fields. If it is not known yet, this adds the question if it can, and returns true.
  template <class Then>
  bool Inside(const TypeInfo& type, const TermPosition& place, Then then) {
    if (const Decision* answered = AfterQuestion(place, true)) {
      const TypeInfo* found = answered->reached_by->type;
      return found != nullptr && found->IsSubtypeOf(type) && then(answered->parent->slot);
    }
    if (at_->slot < Decision::kSlots && DeclaredAt(place) != nullptr) questions.push_back({place, &type, type.hash()});
    return true;
  }

  /// Returns the declared type of the node at this position, or null if the tree cannot read a node from there.
  static const TypeInfo* DeclaredAt(const TermPosition& place) {
    if (place.field == nullptr) return &TypeInfoOf<Object>();
    const FieldType& type = *place.field->type;
    if (type.kind == FieldKind::kAny || (place.item >= 0 && type.kind == FieldKind::kArray)) {
      return &TypeInfoOf<Object>();
    }
    if (place.item < 0) return NodeTypeOf(type);
    return type.kind == FieldKind::kSequence && type.parts[0]->kind == FieldKind::kRef ? type.parts[0]->node_type
                                                                                       : nullptr;
  }

  /// If the path has asked for the type or the value at `place`, returns the decision that followed. Its `reached_by`
  /// is the answer. Otherwise returns null.
  [[nodiscard]] const Decision* AfterQuestion(const TermPosition& place, bool of_type) const {
    for (const Decision* after = at_; after->parent != nullptr; after = after->parent) {
      const Decision& asked = *after->parent;
      if (asked.kind < Decision::kTry && asked.asks_type() == of_type && asked.place == place) return after;
    }
    return nullptr;
  }

  const Decision* at_;
};

}  // namespace reflir::detail
