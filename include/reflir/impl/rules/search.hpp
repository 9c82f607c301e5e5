// The one representation of patterns: a tree of plain data, which the combinators, text and Python all build.
//
// `Of<Add>(x, Of<Int>(0))` is the tree below, which program.hpp compiles on first use.
//
//     kAll(kType Add,
//          kField a (kCapture x),
//          kField b (kAll(kType Int, kField value (kLiteral 0))))
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/rewrite/matched.hpp>
#include <reflir/source/span.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

class UseCounts;
struct PatternNode;
/// A handle to a pattern, or to a part of one. Patterns are immutable, so parts may be shared.
using Search = std::shared_ptr<const PatternNode>;

/// What a function in a pattern may consult.
struct MatchContext {
  /// The captures. They are filled in only for a guard.
  const Matched& matched;
  /// It may be null unless the pattern has `counts_uses`.
  UseCounts* uses;
};

/// Owns a pattern's Program once that has been compiled. Threads may race to fill the cell. A copy starts empty.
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
    kAll,        ///< Matches if each of the parts does. With no parts, it is the wildcard.
    kEither,     ///< Matches if one of the parts does. They are tried in order.
    kType,       ///< A node of `type` or of a subtype.
    kHolds,      ///< A value for which `holds` is true.
    kLiteral,    ///< A value that equals `literal`. See EqualsLiteral.
    kTest,       ///< A value for which `function` gives true.
    kGuard,      ///< Like kTest, but `function` is called last, when all the rest has matched.
    kCapture,    ///< A non-null value that matches the parts. This node's address identifies the capture.
    kField,      ///< A node of `type` whose `field` matches the part.
    kComputed,   ///< A value for which the result of `function` matches the part.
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
  Closure<Any(const Any&, const MatchContext&)> function{};
  /// A capture's name, what a test asks for, or the name of what is computed.
  std::string text{};
  /// For kCapture: where it appears twice, structurally equal terms match, and not only the very same node.
  bool equal_terms = false;
  /// Whether this pattern or a part of it needs MatchContext::uses.
  bool counts_uses = false;
  /// For kComputed in an e-graph: the part is searched for in all e-classes, and not at this position.
  bool is_elsewhere = false;
  /// For kType: a subtype does not match.
  bool is_exact = false;
  /// For kField: the field was given as a pointer to a member, which a subtype may inherit. See members.hpp.
  bool may_be_inherited = false;
  /// For kCapture: a hidden second capture, which records the alternative that each variant in the value holds. See
  /// AlternativesOf.
  Search alternatives{};
  // NewPattern computes the members below from the parts, and also passes `counts_uses` up.
  bool has_inherited = false;
  std::uint32_t depth = 0;
  std::uint32_t size = 0;
  ProgramCell program{};
};

/// The engines recurse over a pattern, and compile a shared part once for each use, so both measures need a bound.
inline constexpr std::uint32_t kMaxPatternDepth = 1000;
inline constexpr std::uint32_t kMaxPatternSize = 4'000'000;

REFLIR_API Search NewPattern(PatternNode node);

/// Makes a kAll or a kEither. Parts of the same kind are flattened into it, so that a long chain of `&` or `|` does not
/// become deep.
REFLIR_API Search Joined(PatternNode::Kind kind, const LeanVector<Search>& parts);

REFLIR_API Search MatchAll(const LeanVector<Search>& parts);
REFLIR_API Search MatchEither(const LeanVector<Search>& parts);
REFLIR_API Search MatchType(const TypeInfo& type);
REFLIR_API Search MatchSingleUse();

REFLIR_API Search MatchLiteral(Any literal);

/// Matches a number, converted as a field of this type would hold it. See literals.hpp.
REFLIR_API Search MatchNumber(const FieldType& type, const Any& number);

REFLIR_API Search MatchItems(LeanVector<Search> items);

/// Returns the pattern with its numbers converted for a field of this type, or the same pattern if none changes.
REFLIR_API Search WithLiteralsIn(const FieldType& type, const Search& pattern);

REFLIR_API Search MatchField(const TypeInfo& type, const FieldInfo& field, const Search& part,
                             bool may_be_inherited = false);

REFLIR_API Search MatchCapture(std::string_view name, bool equal_terms, const Search& part);

/// Matches a value if `read(value)` matches `part`. Put a test of the value's type before it.
template <class Read>
Search MatchPart(std::string_view name, Read read, const Search& part) {
  const auto function = [read](const Any& value, const MatchContext& /*context*/) -> Any { return read(value); };
  return NewPattern({.kind = PatternNode::kComputed, .parts = {part}, .function = function, .text = std::string(name)});
}

inline bool IsWildcard(const PatternNode& pattern) {
  return pattern.kind == PatternNode::kAll && pattern.parts.empty();
}

/// Returns "?x" for messages, or "a capture" if the capture has no name.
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
