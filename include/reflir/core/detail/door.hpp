// How the executable and its shared libraries find the one registry of the process.
//
// An inline static would not do: with hidden visibility or RTLD_LOCAL each module gets its own. So each module
// has a private slot, and an ELF note that says where the slot is. Notes are visible through dl_iterate_phdr
// whatever the link flags. Without ELF, LoadPlugin hands the host's registry to the plugin.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <reflir/core/detail/config.hpp>
#include <string_view>

// Modules share nodes only when they agree on this tag. Raise the layout number with any change to a type
// that crosses modules: Object, TypeInfo, Any, the containers, the field tables and the registry.
#ifndef REFLIR_LAYOUT
#define REFLIR_LAYOUT "2"
#endif
#if defined(_LIBCPP_VERSION)
#define REFLIR_STANDARD_LIBRARY "libc++"
#elif defined(_GLIBCXX_DEBUG)
#define REFLIR_STANDARD_LIBRARY "libstdc++ in debug mode"
#elif defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
#define REFLIR_STANDARD_LIBRARY "libstdc++ with the pre-C++11 ABI"
#elif defined(__GLIBCXX__)
#define REFLIR_STANDARD_LIBRARY "libstdc++"
#else
#define REFLIR_STANDARD_LIBRARY "another standard library"
#endif
#define REFLIR_ABI_TAG "layout " REFLIR_LAYOUT ", " REFLIR_STANDARD_LIBRARY

/// This module's pointer to the registry. Its address also identifies the module.
extern "C" {
REFLIR_LOCAL __attribute__((used)) inline constinit std::atomic<void*> reflir_module_slot{nullptr};
}

#if defined(__ELF__) && !defined(REFLIR_NO_ELF_NOTE)
#include <dlfcn.h>

#include <reflir/core/detail/elf.hpp>

// The note's body is the distance to the slot, then the tag. Each object file adds a copy, which is harmless.
asm(".pushsection .note.reflir,\"a\",%note\n"
    ".balign 4\n"
    ".long 7, 2f - 1f, 1\n"
    ".asciz \"reflir\"\n"
    ".balign 4\n"
    "1: .long reflir_module_slot - .\n"
    ".asciz \"" REFLIR_ABI_TAG
    "\"\n"
    "2: .balign 4\n"
    ".popsection\n");

namespace reflir::detail {

REFLIR_LOCAL inline std::string_view TagOfNote(std::string_view note) { return note.substr(4, note.size() - 5); }

/// The slot of a loaded module, or null if it has none or another tag.
REFLIR_LOCAL inline std::atomic<void*>* SlotOf(const elf::LoadedModule& module) {
  for (int i = 0; i < module.segment_count; ++i) {
    const elf::Segment& segment = module.segments[i];
    if (!segment.holds_notes()) continue;
    // NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers.
    const auto* start = reinterpret_cast<const char*>(module.base + segment.address);
    const std::string_view note = elf::FindNote({start, segment.size_in_memory}, segment.alignment);
    if (note.empty() || TagOfNote(note) != REFLIR_ABI_TAG) continue;
    const auto distance = ReadAs<std::int32_t>(note.data());
    return reinterpret_cast<std::atomic<void*>*>(reinterpret_cast<std::intptr_t>(note.data()) + distance);
    // NOLINTEND(performance-no-int-to-ptr)
  }
  return nullptr;
}

/// Returns the registry that any module already holds, or else makes `candidate` the registry.
REFLIR_LOCAL inline void* AgreeOnRegistry(void* candidate) {
  struct Search {
    std::atomic<void*>* first_slot = nullptr;
    void* found = nullptr;
    const char* own_path = nullptr;
  } search;
  elf::ReflirForEachModule(
      [](elf::LoadedModule* module, std::size_t /*size*/, void* data) {
        auto& state = *static_cast<Search*>(data);
        if (std::atomic<void*>* slot = SlotOf(*module)) {
          if (state.first_slot == nullptr) state.first_slot = slot;
          if (state.found == nullptr) state.found = slot->load(std::memory_order_acquire);
          if (slot == &reflir_module_slot) state.own_path = module->path;
        }
        return 0;
      },
      &search);
  // The registry will point into this module, so a dlclose must not unmap it.
  if (search.own_path != nullptr && *search.own_path != '\0') {
    dlopen(search.own_path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  if (search.found != nullptr) return search.found;
  // Modules that race here all see the same first slot, so one of them wins.
  std::atomic<void*>& meeting_place = search.first_slot != nullptr ? *search.first_slot : reflir_module_slot;
  return meeting_place.compare_exchange_strong(search.found, candidate) ? candidate : search.found;
}

}  // namespace reflir::detail

#else

namespace reflir::detail {

REFLIR_LOCAL inline void* AgreeOnRegistry(void* candidate) {
  void* found = nullptr;
  return reflir_module_slot.compare_exchange_strong(found, candidate) ? candidate : found;
}

}  // namespace reflir::detail

#endif
