// Reading, mapping and atomically replacing whole files.
#pragma once

#include <cerrno>
#include <filesystem>
#include <memory>
#include <reflir/core/error.hpp>
#include <reflir/core/process_wide.hpp>
#include <span>
#include <string_view>

namespace reflir {

/// A file's content, which stays valid while a copy of `owner` lives.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

/// Reads a whole file into memory. Throws an IOError that names the file and the cause.
REFLIR_API [[nodiscard]] FileBytes ReadFile(const std::filesystem::path& path);

/// Maps the file where that is possible, and otherwise reads it. While it is mapped it may be deleted or replaced,
/// as WriteFile does. A write in place shows in the bytes, and truncation crashes a reader; ReadFile is safe from both.
REFLIR_API [[nodiscard]] FileBytes MapFile(const std::filesystem::path& path);

/// Replaces a file atomically. The chunks are written to a new file beside `path`, which is flushed to disk and then
/// renamed, so that a full disk or a killed process leaves the old file whole.
///
/// A symbolic link is followed. The permissions are kept, and so are the owner and group where the process may set
/// them. A pipe, a device or a link to an open file, such as /dev/stdout, is written directly.
REFLIR_API void WriteFile(const std::filesystem::path& path, std::span<const std::string_view> chunks);

REFLIR_API void WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/io/file.ipp>
#endif
