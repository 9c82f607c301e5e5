// The names of C++ types, spelt alike by every compiler: no namespaces, and numbers by their width.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/function_text.hpp>
#include <reflir/impl/node/hash.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace reflir::detail {

/// The type's own identifier, without its scope and template arguments.
template <class T>
consteval auto IdentifierOf() {
  return LastTypeName(REFLIR_SPELT_ARGUMENTS);
}

/// Builds a type's name at compile time. It always counts and hashes the characters, and stores them only if `text` is
/// set. So one pass can measure a name, and a second can write it.
class Speller {
 public:
  char* text = nullptr;
  std::size_t size = 0;
  std::uint64_t hash = 0;

  constexpr void Add(std::string_view word) {
    for (const char *c = word.data(), *end = c + word.size(); c != end; ++c, ++size) {
      if (text != nullptr) text[size] = *c;
      hash = hash * 131 + static_cast<unsigned char>(*c);
    }
  }

  template <class T>
  constexpr void AddType() {
    if constexpr (std::is_arithmetic_v<T> && !std::same_as<T, bool>) {
      Add(std::is_floating_point_v<T> ? "float" : (std::is_signed_v<T> ? "int" : "uint"));
      AddNumber(8 * sizeof(T));
    } else if constexpr (std::same_as<T, std::string>) {
      Add("string");
    } else {
      Add(IdentifierOf<T>());
      AddArguments(static_cast<std::type_identity<T>*>(nullptr));
    }
  }

  /// "<int64, 3>" for an instance of a template that takes types, values, or one type and then values.
  constexpr void AddArguments(const void* /*anything else*/) {}
  template <template <class...> class Template, class... Types>
  constexpr void AddArguments(std::type_identity<Template<Types...>>* /*instance*/) {
    [[maybe_unused]] bool first = true;
    Add("<");
    (AddArgument<Types>(first), ...);
    Add(">");
  }
  template <class T>
  constexpr void AddArgument(bool& first) {
    if (IdentifierOf<T>() == "allocator") return;
    Separate(first);
    AddType<T>();
  }
  template <template <auto...> class Template, auto... kValues>
  constexpr void AddArguments(std::type_identity<Template<kValues...>>* /*instance*/) {
    [[maybe_unused]] bool first = true;
    Add("<");
    ((Separate(first), AddNumber(kValues)), ...);
    Add(">");
  }
  template <template <class, auto, auto...> class Template, class Type, auto kValue, auto... kMore>
  constexpr void AddArguments(std::type_identity<Template<Type, kValue, kMore...>>* /*instance*/) {
    Add("<");
    AddType<Type>();
    ((Add(", "), AddNumber(kValue)), ..., (Add(", "), AddNumber(kMore)));
    Add(">");
  }

 private:
  constexpr void Separate(bool& first) {
    if (!first) Add(", ");
    first = false;
  }

  template <class Number>
  constexpr void AddNumber([[maybe_unused]] Number number) {
    if constexpr (std::is_integral_v<Number> || std::is_enum_v<Number>) {
      const auto value = static_cast<std::int64_t>(number);
      if (value < 0) Add("-");
      AddDigits(value < 0 ? -static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value));
    }
  }

  constexpr void AddDigits(std::uint64_t value) {
    if (value >= 10) AddDigits(value / 10);
    Add(std::string_view("0123456789").substr(value % 10, 1));
  }
};

/// A hash of T's name. It is the same in every module, and nearly always differs between types with different names.
template <class T>
inline constexpr std::uint64_t kNameHash = [] {
  Speller speller;
  speller.AddType<T>();
  return speller.hash;
}();

}  // namespace reflir::detail
