// The system's calls for mapping memory, without <sys/mman.h>, which would bring a hundred macros.
#pragma once

#include <cstddef>
#include <reflir/impl/node/config.hpp>

#if !defined(_WIN32) && !defined(__wasm__)
#define REFLIR_HAS_MMAP

namespace reflir::detail {

extern "C" {
REFLIR_EXPORT void* ReflirMap(void* at, std::size_t size, int protection, int flags, int descriptor, long offset)
    REFLIR_SYMBOL("mmap");
REFLIR_EXPORT int ReflirUnmap(void* at, std::size_t size) REFLIR_SYMBOL("munmap");
REFLIR_EXPORT int ReflirProtect(void* at, std::size_t size, int protection) REFLIR_SYMBOL("mprotect");
REFLIR_EXPORT int ReflirAdvise(void* at, std::size_t size, int advice) REFLIR_SYMBOL("madvise");
}

}  // namespace reflir::detail

#endif
