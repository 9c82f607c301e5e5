// Opening and reading a file, with errors that name it.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/late.hpp>
#include <string>
#include <string_view>
#include <system_error>

#ifdef _WIN32
#include <io.h>
#endif

namespace reflir::detail {

REFLIR_LAZY
[[noreturn]] void ThrowFileError(int code, std::string_view action, const std::filesystem::path& path) {
  throw IOError(code, "cannot ", action, ' ', Quoted(path.string()), ": ", std::generic_category().message(code));
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
REFLIR_LAZY
using File = Lazily<std::unique_ptr<std::FILE, CloseFile>, Late>;

/// Opens a file as fopen does, but so that child processes do not inherit it. Returns null on failure, with errno set.
REFLIR_LAZY
File<Late> OpenFile(const std::filesystem::path& path, std::string_view mode) {
  if (path.native().find(std::filesystem::path::value_type{0}) != std::string::npos) {
    errno = EINVAL;
    return nullptr;
  }
#ifdef _WIN32
  // Not _wfopen, which in some runtimes ignores the 'x'.
  constexpr int kWrite = 0x1 | 0x100;
  constexpr int kAppend = 0x8;
  constexpr int kTruncate = 0x200;
  constexpr int kExclusive = 0x400;
  constexpr int kBinaryAndNotInherited = 0x8000 | 0x80;
  constexpr int kReadableAndWritable = 0x180;
  const int flags =
      mode[0] == 'r' ? 0 : kWrite | (mode[0] == 'a' ? kAppend : (mode.back() == 'x' ? kExclusive : kTruncate));
  const int descriptor = _wopen(path.c_str(), flags | kBinaryAndNotInherited, kReadableAndWritable);
  std::error_code failure;
  if (descriptor < 0 && errno == EACCES) errno = std::filesystem::is_directory(path, failure) ? EISDIR : EACCES;
  return File<Late>(descriptor >= 0 ? _fdopen(descriptor, StrCat(mode[0], 'b').c_str()) : nullptr);
#else
  return File<Late>(std::fopen(path.c_str(), StrCat(mode, 'e').c_str()));
#endif
}

REFLIR_LAZY
std::string ReadRest(std::FILE* file, const std::filesystem::path& path) {
  std::string content;
  for (std::size_t size = 0; size == content.size();) {
    content.resize(2 * size + 4096);
    size += std::fread(content.data() + size, 1, content.size() - size, file);
    if (std::ferror(file) != 0) ThrowFileError(errno, "read", path);
    if (size < content.size()) {
      content.resize(size);
      break;
    }
  }
  return content;
}

/// Runs `read`, and puts the file's name before the message of any error. An IOError has the name already.
template <class Read>
auto InFile(const std::filesystem::path& path, Read read) {
  try {
    return read();
  } catch (const IOError&) {
    throw;
  } catch (Error& error) {
    const std::string name = Printable(path.string());
    if (!std::string_view(error.what()).starts_with(name + ':')) error.AddContext(name);
    throw;
  }
}

}  // namespace reflir::detail
