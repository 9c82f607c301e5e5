// Shared libraries that add types, functions, printers and operators to a running program.
#pragma once

#include <filesystem>
#include <reflir/impl/node/registry.hpp>
#include <reflir/serial/file.hpp>

namespace reflir {
namespace detail {

/// What REFLIR_PLUGIN exports under the name `reflir_plugin`. Hosts of every release read `abi_tag`, so it must stay
/// the first member.
struct PluginInfo {
  const char* abi_tag;
  /// Makes the plugin use the host's registry, and returns the address that identifies the plugin in that registry.
  const void* (*attach)(void* registry);
};

/// Runs in the plugin. Usually the plugin has found the host's registry already, and nothing changes. If it could not,
/// it has made a registry of its own, which is now merged into the host's.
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

/// Marks a shared library as a plugin that LoadPlugin accepts. Write `REFLIR_PLUGIN();` at global scope in one of its
/// source files.
#define REFLIR_PLUGIN()                                                       \
  extern "C" REFLIR_EXPORT const ::reflir::detail::PluginInfo reflir_plugin { \
    REFLIR_ABI_TAG, &::reflir::detail::AttachTo                               \
  }

#ifndef REFLIR_COMPILED
#include <reflir/impl/plugin/plugin.ipp>
#endif
