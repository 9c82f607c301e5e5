// The parser has a cache of lines that it uses only for long texts. Blanks at the end turn it on, and change nothing
// else.
#pragma once

#include <reflir/algo/walk.hpp>
#include <reflir/serial/json.hpp>
#include <reflir/text/parse.hpp>
#include <string>
#include <string_view>

namespace test {

/// The graph with its spans and the places of its uses, or the error.
inline std::string OutcomeOfParse(const std::string& text, const reflir::TypeInfo& type) {
  try {
    const reflir::ObjectRef root = reflir::ParseText(text, type);
    std::string all = reflir::SaveJSON(root);
    reflir::PostOrderVisit(root, [&](const reflir::ObjectRef& node) {
      const reflir::Span span = reflir::SpanOf(node);
      if (span.defined() && span->uses_.defined()) all += reflir::Downcast<reflir::String>(span->uses_.value()).view();
    });
    return all;
  } catch (const reflir::Error& error) {
    return error.what();
  }
}

inline bool ReadsAlikeWhenLong(std::string_view text, const reflir::TypeInfo& type) {
  return OutcomeOfParse(reflir::StrCat(text, "\n \n"), type) ==
         OutcomeOfParse(reflir::StrCat(text, '\n', std::string(20'000, ' '), '\n'), type);
}

}  // namespace test
