// The ids of all literals, and the keywords and punctuation of one language. lexer.hpp describes the lexer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/text/scanner.hpp>
#include <reflir/text/lexicon.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// The lexical rules for a whole text: those of a Lexicon, or reflir's own. Each dialect has its own Grammar.
struct Dialect {
  const DeclaredLexicon* declared = nullptr;  ///< Null for reflir's own tokens.
  /// In version 1 of the text format, a sign belongs to its number at any precedence, and the parser follows only one
  /// path through each form.
  bool is_version_1 = false;

  /// Returns the dialect of the nearest Lexicon that `root` or one of its ancestors declares, or else reflir's own.
  static Dialect Of(const TypeInfo& root) {
    const TypeInfo* type = &root;
    while (type->lexicon == nullptr && type->parent != nullptr) type = type->parent;
    return {type->lexicon};
  }

  [[nodiscard]] const Lexicon* lexicon() const { return declared != nullptr ? declared->lexicon : nullptr; }
  friend bool operator==(const Dialect& a, const Dialect& b) {
    return a.lexicon() == b.lexicon() && a.is_version_1 == b.is_version_1;
  }
};

/// Gives a TokenId to each distinct literal of the formats, and to each kind of token that a Lexicon adds. All
/// languages of a dialect share these ids, so one automaton serves them all.
class Literals {
 public:
  explicit Literals(Dialect dialect) : dialect_(dialect), plain_(std::size_t{kOpenParen}, kOther) {
    for (const std::string_view text : kCommonLiterals) Intern(text);
    if (dialect.declared == nullptr) return;
    const Lexicon& lexicon = *dialect.lexicon();
    if (lexicon.comment_start.empty() != lexicon.comment_end.empty()) {
      throw TypeError("a Lexicon needs both comment_start and comment_end, or neither");
    }
    // The leading space keeps the name of a kind apart from every literal.
    for (const TokenKind& kind : lexicon.tokens) kinds_.push_back(Intern(StrCat(' ', kind.name)).id);
    patterns_ = dialect.declared->new_scanner();
    AddPatterns(*patterns_);
    for (std::size_t i = 0; i < kCommonLiterals.size(); ++i) plain_[kOpenParen + i] = FindPlain(kCommonLiterals[i]);
  }

  [[nodiscard]] Dialect dialect() const { return dialect_; }
  /// Every TokenId so far is below this.
  [[nodiscard]] std::size_t size() const { return plain_.size(); }

  /// Returns the literal for `text`, with a new id if needed. Its text lives as long as this table.
  Literal Intern(std::string_view text) {
    auto& entry = ids_.EntryOf(std::string(text));
    if (entry.value == kEnd) {
      plain_.push_back(FindPlain(text));
      entry.value = static_cast<TokenId>(plain_.size() - 1);
    }
    return {entry.key, entry.value};
  }

  /// Returns the class of token that a literal may also be read as, or kOther. The literal `0` is also an integer, and
  /// with Keywords::kWhereTheyFit the literal `if` is also a name.
  [[nodiscard]] TokenId PlainOf(TokenId id) const { return plain_[id]; }

  /// Returns the id of the kind of token that SyntaxOptions::token names, or kOther if there is no such kind.
  [[nodiscard]] TokenId KindOf(std::string_view name) const {
    const Lexicon* lexicon = dialect_.lexicon();
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      if (lexicon->tokens[i].name == name) return kinds_[i];
    }
    return name == "character" && lexicon != nullptr && lexicon->character_quote != 0 ? kCharacter : kOther;
  }

  /// Adds the patterns of the Lexicon to `scanner` in order of priority, and finishes the scanner.
  void AddPatterns(Scanner& scanner) const {
    const Lexicon& lexicon = *dialect_.lexicon();
    const auto add = [&](std::string_view what, std::string_view pattern, TokenId id) {
      if (!pattern.empty()) scanner.AddPattern(what, pattern, id);
    };
    for (std::size_t i = 0; i < kinds_.size(); ++i) add(lexicon.tokens[i].name, lexicon.tokens[i].pattern, kinds_[i]);
    add("an integer", lexicon.integer, kInteger);
    add("a real number", lexicon.real, kFloat);
    add("a name", lexicon.name, kName);
    scanner.Finish();
  }

 private:
  [[nodiscard]] TokenId FindPlain(std::string_view text) const {
    if (patterns_ == nullptr) return IsNumeral(text) ? kInteger : kOther;
    const TokenId id = patterns_->Classify(text);
    return id == kInteger || id == kFloat || dialect_.lexicon()->keywords == Keywords::kWhereTheyFit ? id : kOther;
  }

  Dialect dialect_;
  LeanMap<std::string, TokenId> ids_;
  LeanVector<TokenId> plain_;  ///< The result of PlainOf, by id.
  LeanVector<TokenId> kinds_;  ///< The id of each of Lexicon::tokens.
  Box<Scanner> patterns_;      ///< A scanner with the Lexicon's patterns and no literals. Null without a Lexicon.
};

/// The keywords and punctuation of one language. With a Lexicon it also has the scanner for all other tokens.
class Vocabulary {
 public:
  /// Call Add for each literal, and then Finish.
  explicit Vocabulary(Dialect dialect) : lexicon_(dialect.lexicon()) {
    if (lexicon_ != nullptr) scanner_ = dialect.declared->new_scanner();
    const std::uint32_t common = lexicon_ == nullptr ? kCommonLiterals.size() : (lexicon_->parentheses ? 2 : 0);
    for (std::uint32_t i = 0; i < common; ++i) Add({kCommonLiterals[i], static_cast<TokenId>(kOpenParen + i)});
  }

  void Add(Literal literal) {
    if (Find(literal.text) != kName) return;
    LeanVector<Entry>& bucket = buckets_[static_cast<unsigned char>(literal.text[0])];
    const auto is_no_shorter = [&](const Literal& other) { return other.text.size() >= literal.text.size(); };
    bucket.insert(bucket.begin() + CountBefore(bucket, is_no_shorter), {literal, DigestOf(literal.text)});
    if (lexicon_ != nullptr) return AddToScanner(literal);
    has_numerals_ = has_numerals_ || IsDigit(literal.text[0]);
    const bool starts_others = IsWordChar(literal.text[0]) || std::string_view("-#?/").find(literal.text[0]) < 4;
    starts_[static_cast<unsigned char>(literal.text[0])] =
        bucket[0].text.size() == 1 && !starts_others ? literal.id : kEnd;
    for (std::size_t i = 1; i < literal.text.size() && IsOperatorChar(literal.text[0]); ++i) {
      pairs_.push_back({literal.text[i - 1], literal.text[i]});
    }
  }

  void Finish(const Literals& literals) {
    for (char c = '0'; lexicon_ == nullptr && c <= 'z'; ++c) {
      if (IsAsciiWordChar(c))
        starts_[static_cast<unsigned char>(c)] = !IsDigit(c) ? kName : (has_numerals_ ? kEnd : kInteger);
    }
    if (lexicon_ == nullptr) return;
    // The lexer skips comments before it uses the scanner. The scanner has their starts for the printer, which must not
    // write one by accident.
    for (const std::string_view start : {lexicon_->line_comment, lexicon_->comment_start}) {
      if (!start.empty()) scanner_->AddText(start, kOther);
    }
    literals.AddPatterns(*scanner_);
    for (char c = '!'; c <= '~'; ++c) {
      const bool may_be_other =
          c == '?' || IsQuote(c) || lexicon_->line_comment.starts_with(c) || lexicon_->comment_start.starts_with(c);
      is_ordinary_[static_cast<unsigned char>(c)] = !may_be_other;
      const TokenId alone = scanner_->Classify({&c, 1});
      if (alone != kOther && scanner_->IsAlwaysAlone(c)) starts_[static_cast<unsigned char>(c)] = alone;
    }
  }

  /// Returns null for reflir's own tokens.
  [[nodiscard]] const Lexicon* lexicon() const { return lexicon_; }
  /// Whether some literal is a number, as the `0` of a format is. It is false with a Lexicon.
  [[nodiscard]] bool has_numerals() const { return has_numerals_; }

  /// Returns the token that `c` is by itself, whatever follows it, or kEnd if there is no such token. Without a
  /// Lexicon, a letter gives kName, and a digit gives kInteger unless some literal is a number.
  [[nodiscard]] REFLIR_INLINE TokenId Start(char c) const { return starts_[static_cast<unsigned char>(c)]; }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const LeanVector<Entry>& bucket : buckets_) {
      for (const Literal& literal : bucket) visit(literal);
    }
  }

  /// Returns the id of the literal that is spelt `word`, or `otherwise` if there is none.
  [[nodiscard]] REFLIR_INLINE TokenId Find(std::string_view word, TokenId otherwise = kName) const {
    const std::uint64_t digest = DigestOf(word);
    for (const Entry& entry : buckets_[static_cast<unsigned char>(word[0])]) {
      if (entry.digest == digest && entry.text.size() == word.size() &&
          (word.size() <= 8 || SameText(entry.text, word)))
        return entry.id;
    }
    return otherwise;
  }

  /// Returns the longest punctuation that `text` starts with, or else its first character as kOther.
  [[nodiscard]] REFLIR_INLINE Literal Punctuation(std::string_view text) const {
    for (const Literal& literal : buckets_[static_cast<unsigned char>(text[0])]) {
      if (literal.text.size() == 1 || (text[0] != '#' && text.starts_with(literal.text))) return literal;
    }
    return {text.substr(0, Max<std::size_t>(Utf8Length(text), 1)), kOther};
  }

  /// Whether an operator that ends in `left` and one that begins with `right` could merge into one token, or into `//`.
  [[nodiscard]] bool Joins(char left, char right) const { return Contains(pairs_, LeanArray<char, 2>{left, right}); }

  // The remaining functions are only for a vocabulary that has a Lexicon.

  [[nodiscard]] bool IsQuote(char c) const {
    return c != 0 && (c == lexicon_->string_quote || c == lexicon_->character_quote);
  }
  /// Whether `text` starts with `start`. An empty `start`, which a Lexicon uses for "none", never matches.
  [[nodiscard]] static bool Starts(std::string_view text, std::string_view start) {
    return !start.empty() && text[0] == start[0] && text.starts_with(start);
  }

  /// Whether `c` is visible ASCII that cannot begin a string, a comment or a hole. The scanner alone then finds the
  /// token.
  [[nodiscard]] REFLIR_INLINE bool IsOrdinary(char c) const { return is_ordinary_[static_cast<unsigned char>(c)]; }
  [[nodiscard]] Scanner& scanner() const { return *scanner_; }

  /// Turns kInteger or kFloat into its negative kind if the token's first character is `-`.
  REFLIR_INLINE static TokenId WithSign(TokenId id, char first) {
    return first == '-' && (id == kInteger || id == kFloat) ? static_cast<TokenId>(id + 1) : id;
  }

  /// Returns the single token that `text` would be read as if it were written without quotes, or kOther.
  [[nodiscard]] REFLIR_INLINE TokenId Classify(std::string_view text) const {
    if (text.empty() || (!IsOrdinary(text[0]) && IsTaken(text))) return kOther;
    return WithSign(scanner_->Classify(text), text[0]);
  }

  /// Whether a space is needed between `token` and a token that begins with `next`.
  [[nodiscard]] REFLIR_INLINE bool Joins(std::string_view token, char next) const {
    return !IsOrdinary(token[0]) && IsQuote(token[0]) ? next == token[0] : scanner_->MayGoOn(token, next);
  }

 private:
  struct Entry : Literal {
    std::uint64_t digest;
  };

  /// Up to 8 bytes, the digest and the length determine the text.
  REFLIR_INLINE static std::uint64_t DigestOf(std::string_view text) {
    return ShortWord(text.data(), Min<std::size_t>(text.size(), 8));
  }

  /// Whether the lexer would read the start of `text` as a string, a comment or white space.
  [[nodiscard]] bool IsTaken(std::string_view text) const {
    return IsQuote(text[0]) || static_cast<unsigned char>(text[0]) <= ' ' || text.starts_with("\xC2\xA0") ||
           Starts(text, lexicon_->line_comment) || Starts(text, lexicon_->comment_start);
  }

  void AddToScanner(Literal literal) {
    if (IsTaken(literal.text)) {
      throw TypeError("a format has the literal ", Quoted(literal.text), ", which begins a comment or a string");
    }
    scanner_->AddText(literal.text, literal.id);
  }

  const Lexicon* lexicon_;
  Box<Scanner> scanner_;
  LeanArray<LeanVector<Entry>, 256> buckets_;  ///< The literals by their first byte, the longest first.
  LeanArray<TokenId, 256> starts_{};
  LeanArray<bool, 256> is_ordinary_{};
  LeanVector<LeanArray<char, 2>> pairs_{{'/', '/'}};  ///< The adjacent characters within operators, for Joins.
  bool has_numerals_ = false;
};

}  // namespace reflir::detail::text
