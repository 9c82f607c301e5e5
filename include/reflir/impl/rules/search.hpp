// The one representation of patterns: a tree of plain data, which the combinators, text and Python all build.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/rules/literals.hpp>
#include <reflir/impl/structure/use_counts.hpp>
#include <reflir/rewrite/matched.hpp>
#include <reflir/source/span.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail {

struct PatternNode;
using Search = std::shared_ptr<const PatternNode>;

/// What a function in a pattern may consult.
struct MatchContext {
  /// Only a guard finds the captures in it.
  const Matched& matched;
  /// Null unless the pattern says that it `counts_uses`.
  UseCounts* uses;
};

/// Holds a pattern's Program once it has one. Threads may race to fill it.
class ProgramCell {
 public:
  ProgramCell() = default;
  ProgramCell(const ProgramCell& /*other*/) {}
  ProgramCell& operator=(const ProgramCell&) = delete;
  ~ProgramCell() { delete held.load(); }

  struct Base {
    Base() = default;
    Base(const Base&) = delete;
    Base& operator=(const Base&) = delete;
    virtual ~Base() = default;
  };
  mutable std::atomic<const Base*> held{nullptr};
};

struct PatternNode {
  enum Kind : std::uint8_t {
    kAll,        ///< Each of the parts. With none, it is the wildcard.
    kEither,     ///< One of the parts, tried in order.
    kType,       ///< A node of `type` or of a subtype.
    kHolds,      ///< A value for which `holds` is true.
    kLiteral,    ///< See EqualsLiteral.
    kTest,       ///< A value for which `function` gives true.
    kGuard,      ///< The same, but it is asked when all else has matched.
    kCapture,    ///< What is not null and matches the parts. The address of this node is the capture's identity.
    kField,      ///< A node of `type` whose `field` matches the part.
    kComputed,   ///< A value for which `function` gives what matches the part.
    kItems,      ///< A list whose items match the parts. Those past its end count as null.
    kSingleUse,  ///< A node to which one edge leads.
    kCase,       ///< A variant whose alternative has the index `literal`, and whose value matches the part.
    kFresh,      ///< Only on a right side: a variable that the part describes, made once each time the rule fires.
  };

  Kind kind = kAll;
  std::vector<Search> parts{};
  const TypeInfo* type = nullptr;
  const FieldInfo* field = nullptr;
  Any literal{};
  bool (*holds)(const Any&) = nullptr;
  std::function<Any(const Any&, const MatchContext&)> function{};
  /// A capture's name, what a test asks for, or the name of what is computed.
  std::string text{};
  /// A capture that stands twice takes equal terms for the same.
  bool equal_terms = false;
  bool counts_uses = false;
  /// For kType: no subtype will do.
  bool is_exact = false;
  /// For kField: it was given as a member of a class, which may have inherited it.
  bool may_be_inherited = false;
  /// A capture has a second one, for the record of the variants in its value. See AlternativesOf.
  Search alternatives{};
  // NewPattern works out the rest, and `counts_uses`, from the parts.
  bool has_inherited = false;
  std::uint32_t depth = 0;
  std::uint32_t size = 0;
  ProgramCell program{};
};

/// The engines recurse over a pattern, and compile it as a tree.
inline constexpr std::uint32_t kMaxPatternDepth = 1000;
inline constexpr std::uint32_t kMaxPatternSize = 4'000'000;

inline Search NewPattern(PatternNode node) {
  node.has_inherited = node.may_be_inherited;
  node.depth = node.size = 1;
  for (const Search& part : node.parts) {
    node.counts_uses = node.counts_uses || part->counts_uses;
    node.has_inherited = node.has_inherited || part->has_inherited;
    node.depth = std::max(node.depth, part->depth + 1);
    node.size += part->size;
    if (node.depth > kMaxPatternDepth) {
      throw ValueError("this pattern nests too deeply: it may have ", kMaxPatternDepth,
                       " levels, and a node with its field takes two");
    }
    if (node.size > kMaxPatternSize) {
      throw ValueError("a pattern may have at most ", kMaxPatternSize, " parts, counting each use of a shared one");
    }
  }
  // Programs and decision trees hold the type's hash.
  if (node.type != nullptr) CastKeys::Settle(*node.type);
  return std::make_shared<const PatternNode>(std::move(node));
}

/// It is flat, so that a long chain of `&` or `|` is not deep.
inline Search Joined(PatternNode::Kind kind, const std::vector<Search>& parts) {
  std::vector<Search> flat;
  for (const Search& part : parts) {
    const std::span<const Search> own = part->kind == kind ? std::span(part->parts) : std::span(&part, 1);
    flat.insert(flat.end(), own.begin(), own.end());
  }
  return flat.size() == 1 ? flat[0] : NewPattern({.kind = kind, .parts = std::move(flat)});
}

inline Search MatchAll(const std::vector<Search>& parts) { return Joined(PatternNode::kAll, parts); }
inline Search MatchEither(const std::vector<Search>& parts) { return Joined(PatternNode::kEither, parts); }
inline Search MatchType(const TypeInfo& type) { return NewPattern({.kind = PatternNode::kType, .type = &type}); }
inline Search MatchSingleUse() { return NewPattern({.kind = PatternNode::kSingleUse, .counts_uses = true}); }

inline Search MatchLiteral(Any literal) {
  return NewPattern({.kind = PatternNode::kLiteral, .literal = std::move(literal)});
}

inline Search MatchItems(std::vector<Search> items) {
  return NewPattern({.kind = PatternNode::kItems, .parts = std::move(items)});
}

/// The pattern with its numbers in the type of their place. What has none stays the same pattern.
inline Search WithLiteralsIn(const FieldType& type, const Search& pattern) {
  if (pattern->kind == PatternNode::kLiteral) {
    Any literal = LiteralIn(type, pattern->literal);
    return literal == pattern->literal ? pattern : MatchLiteral(std::move(literal));
  }
  const FieldType* inner = nullptr;
  if (pattern->kind == PatternNode::kAll || pattern->kind == PatternNode::kEither) inner = &type;
  if (pattern->kind == PatternNode::kItems) inner = ItemTypeOf(type);
  if (pattern->kind == PatternNode::kCase) {
    const bool has_it = type.kind == FieldKind::kVariant && pattern->literal.bits() < type.parts.size();
    inner = has_it ? type.parts[static_cast<std::size_t>(pattern->literal.bits())] : &type;
  }
  if (inner == nullptr) return pattern;
  PatternNode copy = *pattern;
  for (Search& part : copy.parts) part = WithLiteralsIn(*inner, part);
  return copy.parts == pattern->parts ? pattern : NewPattern(std::move(copy));
}

inline Search MatchField(const TypeInfo& type, const FieldInfo& field, const Search& part,
                         bool may_be_inherited = false) {
  return NewPattern({.kind = PatternNode::kField,
                     .parts = {WithLiteralsIn(field.declared_type(), part)},
                     .type = &type,
                     .field = &field,
                     .may_be_inherited = may_be_inherited});
}

inline Search MatchCapture(std::string_view name, bool equal_terms, const Search& part) {
  return NewPattern({.kind = PatternNode::kCapture,
                     .parts = {part},
                     .text = std::string(name),
                     .equal_terms = equal_terms,
                     .alternatives = NewPattern({.kind = PatternNode::kCapture, .text = std::string(name)})});
}

/// Matches what `read(value)` gives. Put a test of the value's type before it.
template <class Read>
Search MatchPart(std::string_view name, Read read, const Search& part) {
  const auto function = [read](const Any& value, const MatchContext& /*context*/) -> Any { return read(value); };
  return NewPattern({.kind = PatternNode::kComputed, .parts = {part}, .function = function, .text = std::string(name)});
}

inline bool IsWildcard(const PatternNode& pattern) {
  return pattern.kind == PatternNode::kAll && pattern.parts.empty();
}

/// "?x", for messages.
inline std::string CaptureLabel(const PatternNode& capture) {
  return capture.text.empty() ? "a capture" : '?' + Printable(capture.text);
}

/// The type of the nodes that a field holds directly, or null.
inline const TypeInfo* NodeTypeOf(const FieldType& type) {
  if (type.kind == FieldKind::kOptional) return NodeTypeOf(*type.parts[0]);
  return type.kind == FieldKind::kRef ? type.node_type : nullptr;
}

inline bool HoldsSpan(const FieldInfo& field) {
  const TypeInfo* type = NodeTypeOf(field.declared_type());
  return type != nullptr && type->hash() == TypeInfoOf<SpanNode>().hash();
}

/// The narrowest type of all the nodes that a pattern can match, or null if that is not known.
inline const TypeInfo* NodeTypeOf(const PatternNode& pattern) {
  switch (pattern.kind) {
    case PatternNode::kType:
    case PatternNode::kField: return pattern.type;
    case PatternNode::kLiteral:
      return pattern.literal.object() != nullptr && IsNode(pattern.literal.object())
                 ? &pattern.literal.object()->GetTypeInfo()
                 : nullptr;
    case PatternNode::kAll:
    case PatternNode::kCapture:
    case PatternNode::kCase:
    case PatternNode::kFresh: {
      const TypeInfo* narrowest = nullptr;
      for (const Search& part : pattern.parts) {
        const TypeInfo* type = NodeTypeOf(*part);
        if (type != nullptr && (narrowest == nullptr || type->depth > narrowest->depth)) narrowest = type;
      }
      return narrowest;
    }
    case PatternNode::kEither: {
      const TypeInfo* common = nullptr;
      for (const Search& part : pattern.parts) {
        if (part->kind == PatternNode::kLiteral && !part->literal.defined()) continue;
        const TypeInfo* type = NodeTypeOf(*part);
        if (type == nullptr) return nullptr;
        for (common = common != nullptr ? common : type; !type->IsSubtypeOf(*common);) common = common->parent;
      }
      return common;
    }
    default: return nullptr;
  }
}

inline bool AreRelated(const TypeInfo& a, const TypeInfo& b) { return a.IsSubtypeOf(b) || b.IsSubtypeOf(a); }

}  // namespace reflir::detail
