// Declaring the tokens of a language that does not use reflir's own.
#pragma once

#include <cstdint>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/reflect/declare.hpp>
#include <span>
#include <string_view>

namespace reflir {

/// A further kind of token, with a name and a regular expression. A form asks for it by name in SyntaxOptions::token,
/// and stores the token's spelling in a string field.
struct TokenKind {
  std::string_view name;
  std::string_view pattern;
};

/// How a quote, or another awkward character, is written between quotes.
enum class Escapes : std::uint8_t {
  kBackslash,  ///< As in C: `\"`, `\n`, `\x1b`.
  kDoubled,    ///< A quote is written twice, as in SQL and SMT-LIB.
  kNone,       ///< There are no escapes, so a string cannot contain its quote.
  kHex,        ///< A backslash and two hexadecimal digits for each such byte, as in LLVM IR.
};

/// Whether a word of a format may also be a name.
enum class Keywords : std::uint8_t {
  kReserved,      ///< A keyword is never a name.
  kWhereTheyFit,  ///< A keyword is a name wherever no form can take it as a keyword.
};

namespace detail {

namespace text {
class Scanner;
}

/// How a TypeInfo refers to its Lexicon. The scanner is reached through a function pointer, so that only a program that
/// declares a Lexicon compiles it.
struct DeclaredLexicon {
  const Lexicon* lexicon;
  Box<text::Scanner> (*new_scanner)();
};

REFLIR_API Box<text::Scanner> NewScanner();

}  // namespace detail

/// Declares the comments, names, numbers and strings of a language. docs/guides/languages.md has the details.
///
///     static constexpr Lexicon kLexicon{.line_comment = "#", .name = "[a-z][a-z0-9_]*"};
///
/// A type's `kLexicon` applies to a text that is read or printed as that type or a subtype, so put it in a base that
/// the language's types share.
struct Lexicon {
  /// The start of a line comment, and the two ends of a block comment. Each may be empty, for none.
  std::string_view line_comment = "//";
  std::string_view comment_start{};
  std::string_view comment_end{};
  bool nested_comments = false;

  /// The patterns are POSIX extended regular expressions over bytes. The longest match is the token.
  std::string_view name = "[A-Za-z_\x80-\xFF][A-Za-z0-9_\x80-\xFF]*";
  /// The value of a number allows for a sign, for `_` between digits, and for the prefixes `0x`, `0o` and `0b`.
  std::string_view integer = "-?[0-9]+";
  std::string_view real = R"(-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?)";
  /// Further kinds of token. Among matches of one length, a keyword or punctuation wins, then these kinds in order, and
  /// then `integer`, `real` and `name`.
  std::span<const TokenKind> tokens{};

  /// The quotes of strings and of characters, or 0 for none. A form takes a character with `.token = "character"`.
  char string_quote = '"';
  char character_quote = 0;
  Escapes escapes = Escapes::kBackslash;
  bool multiline_strings = false;

  Keywords keywords = Keywords::kReserved;
  /// Whether any term may be put in parentheses. The printer then adds them where they are needed.
  bool parentheses = true;
  /// Whether a graph that the language cannot spell is printed in reflir's own notation, with a header. Otherwise
  /// printing it throws a ValueError that names the node.
  bool generic_forms = true;
  /// Whether a definition may hide another of the same name. If not, the printer renames the inner variable, even if
  /// the two have different types.
  bool shadowing = true;

  /// What the declaration of T stores in its TypeInfo.
  template <class T>
  REFLIR_LOCAL static constexpr detail::DeclaredLexicon kReflirDeclared{&T::kLexicon,
                                                                        [] { return detail::NewScanner(); }};
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/lexicon.ipp>
#endif
