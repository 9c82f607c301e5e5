// Looking inside a shared library before any of its code runs.
#pragma once

#include <filesystem>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/node/elf.hpp>
#include <reflir/impl/node/registry_discovery.hpp>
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

/// Refuses a library that would be unsafe even to load. The initialisers of one with another layout tag could call our
/// copies of inline functions, and the dynamic loader crashes on a truncated file. The loader reports all other faults.
inline void CheckLibraryFile(const std::filesystem::path& path) {
  const FileBytes file = MapFile(path);
  TextSource::RefuseLfsPointer(file.bytes);
#if defined(_WIN32)
  if (!file.bytes.starts_with("MZ")) throw ValueError("it is not a shared library");
#elif defined(__ELF__)
  if (!file.bytes.starts_with("\177ELF") || file.bytes.size() < sizeof(elf::FileHeader))
    throw ValueError("it is not a shared library");
  const auto header = ReadAs<elf::FileHeader>(file.bytes.data());
  if (header.word_size != sizeof(void*) / 4) return;
  const auto part = [&](std::size_t offset, std::size_t size) {
    if (offset > file.bytes.size() || size > file.bytes.size() - offset) throw ValueError("the library is truncated");
    return file.bytes.substr(offset, size);
  };
  for (std::size_t i = 0; i < header.segment_count; ++i) {
    constexpr std::size_t kSize = sizeof(elf::Segment);
    const auto segment = ReadAs<elf::Segment>(part(header.segments_offset + i * kSize, kSize).data());
    const std::string_view bytes = part(segment.offset, segment.size_in_file);
    const std::string_view note = segment.holds_notes() ? elf::FindNote(bytes, segment.alignment) : "";
    if (!note.empty()) CheckAbiTag(elf::TagOfNote(note));
  }
#endif
}

}  // namespace reflir::detail
