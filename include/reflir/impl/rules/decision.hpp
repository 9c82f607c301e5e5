// One decision of a rule set's tree, and what the answers that lead to it say about a pattern.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/search.hpp>

namespace reflir::detail {

/// The root, or a field of a node whose type has been asked for, or an item of such a field.
struct TermPosition {
  std::uint32_t slot = 0;  ///< That holds the node.
  const FieldInfo* field = nullptr;
  std::int32_t item = -1;

  bool operator==(const TermPosition& other) const {
    if (field == nullptr || other.field == nullptr) return field == other.field;
    return slot == other.slot && field->offset == other.field->offset && item == other.item;
  }
};

/// Values that EqualsLiteral in a field of this kind have the same key. Not every value has one.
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

struct Decision {
  enum Kind : std::uint8_t { kHandleType, kOtherType, kWord, kOtherValue, kTry, kDone };
  static constexpr std::uint32_t kSlots = 32;
  static constexpr std::uint32_t kWindow = 256;

  struct Edge {
    std::uint64_t key = 0;
    bool is_used = false;
    mutable std::atomic<const Decision*> next{nullptr};
    const TypeInfo* type = nullptr;  ///< The narrowest of those asked for that the node has.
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
  std::ptrdiff_t offset = 0;  ///< Of the place's field.
  std::uint32_t slot = 0;     ///< For the node whose type it asks for.
  /// Where nodes have gone, by the index of their type less `window`. That saves most of the look-up's latency.
  std::uint32_t window = 1;
  mutable std::array<std::atomic<const Decision*>, kWindow> by_index{};
  std::uint32_t depths = 0;  ///< A bit for the depth of each of those types.
  std::size_t mask = 0;
  LeanVector<Edge> edges;
  Edge otherwise;
  /// The rules that are still possible, in order, and how many of them kTry tries.
  LeanVector<std::uint32_t> rules;
  std::uint32_t tried = 0;
  /// Each key that a rule has asked for here, with that rule, sorted. An edge is weighed against these rules and those
  /// of `otherwise`, so growing all the edges takes no longer than one pass over the rules.
  LeanVector<std::pair<std::uint64_t, std::uint32_t>> rules_by_key;

  const Decision* parent = nullptr;
  const Edge* reached_by = nullptr;
  const Decision* older = nullptr;  ///< In the list that owns them.
};

/// Weighs patterns against the answers that lead to a decision, and collects the questions that they leave open.
class CandidateFilter {
 public:
  struct Question {
    TermPosition place;
    const TypeInfo* type;  ///< Null for a value.
    std::uint64_t key;
    std::uint32_t rule = 0;
  };

  explicit CandidateFilter(const Decision& at) : at_(&at) {}

  /// False if the rule cannot match. It then adds no question.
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
        for (const Search& part : node.parts) is_allowed = allows(part) || is_allowed;  // Each adds its questions.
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

  /// Once the place is known to hold this type, `then(slot)` decides.
  template <class Then>
  bool Inside(const TypeInfo& type, const TermPosition& place, Then then) {
    if (const Decision* answered = AfterQuestion(place, true)) {
      const TypeInfo* found = answered->reached_by->type;
      return found != nullptr && found->IsSubtypeOf(type) && then(answered->parent->slot);
    }
    if (at_->slot < Decision::kSlots && DeclaredAt(place) != nullptr) questions.push_back({place, &type, type.hash()});
    return true;
  }

  /// Null unless the place holds its node in a way that the tree can read.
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
