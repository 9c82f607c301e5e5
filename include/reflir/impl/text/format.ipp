// Defines what <reflir/text/format.hpp> declares.
#pragma once

#include <reflir/impl/text/formatter.hpp>
#include <reflir/text/format.hpp>
#include <string>
#include <string_view>

namespace reflir {

REFLIR_ENGINE std::string FormatText(std::string_view text, const TypeInfo& type, const FormatOptions& options) {
  using Tree = detail::text::SyntaxTree<Late>;
  const detail::TextSource source(text);
  try {
    const std::string laid_out = detail::text::Grammar::Guarded([&] {
      const Tree tree(source.text(), type, options.parse, Tree::kLayout);
      const bool may_have_header =
          detail::text::Dialect::Of(type).declared == nullptr || source.text().starts_with("#reflir(");
      return detail::text::WithSafeStart(detail::text::Formatter<Late>(source.text(), tree, options.width).Run(),
                                         may_have_header);
    });
    return text.starts_with("\xEF\xBB\xBF") ? "\xEF\xBB\xBF" + laid_out : laid_out;
  } catch (const ParseError&) {
    static_cast<void>(ParseText(text, type, options.parse));  // The plain parser's error also shows the line.
    throw;
  }
}

}  // namespace reflir
