// Telling reflir's own three formats apart, and loading any of them within the limits for models.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <reflir/ir/limits.hpp>
#include <reflir/ir/syntax.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>
#include <reflir/text.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

inline bool LikeJson(std::string_view content) {
  // The bytes of byte-order marks and of UTF-16's high halves are skipped too.
  constexpr std::string_view kBlank(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0", 10);
  const std::size_t first = content.find_first_not_of(kBlank);
  if (first == std::string_view::npos || content[first] != '{') return false;
  const std::size_t second = content.find_first_not_of(kBlank, first + 1);
  return second == std::string_view::npos || content[second] == '"';
}

inline bool LikeBinary(std::string_view content) { return content.starts_with("\x89RFL"); }

/// The first 8 bytes of a text that are not white space or in a `//` comment. The bytes of byte-order marks and the
/// zero bytes of UTF-16 are skipped too.
inline std::string FirstWords(std::string_view content) {
  constexpr std::string_view kSkipped(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0", 10);
  std::string start;
  for (std::size_t i = 0; i < content.size() && start.size() < 8; ++i) {
    if (kSkipped.find(content[i]) == std::string_view::npos) start += content[i];
    if (start != "//") continue;
    start.clear();
    i = std::min(content.find_first_of("\r\n", i), content.size());
  }
  return start;
}

/// Whether `content` is in reflir's text format. A module or a function that is written by hand may lack the header.
inline bool LikeText(std::string_view content) {
  const std::string start = FirstWords(content);
  return start == "#reflir(" || start.starts_with("module{") || start.starts_with("fn(");
}

/// The type of node to parse a text as. A text with a header may hold any node. One that starts as neither that nor a
/// function is parsed as a module, even if it is a broken one.
inline const TypeInfo& RootTypeOf(std::string_view content) {
  const std::string start = FirstWords(content);
  if (start.starts_with('#')) return TypeInfoOf<Object>();
  return start.starts_with("fn") ? TypeInfoOf<ExprNode>() : TypeInfoOf<ModuleNode>();
}

/// Calls `load` with the LoadOptions that the process's Limits stand for. If one of those is exceeded, the error is
/// extended to say how to raise it for a model.
template <class Load>
auto LoadWithinLimits(Load load) {
  const Limits limits = GetLimits();
  try {
    return load(LoadOptions{.max_nodes = limits.max_nodes,
                            .max_nesting = limits.max_nesting,
                            .max_expanded_values = limits.max_expanded_values});
  } catch (const LimitError& error) {
    std::string message = error.what();
    const std::size_t end = std::min(message.find('\n'), message.size());  // An excerpt of text may follow.
    if (!message.substr(0, end).ends_with("LoadOptions")) throw;
    throw LimitError(
        message.insert(end, ", which a model takes from SetLimits, or in Python from reflir.limits.update"));
  }
}

/// Loads a file in one of reflir's own formats, whatever the types of its nodes. Returns nothing for any other file.
inline std::optional<ObjectRef> LoadOwnFormat(const FileBytes& content, const std::filesystem::path& path) {
  const std::string_view bytes = content.bytes;
  if (LikeBinary(bytes)) {
    return LoadWithinLimits([&](const LoadOptions& own) { return LoadBinary(content, own); });
  }
  if (LikeText(bytes)) {
    const std::vector nested{&TypeInfoOf<FunctionNode>(), &TypeInfoOf<IfNode>(), &TypeInfoOf<TupleNode>(),
                             &TypeInfoOf<TupleTypeNode>(), &TypeInfoOf<FuncTypeNode>()};
    return LoadWithinLimits([&](const LoadOptions& own) {
      return ParseText(bytes, RootTypeOf(bytes), {path.string(), {}, own, nested});
    });
  }
  if (!LikeJson(bytes)) return std::nullopt;
  return LoadWithinLimits([&](const LoadOptions& own) { return LoadJSON(bytes, own); });
}

}  // namespace reflir::detail
