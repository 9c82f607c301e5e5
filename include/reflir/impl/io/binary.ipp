// Defines what <reflir/serial/binary.hpp> declares.
#pragma once

#include <filesystem>
#include <reflir/impl/io/binary_loader.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/serial/load_options.hpp>
#include <string>
#include <string_view>

namespace reflir {

REFLIR_ENGINE std::string SaveBinary(const ObjectRef& root) {
  return detail::BinaryWriter<Late>(root.get(), detail::SaveChecks::kFields).Take();
}

REFLIR_ENGINE ObjectRef LoadBinary(std::string_view bytes, const LoadOptions& options) {
  return detail::BinaryLoader<Late>(bytes, nullptr, options).Run();
}

REFLIR_ENGINE ObjectRef LoadBinary(const FileBytes& file, const LoadOptions& options) {
  return detail::BinaryLoader<Late>(file.bytes, file.owner, options).Run();
}

REFLIR_ENGINE void SaveBinaryFile(const ObjectRef& root, const std::filesystem::path& path) {
  WriteFile(path, detail::BinaryWriter<Late>(root.get(), detail::SaveChecks::kCreators).chunks());
}

REFLIR_ENGINE ObjectRef LoadBinaryFile(const std::filesystem::path& path, const LoadOptions& options) {
  return detail::InFile(path, [&] { return LoadBinary(options.map_file ? MapFile(path) : ReadFile(path), options); });
}

}  // namespace reflir
