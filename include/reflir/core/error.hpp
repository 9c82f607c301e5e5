// Everything that reflir throws.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <reflir/core/text.hpp>
#include <reflir/impl/node/config.hpp>
#include <stdexcept>

namespace reflir {

/// The base of all reflir's errors. The constructor joins its arguments as StrCat does, and escapes control characters
/// other than a newline, so that the message is safe to print on a terminal.
///
///     throw ValueError("expected ", 2, " operands but found ", count);
class REFLIR_SHARED_TYPE Error : public std::runtime_error {
 public:
  template <detail::IsTextPiece First, class... Rest>
  REFLIR_THIN REFLIR_COLD explicit Error(const First& first, const Rest&... rest)
      : Error(Joined{}, {detail::TextPiece(first), detail::TextPiece(rest)...}) {}

  /// Puts "context: " before the message. Follow it with `throw;`, which keeps the error's class.
  template <class... Pieces>
  REFLIR_COLD void AddContext(const Pieces&... pieces) {
    std::runtime_error::operator=(Error(pieces..., ": ", what()));
  }

 private:
  struct Joined {};
  REFLIR_COLD REFLIR_NOINLINE Error(Joined /*tag*/, std::initializer_list<detail::TextPiece> pieces)
      : std::runtime_error(Printable(detail::JoinPieces(pieces), "\n")) {}
};

/// A value or node of the wrong type, or tensor types that contradict each other.
class REFLIR_SHARED_TYPE TypeError : public Error {
 public:
  template <detail::IsTextPiece First, class... Rest>
  REFLIR_THIN explicit TypeError(const First& first, const Rest&... rest) : Error(first, rest...) {}
};

/// The right type with a wrong value, and any malformed file.
class REFLIR_SHARED_TYPE ValueError : public Error {
 public:
  template <detail::IsTextPiece First, class... Rest>
  REFLIR_THIN explicit ValueError(const First& first, const Rest&... rest) : Error(first, rest...) {}
};

/// Input that exceeds a configurable limit. The message names the limit.
class REFLIR_SHARED_TYPE LimitError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// An unknown type key, function, operator or map key.
class REFLIR_SHARED_TYPE KeyError : public Error {
 public:
  using Error::Error;
};

/// An index out of range.
class REFLIR_SHARED_TYPE IndexError : public Error {
 public:
  using Error::Error;
};

/// An unknown, missing or repeated field.
class REFLIR_SHARED_TYPE AttributeError : public Error {
 public:
  using Error::Error;
};

/// A file or library that the operating system could not open, read or write.
class REFLIR_SHARED_TYPE IOError : public Error {
 public:
  template <class... Pieces>
  explicit IOError(int code, const Pieces&... pieces) : Error(pieces...), code_(code) {}

  /// The value of `errno`, or 0 when there was none.
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

namespace detail {

[[noreturn]] REFLIR_COLD inline void ThrowIndex(std::size_t index, std::size_t size, const char* what) {
  // A negative int arrives here wrapped around, and is shown as the caller wrote it.
  throw IndexError("index ", static_cast<std::ptrdiff_t>(index), " is out of range for ", what, " of size ", size);
}

inline void CheckIndex(std::size_t index, std::size_t size, const char* what) {
  if (index >= size) ThrowIndex(index, size, what);
}

}  // namespace detail
}  // namespace reflir
