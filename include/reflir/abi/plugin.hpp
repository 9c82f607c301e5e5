// Shared libraries that add types, functions, printers and operators to a running program.
#pragma once

#include <filesystem>
#include <reflir/impl/node/registry.hpp>
#include <reflir/impl/plugin/library_file.hpp>
#include <reflir/impl/plugin/loader.hpp>
#include <string>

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
  if (&Registry::Get() != registry) Registry::Get().GiveWayTo(*static_cast<Registry*>(registry));
  return &reflir_module_slot;
}

inline void OpenPlugin(const std::filesystem::path& path) {
  std::error_code failure;
  const bool search = path.has_filename() && !path.has_parent_path() && !std::filesystem::exists(path, failure) &&
                      path.native().find(std::filesystem::path::value_type{0}) == std::string::npos;
  if (!search) CheckLibraryFile(path);
  Registry& registry = Registry::Get();
  const void* attached = nullptr;
  const std::string refusals = registry.Load([&] {
    const auto* plugin = static_cast<const PluginInfo*>(LoadSymbol(path, search, "reflir_plugin"));
    if (plugin == nullptr) {
      throw ValueError("it is not a reflir plugin; a plugin has REFLIR_PLUGIN(); in one of its source files");
    }
    CheckAbiTag(plugin->abi_tag);
    attached = plugin->attach(&registry);
  });
  // A plugin that was refused before runs nothing this time, and is refused again.
  const std::string refusal = refusals.empty() ? registry.RefusalOf(attached) : refusals;
  if (!refusal.empty()) throw ValueError(refusal);
}

}  // namespace detail

/// Loads a shared library and commits its registrations, all or nothing. It is never unloaded, and loading it
/// again does nothing. A bare name that is not in the current folder is searched for as `dlopen` or `LoadLibrary` does.
///
/// Throws an IOError if it cannot be loaded, and a ValueError if it is no plugin, was built for another layout or
/// standard library, or claims a name that is taken. The program then goes on as before.
inline void LoadPlugin(const std::filesystem::path& path) {
  detail::InFile(path, [&] { detail::OpenPlugin(path); });
}

}  // namespace reflir

/// Write `REFLIR_PLUGIN();` at global scope in one source file of a shared library.
#define REFLIR_PLUGIN()                                                       \
  extern "C" REFLIR_EXPORT const ::reflir::detail::PluginInfo reflir_plugin { \
    REFLIR_ABI_TAG, &::reflir::detail::AttachTo                               \
  }
