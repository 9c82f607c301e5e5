// Each compiler's dialect: its attributes and built-ins. No other header spells them.
#pragma once

#include <reflir/version.hpp>

#if __cplusplus < 202002L && (!defined(_MSVC_LANG) || _MSVC_LANG < 202002L)
#error "reflir: needs C++20; compile with -std=c++20"
#endif

#if !defined(__cpp_exceptions) && !defined(_CPPUNWIND)
// No such file exists, so compilation stops here and shows the message. After an #error the compiler would go on, and
// bury the remedy under an error for each `throw`.
#include "reflir: needs exceptions; compile this file without -fno-exceptions, or use only the C API"  // A fatal #error.
#endif

// REFLIR_STANDARD_DIALECT does without every hint and built-in that is optional, as a new compiler would.
#if (defined(__GNUC__) || defined(__clang__)) && !defined(REFLIR_STANDARD_DIALECT)
#ifdef __OPTIMIZE__
#define REFLIR_INLINE [[gnu::always_inline]]
#else
#define REFLIR_INLINE  // Without the optimiser it would only add code.
#endif
#define REFLIR_NOINLINE [[gnu::noinline]]
// Marks code that runs only for an error or a registration. In the header-only mode each source file compiles that code
// again, so GCC is told to spend less time on it.
#if defined(__OPTIMIZE__) && !defined(__clang__) && !defined(REFLIR_COMPILED)
#define REFLIR_COLD [[gnu::cold, gnu::optimize("O1")]]
#else
#define REFLIR_COLD [[gnu::cold]]
#endif
#define REFLIR_PREFETCH(address) __builtin_prefetch(address)
#ifdef __SIZEOF_INT128__
#define REFLIR_UINT128 __uint128_t
#endif
#else
#ifdef _MSC_VER
#define REFLIR_INLINE [[msvc::forceinline]]
#define REFLIR_NOINLINE [[msvc::noinline]]
#else
#define REFLIR_INLINE
#define REFLIR_NOINLINE
#endif
#define REFLIR_COLD
#define REFLIR_PREFETCH(address) static_cast<void>(address)
#endif

#if defined(__GNUC__) || defined(__clang__)
#define REFLIR_UNREACHABLE() __builtin_unreachable()
#define REFLIR_FRAME_ADDRESS() __builtin_frame_address(0)
#define REFLIR_FUNCTION_TEXT __PRETTY_FUNCTION__
#define REFLIR_IN_HEADER (__INCLUDE_LEVEL__ > 0)
#define REFLIR_USED [[gnu::used]]
#define REFLIR_INITIALISED_FIRST [[gnu::init_priority(200)]]
// Silences the warnings about an aggregate's omitted members, which Make<T>(first) leaves at their defaults on purpose.
#define REFLIR_ALLOW_SHORT_INITIALISERS                                                             \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
      _Pragma("GCC diagnostic ignored \"-Wmissing-braces\"")
#define REFLIR_RESTORE_WARNINGS _Pragma("GCC diagnostic pop")
#else
extern "C" void* _AddressOfReturnAddress();
#pragma intrinsic(_AddressOfReturnAddress)
#define REFLIR_UNREACHABLE() __assume(false)
#define REFLIR_FRAME_ADDRESS() _AddressOfReturnAddress()
#define REFLIR_FUNCTION_TEXT __FUNCSIG__
#define REFLIR_IN_HEADER true
#define REFLIR_USED
#define REFLIR_INITIALISED_FIRST
#define REFLIR_ALLOW_SHORT_INITIALISERS
#define REFLIR_RESTORE_WARNINGS
#endif

// Unlike the standard functions, these built-ins are one step in constant evaluation. GCC, Clang and MSVC have them
// all.
#define REFLIR_COMPARE_BYTES __builtin_memcmp
#define REFLIR_IS_TRIVIALLY_COPYABLE __is_trivially_copyable
#define REFLIR_BIT_CAST __builtin_bit_cast
#define REFLIR_CALLER_FILE __builtin_FILE()
#define REFLIR_CALLER_LINE __builtin_LINE()

// C++26 reflection (P2996), which GCC 16 has under -freflection.
#if defined(__cpp_impl_reflection) && __has_include(<meta>)
#define REFLIR_HAS_REFLECTION
#define REFLIR_MAY_ALIAS [[gnu::may_alias]]
#else
#define REFLIR_MAY_ALIAS
#endif

// REFLIR_OPAQUE marks a function about which the optimiser may assume nothing in its callers. REFLIR_INERT declares a
// constant that is never destroyed. Under Clang it cannot be constexpr, because Clang 16 treats a union as a literal
// type only if all its members are literal.
#ifdef __clang__
#define REFLIR_OPAQUE [[gnu::noinline]]
#define REFLIR_INERT [[clang::no_destroy]] REFLIR_LOCAL inline constinit const
#else
#define REFLIR_OPAQUE [[gnu::noipa]]
#define REFLIR_INERT REFLIR_LOCAL inline constexpr
#endif

// REFLIR_LOCAL gives each executable or shared library its own copy of a symbol, whatever its visibility
// flags. REFLIR_EXPORT does the opposite.
#if defined(_WIN32)
#define REFLIR_LOCAL
#define REFLIR_HIDDEN
#define REFLIR_EXPORT __declspec(dllexport)
#define REFLIR_SHARED_TYPE
// These two of <windows.h> would break every std::min and std::max. MinGW's own library removes them too.
#undef min
#undef max
#else
#define REFLIR_LOCAL __attribute__((visibility("hidden")))
#define REFLIR_HIDDEN [[gnu::visibility("hidden")]]  // The same, where other attributes may follow.
#define REFLIR_EXPORT __attribute__((visibility("default")))
#define REFLIR_SHARED_TYPE REFLIR_EXPORT
#endif

// REFLIR_SYMBOL binds a declaration with a name of ours to a system function. The system's header is then not needed,
// and does not conflict if it is included too. With REFLIR_WEAK, the function's address is null if the process lacks
// it. Neither works on Windows.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a string literal.
#define REFLIR_SYMBOL(name) asm(REFLIR_TEXT_OF(__USER_LABEL_PREFIX__) name)
#define REFLIR_WEAK extern "C" REFLIR_EXPORT __attribute__((weak))

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define REFLIR_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define REFLIR_SANITIZED
#endif
#endif

// REFLIR_THIN marks a template whose instances are tiny or have one caller. Without the optimiser, inlining one is
// quicker than emitting it as a function. But a sanitizer pads each inlined argument, which would swell stack frames.
#if defined(__GNUC__) && !defined(__OPTIMIZE__) && !defined(REFLIR_SANITIZED) && !defined(REFLIR_STANDARD_DIALECT)
#define REFLIR_THIN [[gnu::always_inline]]
#else
#define REFLIR_THIN
#endif

#define REFLIR_TEXT_OF_TOKENS(tokens) #tokens
#define REFLIR_TEXT_OF(tokens) REFLIR_TEXT_OF_TOKENS(tokens)
#define REFLIR_JOIN_TOKENS(a, b) a##b
#define REFLIR_JOIN(a, b) REFLIR_JOIN_TOKENS(a, b)

// An attribute of a registration's variable. See implementing.hpp.
#define REFLIR_REGISTRATION_ORDER

// A new name for a registration's variable. Clang 22 warns under -Wpedantic that __COUNTER__ is not standard yet.
#if defined(__clang__) && __clang_major__ >= 22
#define REFLIR_NEW_NAME                                                                                     \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wunknown-warning-option\"")         \
      _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") REFLIR_JOIN(reflir_registered_, __COUNTER__) \
          _Pragma("clang diagnostic pop")
#else
#define REFLIR_NEW_NAME REFLIR_JOIN(reflir_registered_, __COUNTER__)
#endif

// The header-only mode and the compiled mode. A public header declares a function with REFLIR_API, and an .ipp file
// defines it with REFLIR_ENGINE.
//
// In the header-only mode, which is the default, the header ends by including that .ipp file. A compiler instantiates
// every template that an inline function uses, even if nothing calls the function. So REFLIR_LAZY turns a function or a
// class into a template whose one parameter always takes its default, and a source file compiles only what it calls.
// late.hpp says what the parameter is for.
//
// With REFLIR_COMPILED they are ordinary functions, which <reflir/implementation.hpp> defines once. They have hidden
// visibility, since each executable and shared library reaches the registry through a slot of its own.
#define REFLIR_LAZY template <class Late = void>
#ifdef REFLIR_COMPILED
#define REFLIR_API REFLIR_HIDDEN
#define REFLIR_ENGINE
#else
#define REFLIR_API REFLIR_LAZY
#define REFLIR_ENGINE template <class Late>
#endif

// The tensor IR uses one macro for both declarations and definitions, and its functions are never templates. With
// REFLIR_INLINE_TENSOR_IR it stays header-only while the generic engines are compiled.
#if defined(REFLIR_COMPILED) && !defined(REFLIR_INLINE_TENSOR_IR)
#define REFLIR_COMPILED_TENSOR_IR
#define REFLIR_TENSOR_API REFLIR_HIDDEN
#else
#define REFLIR_TENSOR_API inline
#endif

// REFLIR_NEEDS(part) refers to a symbol that REFLIR_PROVIDES(part) defines in <reflir/implementation/part.hpp>. The
// linker therefore takes that object from a static library even if it holds only registrations. If the object is
// missing, the linker's error names the part.
#define REFLIR_NEEDS(part)                                         \
  extern "C" REFLIR_LOCAL const char reflir_implementation_##part; \
  REFLIR_USED static const char* const REFLIR_NEW_NAME = &reflir_implementation_##part
#define REFLIR_PROVIDES(part) extern "C" REFLIR_LOCAL const char reflir_implementation_##part = 0

namespace reflir::detail {

/// For a static_assert that fires only when its template is instantiated.
template <class...>
inline constexpr bool kNever = false;

}  // namespace reflir::detail
