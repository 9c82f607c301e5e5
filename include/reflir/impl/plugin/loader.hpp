// The system's dynamic loader.
#pragma once

#include <cerrno>
#include <filesystem>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/windows.hpp>
#include <system_error>

#ifndef _WIN32
#include <dlfcn.h>
#endif

namespace reflir::detail {

/// Loads a library, and returns the address of its symbol `name`. If it has no such symbol, the library is closed again
/// and the result is null. With `search`, the path is a bare name that the system's loader looks for.
inline const void* LoadSymbol(const std::filesystem::path& path, bool search, const char* name) {
  std::filesystem::path full = search ? path : std::filesystem::absolute(path);
  const auto fail = [&](std::string_view reason) {
    throw IOError(search ? ENOENT : 0, "cannot load the plugin ", Quoted(path.string()), ": ", reason);
  };
#ifdef _WIN32
  constexpr windows::Word kWithItsOwnFolder = 8;      // Where the libraries that it needs are looked for.
  if (!search && !full.has_extension()) full += ".";  // Or the loader would add ".dll".
  HINSTANCE__* library =
      windows::LoadLibraryExW(full.make_preferred().c_str(), nullptr, search ? 0 : kWithItsOwnFolder);
  if (library == nullptr) fail(std::system_category().message(static_cast<int>(windows::GetLastError())));
  const void* symbol = reinterpret_cast<const void*>(windows::GetProcAddress(library, name));
  if (symbol == nullptr) windows::FreeLibrary(library);
#else
  void* library = dlopen(full.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(dlerror());
  const void* symbol = dlsym(library, name);
  if (symbol == nullptr) dlclose(library);
#endif
  return symbol;
}

}  // namespace reflir::detail
