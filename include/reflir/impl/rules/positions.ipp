// Defines what <reflir/impl/rules/positions.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/literals.hpp>
#include <reflir/impl/rules/positions.hpp>
#include <reflir/impl/rules/search.hpp>
#include <reflir/impl/structure/children.hpp>
#include <string_view>

namespace reflir::detail {

REFLIR_ENGINE bool MayHoldScalar(const FieldType& type, const Any& literal) {
  switch (type.kind) {
    case FieldKind::kBool: return literal.kind() == Any::Kind::kBool;
    case FieldKind::kInt:
    case FieldKind::kUInt: return IsInteger(literal);
    case FieldKind::kFloat: return IsInteger(literal) || literal.kind() == Any::Kind::kFloat;
    case FieldKind::kStdString:
    case FieldKind::kString: return literal.is<String>();
    case FieldKind::kRef: return type.node_type->depth == 0 && literal.is<String>();
    case FieldKind::kArray:
    case FieldKind::kSequence: return false;
    default: return true;
  }
}

REFLIR_ENGINE void ThrowNeverMatches(const TypeInfo& owner, const FieldInfo& field, std::string_view found) {
  throw TypeError(owner.key, '.', field.name, " is of the type ", FieldTypeName(field.declared_type()),
                  ", so it can never match ", found);
}

REFLIR_ENGINE void CheckLiteral(const TypeInfo& owner, const FieldInfo& field, const PatternNode& pattern) {
  if (pattern.kind == PatternNode::kLiteral && pattern.literal.defined() && ChildOf(pattern.literal) == nullptr &&
      !MayHoldScalar(field.declared_type(), pattern.literal)) {
    ThrowNeverMatches(owner, field, Brief(pattern.literal));
  }
}

REFLIR_ENGINE void CheckCanMatchField(const TypeInfo& owner, const FieldInfo& field, const PatternNode& pattern) {
  const FieldType& declared = field.declared_type();
  const TypeInfo* wanted = NodeTypeOf(pattern);
  const TypeInfo* held = NodeTypeOf(declared);
  const bool is_list = declared.kind == FieldKind::kArray || declared.kind == FieldKind::kSequence;
  if (wanted != nullptr && wanted->depth != 0 && wanted->builtin == Builtin::kNone &&
      (held != nullptr ? !AreRelated(*held, *wanted) : declared.kind <= FieldKind::kString || is_list)) {
    ThrowNeverMatches(owner, field, StrCat("a ", wanted->key));
  }
  CheckLiteral(owner, field, pattern);
}

REFLIR_ENGINE LeanVector<const FieldInfo*> PositionsOf(const TypeInfo& type, std::size_t count) {
  const FieldTable& table = FieldsOf(type);
  LeanVector<const FieldInfo*> fields;
  for (const TypeInfo* owner = &type; fields.size() < count && owner->parent != nullptr; owner = owner->parent) {
    for (std::size_t i = FieldsOf(*owner).size(); i-- > FieldsOf(*owner->parent).size();) {
      const FieldOptions& options = table[i].options;
      const bool is_note = owner != &type && (options.ignored || options.carry_over || options.keyword_only);
      if (!table[i].is_cache() && !HoldsSpan(table[i]) && !is_note) fields.insert(fields.begin(), &table[i]);
    }
  }
  if (fields.size() < count) {
    throw TypeError(type.key, " has ", fields.size(), " fields to match by position, but was given ", count,
                    " patterns");
  }
  return fields;
}

REFLIR_ENGINE Search MatchPositions(const TypeInfo& type, const LeanVector<Search>& parts, bool commutes) {
  if (commutes && parts.size() < 2) throw TypeError("a commutative pattern needs two operands");
  const LeanVector<const FieldInfo*> fields = PositionsOf(type, parts.size());
  const auto at = [&](std::size_t field, std::size_t part) {
    CheckCanMatchField(type, *fields[field], *parts[part]);
    return MatchField(type, *fields[field], parts[part]);
  };
  LeanVector<Search> all{MatchType(type)};
  const std::size_t fixed = parts.size() - (commutes ? 2 : 0);
  for (std::size_t i = 0; i < fixed; ++i) all.push_back(at(i, i));
  if (commutes) {
    const std::size_t last = fixed + 1;
    all.push_back(
        MatchEither({MatchAll({at(fixed, fixed), at(last, last)}), MatchAll({at(last, fixed), at(fixed, last)})}));
  }
  return MatchAll(all);
}

}  // namespace reflir::detail
