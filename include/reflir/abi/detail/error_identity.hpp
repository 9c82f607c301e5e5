// Letting a host and a plugin catch each other's errors under libc++ with ELF.
//
// There two type_infos are one type only if their names have one address. A program that is linked without -rdynamic,
// and a module that is loaded with RTLD_LOCAL, do not export theirs, so the plugin would get names of its own. It
// therefore points its type_infos at the host's names, as the loader would have done.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/error.hpp>

#if defined(_LIBCPP_VERSION) && defined(__ELF__)

#include <unistd.h>

#include <array>
#include <reflir/core/detail/elf.hpp>
#include <reflir/core/detail/mapping.hpp>
#include <reflir/core/process_wide.hpp>

namespace reflir::detail {

/// A type_info, as the Itanium ABI lays it out.
struct TypeIdentity {
  const void* virtuals;
  const char* name;
};

using ErrorIdentities = std::array<const TypeIdentity*, 8>;

extern "C" void* ReflirCaughtType() REFLIR_SYMBOL("__cxa_current_exception_type");

/// Without typeid, which -fno-rtti forbids.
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

struct HostErrors {
  static constexpr std::string_view kStateName = "reflir.errors";
  ErrorIdentities all = OwnErrors();
};

/// The loader freezes what it has filled in, by whole pages. Nothing is written if it cannot be thawed.
REFLIR_LOCAL inline void Rename(const TypeIdentity& type, const char* name) {
  struct Page {
    std::uintptr_t size;
    std::uintptr_t start;
    bool is_frozen;
  } page{static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE)), reinterpret_cast<std::uintptr_t>(&type.name), false};
  page.start -= page.start % page.size;
  elf::ReflirForEachModule(
      [](elf::LoadedModule* module, std::size_t /*size*/, void* data) {
        Page& own = *static_cast<Page*>(data);
        for (int i = 0; i < module->segment_count; ++i) {
          const elf::Segment& segment = module->segments[i];
          const std::uintptr_t first = module->base + segment.address;
          const std::uintptr_t end = own.start + own.size;
          own.is_frozen |= segment.is_frozen_after_loading() && first < end && end <= first + segment.size_in_memory;
        }
        return 0;
      },
      &page);
  constexpr int kRead = 1;
  constexpr int kReadAndWrite = 3;
  void* memory = reinterpret_cast<void*>(page.start);  // NOLINT(performance-no-int-to-ptr)
  if (ReflirProtect(memory, page.size, kReadAndWrite) != 0) return;
  const_cast<TypeIdentity&>(type).name = name;
  if (page.is_frozen) ReflirProtect(memory, page.size, kRead);
}

/// The host calls this first, and so its names stay.
REFLIR_LOCAL inline void ShareErrors() {
  const ErrorIdentities own = OwnErrors();
  const ErrorIdentities& hosts = ProcessWide<HostErrors>().all;
  const auto held = Registry::Get().lock();
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i]->name != hosts[i]->name) Rename(*own[i], hosts[i]->name);
  }
}

}  // namespace reflir::detail

#else

namespace reflir::detail {

inline void ShareErrors() {}

}  // namespace reflir::detail

#endif
