// Rejecting a pattern whose member pointers do not say which type is meant.
//
// If Add inherits `a` from Binary, then `&Add::a` is the same as `&Binary::a` in C++. So `Field(&Add::a, x)` would
// match a Mul too.
#pragma once

#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/rules/search.hpp>
#include <string_view>

namespace reflir::detail {

/// Whether the pattern requires an `owner` or a subtype in some other way than by a member pointer of `owner`.
inline bool NamesType(const PatternNode& pattern, const TypeInfo& owner) {
  const auto names_it = [&](const Search& part) { return NamesType(*part, owner); };
  switch (pattern.kind) {
    case PatternNode::kAll:
    case PatternNode::kCapture: return AnyOf(pattern.parts, names_it);
    case PatternNode::kEither: return AllOf(pattern.parts, names_it);
    default: {
      const TypeInfo* type = NodeTypeOf(pattern);
      return type != nullptr && type->IsSubtypeOf(owner) && (!pattern.may_be_inherited || type->depth > owner.depth);
    }
  }
}

[[noreturn]] REFLIR_COLD inline void ThrowInheritedMember(const PatternNode& member, const TypeInfo& subtype) {
  throw TypeError("the member ", Quoted(member.field->name), " belongs to ", member.type->key,
                  ", so this pattern would match a ", subtype.key,
                  " and every other subtype; name the type that you mean, with Is<T>(...) or Of<T>(...)");
}

/// Returns the hash of the only registered subtype of the member's class, or 0 if there is none. Throws a TypeError if
/// there are several.
REFLIR_COLD inline std::uint64_t SoleSubtypeOf(const PatternNode& member) {
  std::uint64_t found = 0;
  for (const std::string_view key : TypeKeys()) {
    const TypeInfo* type = FindTypeInfo(key);
    if (type == nullptr || type->depth <= member.type->depth || !type->IsSubtypeOf(*member.type)) continue;
    if (Exchange(found, type->hash()) != 0) ThrowInheritedMember(member, *type);
  }
  return found;
}

}  // namespace reflir::detail
