// Shared libraries that add types, functions, printers and operators to a running program.
#pragma once

#include <filesystem>
#include <reflir/impl/node/registry.hpp>
#include <reflir/serial/file.hpp>

namespace reflir {
namespace detail {

/// Hosts of every release read `abi_tag`, so it stays first.
struct PluginInfo {
  const char* abi_tag;
  /// Makes the plugin use this registry, and returns what identifies the plugin in it.
  const void* (*attach)(void* registry);
};

/// The plugin has usually found the registry already. If not, it has made one of its own.
REFLIR_LOCAL inline const void* AttachTo(void* registry) {
  if (&Registry::Get() != registry) Registry::Get().MergeInto(*static_cast<Registry*>(registry));
  return &reflir_module_slot;
}

}  // namespace detail

/// Loads a shared library and commits its registrations, all or nothing. It is never unloaded, and loading it
/// again does nothing. A bare name that is not in the current folder is searched for as `dlopen` or `LoadLibrary` does.
///
/// Throws an IOError if it cannot be loaded, and a ValueError if it is no plugin, was built for another layout or
/// standard library, or claims a name that is taken. The program then goes on as before.
REFLIR_API void LoadPlugin(const std::filesystem::path& path);

}  // namespace reflir

/// Write `REFLIR_PLUGIN();` at global scope in one source file of a shared library.
#define REFLIR_PLUGIN()                                                       \
  extern "C" REFLIR_EXPORT const ::reflir::detail::PluginInfo reflir_plugin { \
    REFLIR_ABI_TAG, &::reflir::detail::AttachTo                               \
  }

#ifndef REFLIR_COMPILED
#include <reflir/impl/plugin/plugin.ipp>
#endif
