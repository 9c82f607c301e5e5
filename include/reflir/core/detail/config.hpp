// Compiler attributes and the helpers behind the registration macros.
#pragma once

#if __cplusplus < 202002L
#error "reflir: needs C++20; compile with -std=c++20"
#endif

// REFLIR_LOCAL gives each executable or shared library its own copy of a symbol, whatever its visibility
// flags. REFLIR_EXPORT does the opposite.
#if defined(_WIN32)
#define REFLIR_LOCAL
#define REFLIR_EXPORT __declspec(dllexport)
#define REFLIR_SHARED_TYPE
#else
#define REFLIR_LOCAL __attribute__((visibility("hidden")))
#define REFLIR_EXPORT __attribute__((visibility("default")))
#define REFLIR_SHARED_TYPE REFLIR_EXPORT
#endif

#define REFLIR_JOIN_TOKENS(a, b) a##b
#define REFLIR_JOIN(a, b) REFLIR_JOIN_TOKENS(a, b)

namespace reflir::detail {

/// For a static_assert that fires only when its template is instantiated.
template <class...>
inline constexpr bool kNever = false;

}  // namespace reflir::detail
