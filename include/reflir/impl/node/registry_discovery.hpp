// How the executable and its shared libraries find the one registry of the process.
//
// An inline static variable would not do: with hidden visibility or RTLD_LOCAL, each module gets its own copy. So each
// module has a private pointer, its slot, which it fills on first use from a meeting place that the whole process
// shares:
// - With ELF, each module has a note that gives the position of its slot. dl_iterate_phdr shows every module's notes,
//   whatever the link flags were. The meeting place is a slot that is filled already, or else the first module's.
// - On Windows it is a page of shared memory that is named after the process.
// - Elsewhere it is an exported variable, of which the loader normally keeps one copy. If it keeps two, LoadPlugin
//   merges the two registries.
//
// A module makes a candidate registry, and tries to install it at the meeting place with a compare-and-swap. The first
// module succeeds. Each later one discards its candidate and uses the registry that it found there.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <reflir/impl/node/config.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/node/windows.hpp>
#include <string_view>

#if !defined(_WIN32) && !defined(__wasm__)
#include <dlfcn.h>
#endif

// Modules share nodes only when they agree on this tag. Raise the layout number with any change to a type
// that crosses modules: Object, TypeInfo, Any, the containers, the field tables and the registry.
#ifndef REFLIR_LAYOUT
#define REFLIR_LAYOUT "6"
#endif
#if defined(_LIBCPP_VERSION)
#define REFLIR_STANDARD_LIBRARY "libc++"
#elif defined(_GLIBCXX_DEBUG)
#define REFLIR_STANDARD_LIBRARY "libstdc++ in debug mode"
#elif defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
#define REFLIR_STANDARD_LIBRARY "libstdc++ with the pre-C++11 ABI"
#elif defined(__GLIBCXX__)
#define REFLIR_STANDARD_LIBRARY "libstdc++"
#elif defined(_MSVC_STL_VERSION)
#define REFLIR_STANDARD_LIBRARY "MSVC's library at iterator debug level " REFLIR_TEXT_OF(_ITERATOR_DEBUG_LEVEL)
#else
#define REFLIR_STANDARD_LIBRARY "another standard library"
#endif
#define REFLIR_ABI_TAG "layout " REFLIR_LAYOUT ", " REFLIR_STANDARD_LIBRARY

// An undefined reference to one of these means that no source file of the module includes <reflir/implementation.hpp>,
// or that the one which does has another setting of _GLIBCXX_DEBUG, and so other containers.
#ifdef _GLIBCXX_DEBUG
#define REFLIR_FOR_THE_ENGINES(macro) macro(hpp_with_glibcxx_debug)
#else
#define REFLIR_FOR_THE_ENGINES(macro) macro(hpp)
#endif
#ifdef REFLIR_COMPILED
REFLIR_FOR_THE_ENGINES(REFLIR_NEEDS);
#endif

/// This module's pointer to the registry. Its address also identifies the module.
extern "C" {
REFLIR_USED REFLIR_LOCAL inline constinit std::atomic<void*> reflir_module_slot{nullptr};
}

#if defined(__ELF__) && !defined(REFLIR_NO_ELF_NOTE)
#define REFLIR_HAS_ELF_NOTE
#include <reflir/impl/node/elf.hpp>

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

/// The slot of a loaded module, or null if it has none or another tag.
REFLIR_COLD REFLIR_LOCAL inline std::atomic<void*>* SlotOf(const elf::LoadedModule& module) {
  for (int i = 0; i < module.segment_count; ++i) {
    const elf::Segment& segment = module.segments[i];
    if (!segment.holds_notes()) continue;
    // NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers.
    const auto* start = reinterpret_cast<const char*>(module.base + segment.address);
    const std::string_view note = elf::FindNote({start, segment.size_in_memory}, segment.alignment);
    if (note.empty() || elf::TagOfNote(note) != REFLIR_ABI_TAG) continue;
    const auto distance = ReadAs<std::int32_t>(note.data());
    return reinterpret_cast<std::atomic<void*>*>(reinterpret_cast<std::intptr_t>(note.data()) + distance);
    // NOLINTEND(performance-no-int-to-ptr)
  }
  return nullptr;
}

/// Returns the slot at which modules meet: one that holds a registry already, or else the first, so that modules which
/// race here pick the same one. It also sets `own_path` to the path of this module.
REFLIR_COLD REFLIR_LOCAL inline std::atomic<void*>& SlotFromElfNotes(const char*& own_path) {
  struct Search {
    std::atomic<void*>* best;
    const char*& own_path;
  } search{nullptr, own_path};
  elf::ReflirForEachModule(
      [](elf::LoadedModule* module, std::size_t /*size*/, void* data) {
        auto& state = *static_cast<Search*>(data);
        std::atomic<void*>* slot = SlotOf(*module);
        if (slot != nullptr && (state.best == nullptr || slot->load() != nullptr)) state.best = slot;
        if (slot == &reflir_module_slot) state.own_path = module->path;
        return 0;
      },
      &search);
  return search.best != nullptr ? *search.best : reflir_module_slot;
}

}  // namespace reflir::detail

#endif

namespace reflir::detail {

inline constexpr std::uint64_t kTagHash = HashKey(REFLIR_ABI_TAG);

#ifdef _WIN32

inline std::atomic<void*>& MeetingPlace() {
  // The name includes a hash of the heap's address. Other processes do not know that, so they cannot take the name
  // first.
  char name[] = "Local\\reflir-................................................";
  char* next = name + sizeof name - 1;
  for (const std::uint64_t part :
       {kTagHash, std::uint64_t{windows::GetCurrentProcessId()}, HashAddress(windows::GetProcessHeap())}) {
    for (int shift = 0; shift < 64; shift += 4) *--next = static_cast<char>('a' + (part >> shift & 15));
  }
  // The mapping stays open for as long as the process lives, and starts as zeros.
  constexpr windows::Word kForWriting = 2;
  void* page = windows::CreateFileMappingA(windows::NoFile(), nullptr, windows::kWritablePages, 0, sizeof(void*), name);
  void* view = page != nullptr ? windows::MapViewOfFile(page, kForWriting, 0, 0, 0) : nullptr;
  if (view == nullptr) throw std::bad_alloc();
  return *static_cast<std::atomic<void*>*>(view);
}

#else

template <std::uint64_t kTag>
REFLIR_EXPORT inline constinit std::atomic<void*> meeting_place{nullptr};

REFLIR_LOCAL inline std::atomic<void*>& MeetingPlace() { return meeting_place<kTagHash>; }

#endif

/// Stores `candidate` in `place` if that is null, and returns what `place` holds afterwards.
inline void* InstallIfEmpty(std::atomic<void*>& place, void* candidate) {
  void* found = nullptr;
  return place.compare_exchange_strong(found, candidate) ? candidate : found;
}

/// Returns the registry that some module already holds, or else makes `candidate` the registry. Either way the registry
/// will hold pointers into this module, so the module is pinned in memory and never unloaded.
REFLIR_COLD REFLIR_LOCAL inline void* AgreeOnRegistry(void* candidate) {
  std::atomic<void*>& place = MeetingPlace();
#if defined(_WIN32)
  constexpr windows::Word kPinByAddress = 1 | 4;
  HINSTANCE__* module = nullptr;
  windows::GetModuleHandleExW(kPinByAddress, reinterpret_cast<const wchar_t*>(&reflir_module_slot), &module);
#elif !defined(__wasm__)
  Dl_info module{};
#ifdef REFLIR_HAS_ELF_NOTE
  void* const known = place.load();  // A module without a note may have come first, or may follow.
  candidate = InstallIfEmpty(SlotFromElfNotes(module.dli_fname), known != nullptr ? known : candidate);
#else
  dladdr(&reflir_module_slot, &module);
#endif
  const char* path = module.dli_fname;
  if (path != nullptr && *path != '\0') dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
  return InstallIfEmpty(place, candidate);
}

}  // namespace reflir::detail
