// Letting modules catch each other's errors under libc++ with ELF.
//
// On that platform, two type_infos denote the same type only if their names have the same address. Normally the dynamic
// loader makes all modules share one copy. But a program that is linked without -rdynamic, and a module that is loaded
// with RTLD_LOCAL, do not export theirs. A later module then keeps its own names, and the host's `catch (const Error&)`
// would miss its errors. So a module that joins the registry patches its type_infos to point at the first module's
// names, as the loader would have done.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/error.hpp>

#if defined(_LIBCPP_VERSION) && defined(__ELF__)

#include <array>
#include <reflir/impl/node/elf.hpp>
#include <reflir/impl/node/mapping.hpp>

namespace reflir::detail {

/// A type_info, as the Itanium ABI lays it out.
struct TypeIdentity {
  const void* virtuals;
  const char* name;
};

using ErrorIdentities = std::array<const TypeIdentity*, 8>;

extern "C" REFLIR_EXPORT void* ReflirCaughtType() REFLIR_SYMBOL("__cxa_current_exception_type");
extern "C" REFLIR_EXPORT int ReflirPageSize() REFLIR_SYMBOL("getpagesize");

/// Returns the type_info of `Thrown` by throwing one, since -fno-rtti forbids typeid.
template <class Thrown, class... Arguments>
REFLIR_LOCAL const TypeIdentity* IdentityOf(Arguments... arguments) {
  try {
    throw Thrown(arguments..., "");
  } catch (const Thrown&) {
    return static_cast<const TypeIdentity*>(ReflirCaughtType());
  }
}

REFLIR_LOCAL inline ErrorIdentities OwnErrors() {
  return {IdentityOf<Error>(),    IdentityOf<TypeError>(),  IdentityOf<ValueError>(),     IdentityOf<LimitError>(),
          IdentityOf<KeyError>(), IdentityOf<IndexError>(), IdentityOf<AttributeError>(), IdentityOf<IOError>(0)};
}

/// Overwrites the name pointer in a type_info. The loader makes relocated data read-only (RELRO), so the page is made
/// writable first, and protected again afterwards. Nothing is written if the page cannot be made writable.
REFLIR_LOCAL inline void SetTypeName(const TypeIdentity& type, const char* name) {
  struct Page {
    std::uintptr_t size;
    std::uintptr_t start;
    bool is_data = false;
    bool is_relro = false;
  } page{static_cast<std::uintptr_t>(ReflirPageSize()), reinterpret_cast<std::uintptr_t>(&type.name)};
  page.start -= page.start % page.size;
  elf::ReflirForEachModule(
      [](elf::LoadedModule* module, std::size_t /*size*/, void* data) {
        Page& own = *static_cast<Page*>(data);
        for (int i = 0; i < module->segment_count; ++i) {
          const elf::Segment& segment = module->segments[i];
          const std::uintptr_t first = module->base + segment.address;
          const std::uintptr_t end = own.start + own.size;
          const std::uintptr_t last = first + segment.size_in_memory;
          own.is_data |= segment.is_writable() && first < end && own.start < last;
          own.is_relro |= segment.is_relro() && first < end && end <= last;
        }
        return 0;
      },
      &page);
  constexpr int kRead = 1;
  constexpr int kReadAndWrite = 3;
  void* memory = reinterpret_cast<void*>(page.start);  // NOLINT(performance-no-int-to-ptr)
  if (!page.is_data || ReflirProtect(memory, page.size, kReadAndWrite) != 0) return;
  const_cast<TypeIdentity&>(type).name = name;
  if (page.is_relro) ReflirProtect(memory, page.size, kRead);
}

/// Remembers the error types of the first module. It is a member of the Registry, so the module that makes the registry
/// is the one that constructs it.
class FirstErrors {
 public:
  REFLIR_LOCAL FirstErrors() : list_(&OwnErrors) {}

  /// Patches the calling module's error types to match the first module's. Hold the registry's lock for the call.
  REFLIR_LOCAL void Adopt() const {
    if (list_ == &OwnErrors) return;
    const ErrorIdentities own = OwnErrors();
    const ErrorIdentities first = list_();
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i]->name != first[i]->name) SetTypeName(*own[i], first[i]->name);
    }
  }

 private:
  ErrorIdentities (*list_)();
};

}  // namespace reflir::detail

#define REFLIR_HAS_ERRORS_BY_ADDRESS

#endif
