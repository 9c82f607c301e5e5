// The few ELF structures that reflir reads. They are declared here since <elf.h> and <link.h> bring thousands of
// macros.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/impl/node/bytes.hpp>
#include <reflir/impl/node/config.hpp>
#include <string_view>

#ifdef __ELF__

namespace reflir::detail::elf {

struct FileHeader {
  char magic[4];
  std::uint8_t word_size;  ///< In units of 32 bits.
  char identification[11];
  std::uint16_t type, machine;
  std::uint32_t version;
  std::uintptr_t entry, segments_offset, sections_offset;
  std::uint32_t flags;
  std::uint16_t header_size, segment_size, segment_count;
};

/// A program header.
struct Segment {
  std::uint32_t type;
#if UINTPTR_MAX > UINT32_MAX
  std::uint32_t flags;
#endif
  std::uintptr_t offset, address, physical_address, size_in_file, size_in_memory;
#if UINTPTR_MAX == UINT32_MAX
  std::uint32_t flags;
#endif
  std::uintptr_t alignment;

  /// These test for PT_NOTE, for PT_LOAD with PF_W, and for PT_GNU_RELRO, which is made read-only after relocation.
  [[nodiscard]] bool holds_notes() const { return type == 4; }
  [[nodiscard]] bool is_writable() const { return type == 1 && (flags & 2) != 0; }
  [[nodiscard]] bool is_relro() const { return type == 0x6474E552; }
};

/// The start of a dl_phdr_info.
struct LoadedModule {
  std::uintptr_t base;
  const char* path;
  const Segment* segments;
  std::uint16_t segment_count;
};

extern "C" REFLIR_EXPORT int ReflirForEachModule(int (*visit)(LoadedModule* module, std::size_t size, void* data),
                                                 void* data) REFLIR_SYMBOL("dl_iterate_phdr");

/// The layout tag in a note's body, which is a 4-byte offset, the tag and a NUL. See registry_discovery.hpp.
REFLIR_LOCAL inline std::string_view TagOfNote(std::string_view note) { return {note.data() + 4, note.size() - 5}; }

/// The body of the first reflir note in a segment of notes, or an empty view.
REFLIR_COLD REFLIR_LOCAL inline std::string_view FindNote(std::string_view segment, std::size_t alignment) {
  struct Header {
    std::uint32_t name_size, body_size, type;
  };
  const auto pad = [&](std::uint64_t size) { return alignment == 8 ? (size + 7) / 8 * 8 : (size + 3) / 4 * 4; };
  for (std::size_t at = 0; at + sizeof(Header) <= segment.size();) {
    const char* note = segment.data() + at;
    const auto header = ReadAs<Header>(note);
    const std::uint64_t body = pad(std::uint64_t{sizeof header} + header.name_size);
    if (body + header.body_size > segment.size() - at) break;
    if (header.name_size == 7 && std::memcmp(note + sizeof header, "reflir", 7) == 0 && header.body_size > 4) {
      return {note + body, header.body_size};
    }
    at += static_cast<std::size_t>(pad(body + header.body_size));
  }
  return {};
}

}  // namespace reflir::detail::elf

#endif
