// Defines what <reflir/abi/plugin.hpp> declares.
//
// Loading a plugin has five steps. CheckLibraryFile inspects the file before any of its code runs, unless the path is a
// bare name for the system to search for. LoadSymbol loads it, which runs its static initialisers and so queues its
// registrations. CheckAbiTag refuses a plugin from an incompatible build. The plugin's `attach` makes it use the host's
// registry. Registry::Load then commits the registrations, all or nothing; see impl/node/registry.hpp.
#pragma once

#include <filesystem>
#include <reflir/abi/plugin.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/impl/node/registry.hpp>
#include <reflir/impl/plugin/library_file.hpp>
#include <reflir/impl/plugin/loader.hpp>
#include <string>
#include <system_error>

namespace reflir {
namespace detail {

REFLIR_LAZY void OpenPlugin(const std::filesystem::path& path) {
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
  // If the plugin was refused before, its initialisers do not run again, so the earlier refusal is reported again.
  const std::string refusal = refusals.empty() ? registry.RefusalOf(attached) : refusals;
  if (!refusal.empty()) throw ValueError(refusal);
}

}  // namespace detail

REFLIR_ENGINE void LoadPlugin(const std::filesystem::path& path) {
  detail::InFile(path, [&] { detail::OpenPlugin(path); });
}

}  // namespace reflir
