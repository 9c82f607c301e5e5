// Naming the rule or the pass that an error came from.
#pragma once

#include <exception>
#include <new>
#include <reflir/core/error.hpp>
#include <string_view>

namespace reflir::detail {

/// Runs `body`, and puts words such as "the rule 'x': " before the message of any error that it throws. Any other
/// std::exception is nested in an Error with those words, except that std::bad_alloc passes unchanged.
template <class Body>
REFLIR_INLINE inline auto Blaming(std::string_view noun, std::string_view name, Body body) {
  try {
    return body();
  } catch (Error& error) {
    error.AddContext("the ", noun, ' ', Quoted(name));
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::throw_with_nested(Error("the ", noun, ' ', Quoted(name), ": ", error.what()));
  }
}

}  // namespace reflir::detail
