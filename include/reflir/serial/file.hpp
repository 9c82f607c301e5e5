// Reading, mapping and atomically replacing whole files.
#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <reflir/core/error.hpp>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#ifdef _WIN32
#include <io.h>
#include <process.h>
#else
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace reflir {

/// A file's content, which stays valid while a copy of `owner` lives.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

namespace detail {

template <class = void>
[[noreturn]] void ThrowFileError(int code, std::string_view action, const std::filesystem::path& path) {
  throw IOError(code, "cannot ", action, ' ', Quoted(path.string()), ": ", std::generic_category().message(code));
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Null on failure, with errno set.
template <class = void>
File OpenFile(const std::filesystem::path& path, std::string_view mode) {
  if (path.native().find(std::filesystem::path::value_type{0}) != std::string::npos) {
    errno = EINVAL;
    return nullptr;
  }
#ifdef _WIN32
  return File(_wfopen(path.c_str(), std::wstring(mode.begin(), mode.end()).c_str()));
#else
  return File(std::fopen(path.c_str(), StrCat(mode, 'e').c_str()));
#endif
}

template <class = void>
FileBytes ReadRest(std::FILE* file, const std::filesystem::path& path) {
  const auto content = std::make_shared<std::string>();
  for (std::size_t size = 0; size == content->size();) {
    content->resize(2 * size + 4096);
    size += std::fread(content->data() + size, 1, content->size() - size, file);
    if (std::ferror(file) != 0) ThrowFileError(errno, "read", path);
    if (size < content->size()) {
      content->resize(size);
      break;
    }
  }
  return {*content, content};
}

inline bool WriteAll(std::FILE* file, std::span<const std::string_view> chunks) {
  for (const std::string_view chunk : chunks) {
    if (!chunk.empty() && std::fwrite(chunk.data(), 1, chunk.size(), file) != chunk.size()) return false;
  }
  return std::fflush(file) == 0;
}

inline bool ReachDisk(std::FILE* file) {
#ifdef _WIN32
  return _commit(_fileno(file)) == 0;
#else
  return fsync(fileno(file)) == 0;
#endif
}

/// Runs `read`, and starts the message of any error with the file's name.
template <class Read>
auto InFile(const std::filesystem::path& path, Read read) {
  try {
    return read();
  } catch (const IOError&) {
    throw;
  } catch (Error& error) {
    error.AddContext(Printable(path.string()));
    throw;
  }
}

}  // namespace detail

/// Throws an IOError that names the file and the cause.
template <class = void>
[[nodiscard]] FileBytes ReadFile(const std::filesystem::path& path) {
  const detail::File file = detail::OpenFile(path, "rb");
  if (!file) detail::ThrowFileError(errno, "open", path);
  return detail::ReadRest(file.get(), path);
}

/// Maps the file where that is possible, and otherwise reads it. While it is mapped it may be deleted or replaced,
/// as WriteFile does, but not written in place.
template <class = void>
[[nodiscard]] FileBytes MapFile(const std::filesystem::path& path) {
  const detail::File file = detail::OpenFile(path, "rb");
  if (!file) detail::ThrowFileError(errno, "open", path);
#ifndef _WIN32
  struct stat status {};
  if (fstat(fileno(file.get()), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
    if (data != MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
      return {{static_cast<const char*>(data), size},
              std::shared_ptr<void>(data, [size](void* p) { munmap(p, size); })};
    }
  }
#endif
  return detail::ReadRest(file.get(), path);
}

/// Writes the chunks to a new file beside `path`, flushes it to disk and renames it, so that a full disk or a kill
/// leaves the old file whole. It follows a symbolic link and keeps the permissions. A pipe or a device is written
/// directly.
template <class = void>
void WriteFile(const std::filesystem::path& path, std::span<const std::string_view> chunks) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    const detail::File file = detail::OpenFile(path, "wb");
    if (!file || !detail::WriteAll(file.get(), chunks)) detail::ThrowFileError(errno, "write", path);
    return;
  }
  fs::path target = path;
  for (int hops = 0; fs::is_symlink(target, failure); ++hops) {
    if (hops == 40) detail::ThrowFileError(ELOOP, "write", path);
    target = target.parent_path() / fs::read_symlink(target, failure);
  }
  if (fs::exists(status) && !detail::OpenFile(target, "ab")) detail::ThrowFileError(errno, "write", path);
  if (path.native().find(fs::path::value_type{0}) != std::string::npos) detail::ThrowFileError(EINVAL, "write", path);

  fs::path draft;
  detail::File file;
  for (int attempt = 0; !file; ++attempt) {
    draft = target.parent_path() / StrCat(".reflir-", getpid(), '-', attempt, ".tmp");
    file = detail::OpenFile(draft, "wbx");
    if (!file && errno != EEXIST) detail::ThrowFileError(errno, "write", path);
  }
  if (fs::exists(status)) fs::permissions(draft, status.permissions(), failure);
  const bool written =
      detail::WriteAll(file.get(), chunks) && detail::ReachDisk(file.get()) && std::fclose(file.release()) == 0;
  int code = errno;
  if (written) {
    fs::rename(draft, target, failure);
    if (!failure) return;
    code = failure.value();
  }
  file.reset();
  fs::remove(draft, failure);
  detail::ThrowFileError(code, "write", path);
}

template <class = void>
void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  WriteFile(path, std::span(&bytes, 1));
}

}  // namespace reflir
