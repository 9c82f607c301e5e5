// Finding the files that hold a model's external data.
#pragma once

#include <filesystem>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/ir/warnings.hpp>
#include <reflir/serial/file.hpp>
#include <string_view>
#include <system_error>

namespace reflir::detail::onnx_import {

/// Resolves the `location` of external data, which must be in the model's folder. If the model is a symbolic link, the
/// data may be beside the link's target or, as in a download cache, beside the link. The data may itself be a link into
/// either folder.
inline std::filesystem::path FindExternalData(const std::filesystem::path& model, std::string_view location) {
  namespace fs = std::filesystem;
  if (model.empty())
    throw ValueError("its data is in ", Quoted(location), ", so load the model from a file, not from bytes");
  const auto leaves = [](const fs::path& path) {
    return path.empty() || path.has_root_path() || *path.begin() == "..";
  };
  const auto outside = [&] {
    return ValueError("the external data ", Quoted(location), " is outside the model's folder");
  };
  if (location.find('\0') != std::string_view::npos || leaves(fs::path(location).lexically_normal())) throw outside();
  const fs::path folder = model.has_parent_path() ? model.parent_path() : ".";
  std::error_code failure;
  const fs::path real_folder = fs::canonical(model, failure).parent_path();
  const bool beside_target = !real_folder.empty() && fs::exists(real_folder / location, failure);
  fs::path target = fs::canonical((beside_target ? real_folder : folder) / location, failure);
  if (failure) ThrowFileError(failure.value(), "open the external data", folder / location);
  if (leaves(target.lexically_relative(fs::canonical(folder, failure))) &&
      leaves(target.lexically_relative(real_folder))) {
    throw outside();
  }
  if (!fs::is_regular_file(target, failure)) throw ValueError("the external data ", Quoted(location), " is not a file");
  if (fs::exists(folder / location, failure) && !fs::equivalent(folder / location, target, failure)) {
    Warn("there is a ", Quoted(location), " beside the link to the model too, but ", Quoted(target.string()),
         " is read");
  }
  return target;
}

}  // namespace reflir::detail::onnx_import
