// Reading, mapping and atomically replacing whole files.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <reflir/core/detail/mapping.hpp>
#include <reflir/serial/detail/file_writer.hpp>
#include <span>
#include <string>
#include <string_view>

namespace reflir {

/// A file's content, which stays valid while a copy of `owner` lives.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

namespace detail {

template <class = void>
FileBytes RestOf(std::FILE* file, const std::filesystem::path& path) {
  const auto content = std::make_shared<const std::string>(ReadRest(file, path));
  return {*content, content};
}

}  // namespace detail

/// Throws an IOError that names the file and the cause.
template <class = void>
[[nodiscard]] FileBytes ReadFile(const std::filesystem::path& path) {
  const detail::File file = detail::OpenFile(path, "rb");
  if (!file) detail::ThrowFileError(errno, "open", path);
  return detail::RestOf(file.get(), path);
}

/// Maps the file where that is possible, and otherwise reads it. While it is mapped it may be deleted or replaced,
/// as WriteFile does, but not written in place.
template <class = void>
[[nodiscard]] FileBytes MapFile(const std::filesystem::path& path) {
  const detail::File file = detail::OpenFile(path, "rb");
  if (!file) detail::ThrowFileError(errno, "open", path);
#ifndef _WIN32
  if (const auto end = lseek(fileno(file.get()), 0, SEEK_END); end > 0) {
    constexpr int kReadable = 1;
    constexpr int kPrivate = 2;
    const auto size = static_cast<std::size_t>(end);
    void* data = detail::ReflirMap(nullptr, size, kReadable, kPrivate, fileno(file.get()), 0);
    if (reinterpret_cast<std::intptr_t>(data) != -1) {
      return {{static_cast<const char*>(data), size},
              std::shared_ptr<void>(data, [size](void* p) { detail::ReflirUnmap(p, size); })};
    }
    lseek(fileno(file.get()), 0, SEEK_SET);
  }
#endif
  return detail::RestOf(file.get(), path);
}

/// Writes the chunks to a new file beside `path`, flushes it to disk and renames it, so that a full disk or a kill
/// leaves the old file whole. It follows a symbolic link and keeps the permissions. A pipe, a device or a link to an
/// open file, such as /dev/stdout, is written directly.
template <class = void>
void WriteFile(const std::filesystem::path& path, std::span<const std::string_view> chunks) {
  detail::FileWriter<>(path).Commit(chunks);
}

template <class = void>
void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  WriteFile(path, std::span(&bytes, 1));
}

}  // namespace reflir
