// Listing the fields of a known type without its field table.
#pragma once

#include <concepts>
#include <reflir/reflect/declare.hpp>
#include <string_view>

namespace reflir::detail {

/// Whether the compiler can see every field of T and its ancestors.
template <class T>
consteval bool HasStaticFields() {
  if constexpr (std::same_as<T, Object>) {
    return true;
  } else if constexpr (kIsClassNode<T> && !HasTemplateVisitAttrs<T>) {
    return false;
  } else {
    return HasStaticFields<typename T::ReflirParent>();
  }
}

template <class Callback>
struct InlineVisitor {
  template <class Field>
  void Visit(const char* name, Field* field, const FieldOptions& /*options*/ = {}) {
    callback(std::string_view(name), std::as_const(*field));
  }
  Callback& callback;
};

template <class T, class Callback>
void ForEachStaticField(const NodeOf<T>& node, Callback& callback) {
  if constexpr (!std::same_as<T, Object>) {
    using Parent = typename T::ReflirParent;
    ForEachStaticField<Parent>(static_cast<const NodeOf<Parent>&>(static_cast<const Object&>(node)), callback);
    if constexpr (kIsClassNode<T>) {
      // A parent's field that is listed again counts once. The addresses are constants, so the search folds away.
      auto own_only = [&](std::string_view name, const auto& field) {
        bool inherited = false;
        auto compare = [&](std::string_view /*name*/, const auto& other) {
          inherited = inherited || static_cast<const void*>(&other) == &field;
        };
        ForEachStaticField<Parent>(node, compare);
        if (!inherited) callback(name, field);
      };
      InlineVisitor<decltype(own_only)> visitor{own_only};
      const_cast<T&>(node).T::VisitAttrs(&visitor);
    } else {
      ForEachMember(static_cast<const T&>(node), callback, MemberIndices<T>{});
    }
  }
}

}  // namespace reflir::detail
