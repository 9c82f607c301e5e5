// Defines what <reflir/abi/plugin.hpp> declares.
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
  // A plugin that was refused before runs nothing this time, and is refused again.
  const std::string refusal = refusals.empty() ? registry.RefusalOf(attached) : refusals;
  if (!refusal.empty()) throw ValueError(refusal);
}

}  // namespace detail

REFLIR_ENGINE void LoadPlugin(const std::filesystem::path& path) {
  detail::InFile(path, [&] { detail::OpenPlugin(path); });
}

}  // namespace reflir
