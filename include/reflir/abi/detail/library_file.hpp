// Looking inside a shared library before any of its code runs.
#pragma once

#include <cstring>
#include <filesystem>
#include <reflir/core/detail/door.hpp>
#include <reflir/serial/detail/text_source.hpp>
#include <reflir/serial/file.hpp>
#include <string_view>

namespace reflir::detail {

inline void CheckAbiTag(std::string_view tag) {
  if (tag != REFLIR_ABI_TAG) {
    throw ValueError("it was built for ", Quoted(tag),
                     ", but this program uses '" REFLIR_ABI_TAG
                     "'; rebuild it with the same reflir headers and standard library");
  }
}

/// An incompatible library's initialisers could call into our copies of inline functions, and the dynamic loader
/// crashes on a truncated file, so both are refused from the file alone. The loader reports everything else.
inline void CheckLibraryFile([[maybe_unused]] const std::filesystem::path& path) {
#if defined(__ELF__) && !defined(REFLIR_NO_ELF_NOTE)
  const FileBytes file = MapFile(path);
  TextSource::RefuseLfsPointer(file.bytes);
  ElfW(Ehdr) header;
  if (!file.bytes.starts_with(ELFMAG) || file.bytes.size() < sizeof header)
    throw ValueError("it is not a shared library");
  std::memcpy(&header, file.bytes.data(), sizeof header);
  if (header.e_ident[EI_CLASS] != (sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32)) return;
  const auto part = [&](std::size_t offset, std::size_t size) {
    if (offset > file.bytes.size() || size > file.bytes.size() - offset) throw ValueError("the library is truncated");
    return file.bytes.substr(offset, size);
  };
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment;
    std::memcpy(&segment, part(header.e_phoff + i * sizeof segment, sizeof segment).data(), sizeof segment);
    const std::string_view bytes = part(segment.p_offset, segment.p_filesz);
    const std::string_view note = segment.p_type == PT_NOTE ? FindNote(bytes, segment.p_align) : "";
    if (!note.empty()) CheckAbiTag(TagOfNote(note));
  }
#endif
}

}  // namespace reflir::detail
