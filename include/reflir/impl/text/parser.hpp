// Parsing a whole text: choosing its dialect and grammar, and running the stages that form_reader.hpp describes.
#pragma once

#include <memory>
#include <reflir/impl/text/form_reader.hpp>
#include <string_view>

namespace reflir::detail::text {

/// Returns the dialect in which to read `text`. A text with a header has reflir's own tokens, whatever its language
/// declares.
inline Dialect DialectOf(std::string_view text, const TypeInfo& type) {
  const Dialect own = Dialect::Of(type);
  if (own.declared != nullptr && !text.starts_with("#reflir(")) return own;
  const std::shared_ptr<Grammar> grammar = Grammar::Current();
  try {
    Lexer lexer(text, {}, grammar->no_language().vocabulary);
    return {.is_version_1 = lexer.Accept("#reflir") && lexer.Accept("(") && lexer.token().text == "1"};
  } catch (const ParseError&) {
    return {};  // The parser will report the same error, with the file's name.
  }
}

/// Returns a grammar in which the slot and the language of `type` have been built and checked.
inline std::shared_ptr<Grammar> GrammarFor(const TypeInfo& type, Dialect dialect) {
  return Grammar::Prepared(dialect, [&](Grammar& fresh) {
    if (type.depth == 0 || type.builtin != Builtin::kNone) return;
    fresh.SlotFor(type);
    fresh.LanguageFor(type, fresh.no_language());
  });
}

/// Makes the graph for the root's term, and checks its type.
inline ObjectRef RootOf(ParseJob& job, Builder& builder, const Term& root, const TypeInfo& type) {
  const Any value = builder.Run(root);
  if (value.defined() && (value.object() == nullptr || !value.object()->GetTypeInfo().IsSubtypeOf(type))) {
    job.lexer.Fail(root.at, "expected a ", type.key, " but found a ", value.type_name());
  }
  return Share(value.object());
}

inline ObjectRef Parse(std::string_view bytes, const TypeInfo& type, const ParseOptions& options) {
  const TextSource source(bytes);
  const std::shared_ptr<Grammar> grammar = GrammarFor(type, DialectOf(source.text(), type));
  ParseJob job(*grammar, source.text(), options);
  Builder builder(job, bytes.size());
  const Term root = FormReader(job, builder, false).Run(type);  // Its stacks are freed here, for the Builder to reuse.
  return RootOf(job, builder, root, type);
}

}  // namespace reflir::detail::text
