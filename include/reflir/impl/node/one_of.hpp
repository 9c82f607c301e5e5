// A tagged union of plain types. A std::variant of a dozen types would be some three hundred functions to compile.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <reflir/impl/node/config.hpp>
#include <type_traits>

namespace reflir::detail {

template <class... Types>
class OneOf {
  static_assert((REFLIR_IS_TRIVIALLY_COPYABLE(Types) && ...));

  template <class T>
  static constexpr std::uint8_t kIndexOf = [] {
    std::uint8_t index = 0;
    static_cast<void>(((std::is_same_v<T, Types> || (++index, false)) || ...));
    return index;
  }();

 public:
  template <class T>
    requires(kIndexOf<T> < sizeof...(Types))
  REFLIR_THIN OneOf(const T& value)
      : index_(kIndexOf<T>) {  // NOLINT(*-member-init): the value is constructed in the bytes.
    ::new (bytes_) T(value);
  }

  /// Returns the value if it is a T, and otherwise null.
  template <class T>
    requires(kIndexOf<T> < sizeof...(Types))
  [[nodiscard]] REFLIR_THIN const T* as() const {
    return index_ == kIndexOf<T> ? std::launder(reinterpret_cast<const T*>(bytes_)) : nullptr;
  }

  /// Calls `visit(value)`.
  template <class Visitor>
  void Visit(Visitor visit) const {
    static_cast<void>(((index_ == kIndexOf<Types> && (visit(*as<Types>()), true)) || ...));
  }

 private:
  alignas(Types...) std::byte bytes_[std::max({sizeof(Types)...})];  // NOLINT(bugprone-sizeof-expression)
  std::uint8_t index_;
};

}  // namespace reflir::detail
