// The tokens of a language that has its own.
#pragma once

#include <cstdint>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/reflect/declare.hpp>
#include <span>
#include <string_view>

namespace reflir {

/// A further kind of token, which keeps its spelling. A form takes it through SyntaxOptions::token.
struct TokenKind {
  std::string_view name;
  std::string_view pattern;
};

/// How a quote, or another awkward character, is written between quotes.
enum class Escapes : std::uint8_t {
  kBackslash,  ///< As in C: `\"`, `\n`, `\x1b`.
  kDoubled,    ///< A quote is written twice, as in SQL and SMT-LIB.
  kNone,
  kHex,  ///< A backslash and two hexadecimal digits for each such byte, as in LLVM IR.
};

/// Whether a word of a format may also be a name.
enum class Keywords : std::uint8_t {
  kReserved,
  kWhereTheyFit,  ///< It is a name where no form can take it as a keyword.
};

namespace detail {

namespace text {
class Scanner;
}

/// What a TypeInfo has. Only a program that declares a Lexicon compiles the scanner.
struct DeclaredLexicon {
  const Lexicon* lexicon;
  Box<text::Scanner> (*new_scanner)();
};

REFLIR_API Box<text::Scanner> NewScanner();

}  // namespace detail

/// A type may have a `static constexpr Lexicon kLexicon{.line_comment = "#"};`. It holds for a text that is read or
/// printed as that type or a subtype, so put it in a base that the language's types share. See
/// docs/guides/languages.md.
struct Lexicon {
  /// Each may be empty, for none.
  std::string_view line_comment = "//";
  std::string_view comment_start{};
  std::string_view comment_end{};
  bool nested_comments = false;

  /// POSIX extended regular expressions over bytes. The longest match is the token.
  std::string_view name = "[A-Za-z_\x80-\xFF][A-Za-z0-9_\x80-\xFF]*";
  /// The value of a number allows for a sign, for `_` between digits, and for the prefixes `0x`, `0o` and `0b`.
  std::string_view integer = "-?[0-9]+";
  std::string_view real = R"(-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?)";
  /// Of matches of one length, a keyword or punctuation wins, then these in order, and then the three above.
  std::span<const TokenKind> tokens{};

  /// 0 for none. A form takes the second kind with `.token = "character"`.
  char string_quote = '"';
  char character_quote = 0;
  Escapes escapes = Escapes::kBackslash;
  bool multiline_strings = false;

  Keywords keywords = Keywords::kReserved;
  /// Whether any term may stand in parentheses, which the printer then adds where they are needed.
  bool parentheses = true;
  /// Whether a graph that the language cannot spell is printed in reflir's own notation, with a header. Otherwise that
  /// is a ValueError which names the node.
  bool generic_forms = true;
  /// Whether a definition may hide another of its name. Without, the printer renames it, even if the two variables have
  /// different types.
  bool shadowing = true;

  /// Part of the declaration of T.
  template <class T>
  REFLIR_LOCAL static constexpr detail::DeclaredLexicon kReflirDeclared{&T::kLexicon,
                                                                        [] { return detail::NewScanner(); }};
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/lexicon.ipp>
#endif
