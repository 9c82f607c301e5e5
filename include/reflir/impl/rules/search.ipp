// Defines what <reflir/impl/rules/search.hpp> declares.
#pragma once

#include <cstddef>
#include <memory>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/impl/rules/literals.hpp>
#include <reflir/impl/rules/search.hpp>
#include <reflir/impl/structure/use_counts.hpp>
#include <reflir/rewrite/matched.hpp>
#include <reflir/source/span.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE Search NewPattern(PatternNode node) {
  node.has_inherited = node.may_be_inherited;
  node.depth = node.size = 1;
  for (const Search& part : node.parts) {
    node.counts_uses = node.counts_uses || part->counts_uses;
    node.has_inherited = node.has_inherited || part->has_inherited;
    node.depth = Max(node.depth, part->depth + 1);
    node.size += part->size;
    if (node.depth > kMaxPatternDepth) {
      throw ValueError("this pattern nests too deeply: it may have ", kMaxPatternDepth,
                       " levels, and a node with its field takes two");
    }
    if (node.size > kMaxPatternSize) {
      throw ValueError("a pattern may have at most ", kMaxPatternSize, " parts, counting each use of a shared one");
    }
  }
  // Programs and decision trees copy the type's hash, so it must be final from here on.
  if (node.type != nullptr) CastKeys::Settle(*node.type);
  return Shared(new const PatternNode(std::move(node)));
}

REFLIR_ENGINE Search Joined(PatternNode::Kind kind, const LeanVector<Search>& parts) {
  LeanVector<Search> flat;
  for (const Search& part : parts) {
    const auto own = part->kind == kind ? LeanSpan<const Search>(part->parts) : LeanSpan<const Search>(&part, 1);
    flat.Append(own.begin(), own.end());
  }
  return flat.size() == 1 ? flat[0] : NewPattern({.kind = kind, .parts = std::move(flat)});
}

REFLIR_ENGINE Search MatchAll(const LeanVector<Search>& parts) { return Joined(PatternNode::kAll, parts); }

REFLIR_ENGINE Search MatchEither(const LeanVector<Search>& parts) { return Joined(PatternNode::kEither, parts); }

REFLIR_ENGINE Search MatchType(const TypeInfo& type) { return NewPattern({.kind = PatternNode::kType, .type = &type}); }

REFLIR_ENGINE Search MatchSingleUse() { return NewPattern({.kind = PatternNode::kSingleUse, .counts_uses = true}); }

REFLIR_ENGINE Search MatchLiteral(Any literal) {
  return NewPattern({.kind = PatternNode::kLiteral, .literal = std::move(literal)});
}

REFLIR_ENGINE Search MatchNumber(const FieldType& type, const Any& number) {
  return MatchLiteral(LiteralIn(type, number));
}

REFLIR_ENGINE Search MatchItems(LeanVector<Search> items) {
  return NewPattern({.kind = PatternNode::kItems, .parts = std::move(items)});
}

REFLIR_ENGINE Search WithLiteralsIn(const FieldType& type, const Search& pattern) {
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

REFLIR_ENGINE Search MatchField(const TypeInfo& type, const FieldInfo& field, const Search& part,
                                bool may_be_inherited) {
  return NewPattern({.kind = PatternNode::kField,
                     .parts = {WithLiteralsIn(field.declared_type(), part)},
                     .type = &type,
                     .field = &field,
                     .may_be_inherited = may_be_inherited});
}

REFLIR_ENGINE Search MatchCapture(std::string_view name, bool equal_terms, const Search& part) {
  return NewPattern({.kind = PatternNode::kCapture,
                     .parts = {part},
                     .text = std::string(name),
                     .equal_terms = equal_terms,
                     .alternatives = NewPattern({.kind = PatternNode::kCapture, .text = std::string(name)})});
}

REFLIR_ENGINE std::string CaptureLabel(const PatternNode& capture) {
  return capture.text.empty() ? "a capture" : '?' + Printable(capture.text);
}

REFLIR_ENGINE const TypeInfo* NodeTypeOf(const PatternNode& pattern) {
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

}  // namespace reflir::detail
