// Defines what <reflir/serial/json.hpp> declares.
#pragma once

#include <filesystem>
#include <reflir/impl/io/json_loader.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/serial/json.hpp>
#include <reflir/serial/load_options.hpp>
#include <string>
#include <string_view>

namespace reflir {

REFLIR_ENGINE std::string SaveJSON(const ObjectRef& root) {
  return detail::JsonWriter<Late>().Run(root.get(), detail::SaveChecks::kFields);
}

REFLIR_ENGINE ObjectRef LoadJSON(std::string_view text, const LoadOptions& options) {
  if (text.starts_with("\x89RFL")) throw ValueError("this is a binary reflir file; read it with LoadBinary");
  return detail::JsonLoader<Late>(text, options).Run();
}

REFLIR_ENGINE void SaveJSONFile(const ObjectRef& root, const std::filesystem::path& path) {
  WriteFile(path, detail::JsonWriter<Late>().Run(root.get(), detail::SaveChecks::kCreators));
}

REFLIR_ENGINE ObjectRef LoadJSONFile(const std::filesystem::path& path, const LoadOptions& options) {
  return detail::InFile(path, [&] { return LoadJSON(ReadFile(path).bytes, options); });
}

}  // namespace reflir
