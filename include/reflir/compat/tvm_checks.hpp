// TVM's CHECK, ICHECK and LOG. A failure throws reflir::Error. No other header of ours defines macros with such names.
#pragma once

#include <concepts>
#include <cstdio>
#include <reflir/ir/warnings.hpp>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>

namespace reflir::detail::tvm_checks {

/// Collects the message that follows a check. In `Fatal{...} & Text()() << a << b`, `&` binds less tightly than `<<`,
/// so Fatal gets the stream after everything is written. Warning and Note work in the same way.
struct Text {
  std::ostringstream stream;
  std::ostream& operator()() { return stream; }
  static std::string Of(const std::ostream& stream) { return static_cast<const std::ostringstream&>(stream).str(); }
};

struct Fatal {
  const char* file;
  int line;
  std::string failure{};
  [[noreturn]] void operator&(const std::ostream& stream) const {
    const std::string text = Text::Of(stream);
    throw Error(file, ':', line, ": ", failure, failure.empty() || text.empty() ? "" : ": ", text);
  }
};

struct Warning {
  void operator&(const std::ostream& stream) const { Warn(Text::Of(stream)); }
};

struct Note {
  void operator&(const std::ostream& stream) const {
    std::fprintf(stderr, "%s\n", Printable(Text::Of(stream), "\n\t").c_str());
  }
};

template <class T>
void Show(std::ostream& out, const T& value) {
  if constexpr (std::is_enum_v<T>) {
    out << +static_cast<std::underlying_type_t<T>>(value);
  } else if constexpr (std::is_integral_v<T>) {
    out << +value;
  } else if constexpr (requires { out << value; }) {
    out << value;
  } else {
    out << '?';
  }
}

/// Returns the message for a failed comparison, or "" if `holds(a, b)`. Integers compare by their mathematical values,
/// so -1 is less than any unsigned size.
template <class A, class B, class Holds>
std::string Failure(const A& a, const B& b, Holds holds, const char* source) {
  if constexpr (std::integral<A> && std::integral<B>) {
    if (holds(int{std::cmp_greater(+a, +b)}, int{std::cmp_less(+a, +b)})) return {};
  } else {
    if (holds(a, b)) return {};
  }
  std::ostringstream out;
  Show(out << "Check failed: " << source << " (", a);
  Show(out << " vs. ", b);
  return out.str() + ')';
}

template <class T>
T NotNull(T&& pointer, const char* file, int line, const char* failure) {
  if (pointer == nullptr) Fatal{file, line, failure} & Text()();
  return std::forward<T>(pointer);
}

}  // namespace reflir::detail::tvm_checks

// NOLINTBEGIN(bugprone-macro-parentheses): the caller goes on with `<<`.
#define REFLIR_TVM_TO(...) ::reflir::detail::tvm_checks::__VA_ARGS__& ::reflir::detail::tvm_checks::Text()()
#define REFLIR_TVM_FATAL(...) REFLIR_TVM_TO(Fatal{__FILE__, __LINE__, __VA_ARGS__})
// The checks are loops whose body throws. Unlike an `if`, a loop cannot capture the `else` of the caller's own `if`.
#define REFLIR_TVM_COMPARE(a, op, b)                                                                                  \
  for (const ::std::string reflir_failure = ::reflir::detail::tvm_checks::Failure(                                    \
           a, b, [](const auto& reflir_a, const auto& reflir_b) { return reflir_a op reflir_b; }, #a " " #op " " #b); \
       !reflir_failure.empty();)                                                                                      \
  REFLIR_TVM_FATAL(reflir_failure)
#define REFLIR_TVM_LOG_FATAL REFLIR_TVM_FATAL()
#define REFLIR_TVM_LOG_ERROR REFLIR_TVM_TO(Note{})
#define REFLIR_TVM_LOG_WARNING REFLIR_TVM_TO(Warning{})
#define REFLIR_TVM_LOG_INFO REFLIR_TVM_TO(Note{})

/// Each throws a reflir::Error if its condition is false, with whatever is streamed after it.
#define ICHECK(...) \
  while (!(__VA_ARGS__)) REFLIR_TVM_FATAL("Check failed: " #__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
#define ICHECK_EQ(a, b) REFLIR_TVM_COMPARE(a, ==, b)
#define ICHECK_NE(a, b) REFLIR_TVM_COMPARE(a, !=, b)
#define ICHECK_LT(a, b) REFLIR_TVM_COMPARE(a, <, b)
#define ICHECK_LE(a, b) REFLIR_TVM_COMPARE(a, <=, b)
#define ICHECK_GT(a, b) REFLIR_TVM_COMPARE(a, >, b)
#define ICHECK_GE(a, b) REFLIR_TVM_COMPARE(a, >=, b)
#define ICHECK_NOTNULL(...) \
  ::reflir::detail::tvm_checks::NotNull(__VA_ARGS__, __FILE__, __LINE__, "Check failed: " #__VA_ARGS__ " is null")

#ifndef CHECK
/// The same as ICHECK and its like. A logging or test library that came first keeps these names.
#define CHECK ICHECK
#define CHECK_EQ ICHECK_EQ
#define CHECK_NE ICHECK_NE
#define CHECK_LT ICHECK_LT
#define CHECK_LE ICHECK_LE
#define CHECK_GT ICHECK_GT
#define CHECK_GE ICHECK_GE
#define CHECK_NOTNULL ICHECK_NOTNULL
#endif
#ifndef LOG
/// `LOG(FATAL)` throws, `LOG(WARNING)` gives a warning, and `LOG(INFO)` and `LOG(ERROR)` print to standard error.
#define LOG(level) REFLIR_TVM_LOG_##level
#endif
