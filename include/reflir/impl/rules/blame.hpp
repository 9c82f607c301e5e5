// Naming the rule or the pass that an error came from.
#pragma once

#include <exception>
#include <new>
#include <reflir/core/error.hpp>
#include <string_view>

namespace reflir::detail {

/// Puts "the rule 'x': " or the like before whatever `body` throws. Another library's exception is nested in an Error.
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
