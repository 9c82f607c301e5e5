// Defines what <reflir/serial/file.hpp> declares.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <reflir/impl/io/file_writer.hpp>
#include <reflir/impl/node/elements.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/mapping.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/impl/node/windows.hpp>
#include <reflir/serial/file.hpp>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace reflir {
namespace detail {

/// Reads the rest of an open file. A regular file goes straight into one buffer of its size, which is aligned as a
/// tensor's memory is. The buffer has one spare byte: if that is filled too, as from a pipe, reading continues.
REFLIR_LAZY
FileBytes RestOf(std::FILE* file, const std::filesystem::path& path) {
  std::error_code failure;
  const std::uintmax_t expected = std::filesystem::file_size(path, failure);
  const std::size_t room = failure || expected >= PTRDIFF_MAX ? 1 : static_cast<std::size_t>(expected) + 1;
  void* const buffer = NewElements(room);
  const auto memory = Shared(buffer, &DeleteElements);
  const std::string_view start(static_cast<char*>(buffer), std::fread(buffer, 1, room, file));
  if (std::ferror(file) != 0) ThrowFileError(errno, "read", path);
  if (start.size() < room) return {start, memory};
  const auto content = Shared(new const Lazily<std::string, Late>(ReadRest(file, path).insert(0, start)));
  return {*content, content};
}

/// The result has no owner if the file is empty or cannot be mapped.
template <class Bytes = FileBytes>
Bytes TryToMap([[maybe_unused]] std::FILE* file, [[maybe_unused]] const std::filesystem::path& path) {
#if defined(_WIN32)
  // A mapping made through `file` would keep others from renaming it.
  constexpr windows::Word kToRead = 0x80000000;
  constexpr windows::Word kForReading = 4;
  std::error_code failure;
  void* shared = std::filesystem::is_regular_file(path, failure) ? windows::OpenShared(path.c_str(), kToRead, 0)
                                                                 : windows::NoFile();
  if (shared == windows::NoFile()) return {};
  windows::Word high = 0;
  const windows::Word low = windows::GetFileSize(shared, &high);
  void* mapping = windows::CreateFileMappingA(shared, nullptr, windows::kReadOnlyPages, high, low, nullptr);
  windows::CloseHandle(shared);
  if (mapping == nullptr) return {};
  void* data = windows::MapViewOfFile(mapping, kForReading, 0, 0, 0);
  windows::CloseHandle(mapping);
  if (data == nullptr) return {};
  return {{static_cast<const char*>(data), static_cast<std::size_t>(std::uint64_t{high} << 32 | low)},
          Shared(data, [](void* view) { windows::UnmapViewOfFile(view); })};
#elif defined(REFLIR_HAS_MMAP)
  const auto end = lseek(fileno(file), 0, SEEK_END);
  if (end <= 0) return {};
  lseek(fileno(file), 0, SEEK_SET);
  constexpr int kReadable = 1;
  constexpr int kPrivate = 2;
  const auto size = static_cast<std::size_t>(end);
  void* data = std::cmp_equal(size, end) ? ReflirMap(nullptr, size, kReadable, kPrivate, fileno(file), 0) : nullptr;
  if (data == nullptr || reinterpret_cast<std::intptr_t>(data) == -1) return {};
  // ThreadSanitizer forgets only whole pages. It would blame this thread for races in a library loaded there later.
  constexpr std::size_t kSmallestPage = 4096;
  const std::size_t mapped = (size + kSmallestPage - 1) / kSmallestPage * kSmallestPage;
  return {{static_cast<const char*>(data), size},
          std::shared_ptr<void>(data, [mapped](void* p) { ReflirUnmap(p, mapped); })};
#else
  return {};
#endif
}

}  // namespace detail

REFLIR_ENGINE FileBytes ReadFile(const std::filesystem::path& path) {
  const auto file = detail::OpenFile<Late>(path, "rb");
  if (!file) detail::ThrowFileError(errno, "open", path);
  return detail::RestOf(file.get(), path);
}

REFLIR_ENGINE FileBytes MapFile(const std::filesystem::path& path) {
  const auto file = detail::OpenFile<Late>(path, "rb");
  if (!file) detail::ThrowFileError(errno, "open", path);
  FileBytes mapped = detail::TryToMap(file.get(), path);
  if (mapped.owner != nullptr) return mapped;
  return detail::RestOf(file.get(), path);
}

REFLIR_ENGINE void WriteFile(const std::filesystem::path& path, std::span<const std::string_view> chunks) {
  detail::FileWriter<Late>(path).Commit(chunks);
}

REFLIR_ENGINE void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  WriteFile(path, std::span(&bytes, 1));
}

}  // namespace reflir
