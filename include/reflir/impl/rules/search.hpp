// The one representation of patterns: a tree of plain data, which the combinators, text and Python all build.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/rewrite/matched.hpp>
#include <reflir/source/span.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

class UseCounts;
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
  LeanVector<Search> parts{};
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
  /// For kComputed: in an e-graph it stands for any class.
  bool is_elsewhere = false;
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

REFLIR_API Search NewPattern(PatternNode node);

/// It is flat, so that a long chain of `&` or `|` is not deep.
REFLIR_API Search Joined(PatternNode::Kind kind, const LeanVector<Search>& parts);

REFLIR_API Search MatchAll(const LeanVector<Search>& parts);
REFLIR_API Search MatchEither(const LeanVector<Search>& parts);
REFLIR_API Search MatchType(const TypeInfo& type);
REFLIR_API Search MatchSingleUse();

REFLIR_API Search MatchLiteral(Any literal);

/// A number as a place of this type holds it.
REFLIR_API Search MatchNumber(const FieldType& type, const Any& number);

REFLIR_API Search MatchItems(LeanVector<Search> items);

/// The pattern with its numbers in the type of their place. What has none stays the same pattern.
REFLIR_API Search WithLiteralsIn(const FieldType& type, const Search& pattern);

REFLIR_API Search MatchField(const TypeInfo& type, const FieldInfo& field, const Search& part,
                             bool may_be_inherited = false);

REFLIR_API Search MatchCapture(std::string_view name, bool equal_terms, const Search& part);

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
REFLIR_API std::string CaptureLabel(const PatternNode& capture);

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
REFLIR_API const TypeInfo* NodeTypeOf(const PatternNode& pattern);

inline bool AreRelated(const TypeInfo& a, const TypeInfo& b) { return a.IsSubtypeOf(b) || b.IsSubtypeOf(a); }

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/search.ipp>
#endif
