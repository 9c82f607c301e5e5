// The system's calls for mapping memory, without <sys/mman.h>, which would bring a hundred macros.
#pragma once

#include <cstddef>
#include <reflir/core/detail/config.hpp>

namespace reflir::detail {

#ifndef _WIN32
#define REFLIR_TEXT_OF(tokens) #tokens
#define REFLIR_C_SYMBOL(prefix, name) REFLIR_TEXT_OF(prefix) name
extern "C" REFLIR_EXPORT void* ReflirMap(void* at, std::size_t size, int protection, int flags, int descriptor,
                                         long offset) asm(REFLIR_C_SYMBOL(__USER_LABEL_PREFIX__, "mmap"));
extern "C" REFLIR_EXPORT int ReflirUnmap(void* at,
                                         std::size_t size) asm(REFLIR_C_SYMBOL(__USER_LABEL_PREFIX__, "munmap"));
extern "C" REFLIR_EXPORT int ReflirProtect(void* at, std::size_t size,
                                           int protection) asm(REFLIR_C_SYMBOL(__USER_LABEL_PREFIX__, "mprotect"));
extern "C" REFLIR_EXPORT int ReflirAdvise(void* at, std::size_t size,
                                          int advice) asm(REFLIR_C_SYMBOL(__USER_LABEL_PREFIX__, "madvise"));
#undef REFLIR_C_SYMBOL
#undef REFLIR_TEXT_OF
#endif

}  // namespace reflir::detail
