// The lexer, which splits text into tokens, and the errors that point to a position in the text.
//
// The lexer holds one token of lookahead, and Advance replaces it by the next. To look further, the parser copies the
// lexer. The current Vocabulary says which words are keywords and how punctuation is split. The parser changes the
// vocabulary when it enters a node of another language, and the current token is then scanned again.
//
// There are two scanners. reflir's own tokens have a hand-written one, in Scan. The tokens of a Lexicon come from the
// DFA in scanner.hpp, except for strings, comments and holes. Both take the longest match. With reflir's own tokens and
// a vocabulary that has `in` and `..`:
//
//     Text   i      in       -1                ..       $n
//     Token  kName  literal  kNegativeInteger  literal  kLabel
//
// A token is a view of the text, and is decoded only on demand (token_values.hpp). The parser may consume just a
// prefix of a token with Skip, as it does with the sign in `a -1`.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lines.hpp>
#include <reflir/impl/text/tokens.hpp>
#include <reflir/impl/text/vocabulary.hpp>
#include <reflir/source/format.hpp>
#include <reflir/text/options.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

template <class Late>
class TokenLog;

/// Holds the next token of a text. The top of this file explains it.
class Lexer {
 public:
  /// Replaces Advance, in order to see each token and comment. A copy of the lexer only looks ahead, and so has no
  /// observer.
  class Observer {
   public:
    virtual void Advance(Lexer& lexer) = 0;
    virtual void Comment(std::string_view text) = 0;

   protected:
    Observer() = default;
    Observer(const Observer&) = default;
    Observer& operator=(const Observer&) = default;
    ~Observer() = default;
  };

  Lexer(std::string_view text, String source, const Vocabulary& vocabulary, std::uint32_t first_line = 1,
        Observer* observer = nullptr)
      : observer_(observer),
        text_(text),
        source_(std::move(source)),
        vocabulary_(&vocabulary),
        next_(text.data()),
        end_(next_ + text.size()),
        quick_end_(observer == nullptr && vocabulary.lexicon() == nullptr ? end_ : next_),
        first_line_(first_line) {
    while (quick_end_ != next_ && IsAsciiWordChar(*--quick_end_)) {
    }
    MoveTo(next_, {first_line, 1});
    Advance();
  }

  [[nodiscard]] const Token& token() const { return token_; }
  [[nodiscard]] const Vocabulary& vocabulary() const { return *vocabulary_; }

  /// Sets the version of the text format. In version 1, `-nan` is two tokens.
  void UseVersion(int version) { nan_has_sign_ = version > 1; }

  /// Switches to another vocabulary, and scans the current token again.
  void SetVocabulary(const Vocabulary& vocabulary) {
    if (Exchange(vocabulary_, &vocabulary) == &vocabulary) return;
    dead_ends_ = nullptr;
    Skip(0);
  }

  /// Returns the position just after the previous token.
  [[nodiscard]] Position last_end() const { return last_end_; }

  /// Moves to the next token. A short token of reflir's own, after at most one space, takes no call.
  REFLIR_INLINE void Advance() {
    const char* start = next_;
    if (start >= quick_end_) return AdvanceOtherwise();
    last_end_ = PositionAt(start);
    if (*start == ' ') ++start;
    const Literal token = ShortOwnToken(start);
    token.id != kEnd ? SetToken(token) : ReadOwnToken();
  }

  /// Returns the token that starts at `start`, if that is short, is visible ASCII, and ends at the byte after it
  /// whatever follows. Otherwise the id is kEnd.
  [[nodiscard]] REFLIR_INLINE Literal ShortTokenAt(const char* start) const {
    if (start < quick_end_) return ShortOwnToken(start);
    return vocabulary_->lexicon() != nullptr && start != End() ? ShortLexiconToken(start)
                                                               : Literal{{start, start}, kEnd};
  }

  /// The origin of a line is the bits of the Position that address 0 would have in it. So one addition gives the
  /// position of any byte that has only ASCII between it and `place`.
  REFLIR_INLINE static std::uint64_t OriginOf(const char* place, Position at) {
    return std::bit_cast<std::uint64_t>(at) - ColumnsTo(place);
  }
  REFLIR_INLINE static Position PositionAt(std::uint64_t origin, const char* place) {
    return std::bit_cast<Position>(origin + ColumnsTo(place));
  }

  /// These move the lexer over text that the caller has read itself. `token` is a result of ShortTokenAt.
  void SetLastEnd(Position end) { last_end_ = end; }
  REFLIR_INLINE void JumpTo(Literal token, Position at) {
    MoveTo(token.text.data(), at);
    SetToken(token);
  }
  /// The number of bytes from the current token to the end.
  [[nodiscard]] std::size_t size_left() const { return End() - token_.text.data(); }

  /// Scans the next token without calling the observer.
  REFLIR_NOINLINE void ReadToken() { vocabulary_->lexicon() != nullptr ? ReadLexiconToken() : ReadOwnToken(); }

  /// Consumes `length` bytes from the start of the current token, wherever that ends, and scans the token after them.
  /// Skip(0) scans the current token again.
  void Skip(std::size_t length) {
    MoveTo(token_.text.data(), token_.at);
    PassLines(length);
    const Position before = last_end_;
    Advance();
    if (length == 0) last_end_ = before;
  }

  /// Limits the lexer to one side of a rule, and makes `?name` a token. The side starts `skipped` bytes into the
  /// earlier token `from`, and stops at `end`.
  void Restrict(const Token& from, std::size_t skipped, const char* end) {
    token_ = from;
    end_ = Max(end, from.text.data() + skipped);
    quick_end_ = text_.data();
    has_holes_ = true;
    Skip(skipped);
  }

  /// Skips `literal` if the text goes on with it. Punctuation need not be a whole token, nor be in the vocabulary, but
  /// a word does not match the start of a longer word.
  bool Accept(std::string_view literal) {
    const std::string_view rest(token_.text.data(), End() - token_.text.data());
    if (literal.empty() || !rest.starts_with(literal)) return false;
    const bool is_cut = vocabulary_->lexicon() != nullptr ? token_.text.size() > literal.size()
                                                          : WordLength(rest.substr(literal.size())) != 0;
    if (IsWordChar(literal.back()) && is_cut) return false;
    Skip(literal.size());
    return true;
  }

  void Expect(std::string_view literal) {
    if (!Accept(literal)) Expected(Quoted(literal));
  }

  /// Whether the current token is followed by `=`, and not by `==`.
  [[nodiscard]] bool BeforeEquals() const {
    Lexer ahead = *this;
    ahead.Advance();
    ahead.next_ = ahead.token_.text.data();
    return ahead.Ahead(0) == '=' && ahead.Ahead(1) != '=';
  }

  [[nodiscard]] REFLIR_INLINE Span SpanAt(Position at, Position end = {}) const {
    return MakeSpan(source_, static_cast<std::int32_t>(at.line), static_cast<std::int32_t>(at.column),
                    static_cast<std::int32_t>(end.line), static_cast<std::int32_t>(end.column));
  }

  /// Returns `message` with the file, line and column, and the line of text with a caret. With an observer, it returns
  /// the bare message.
  [[nodiscard]] REFLIR_COLD std::string Located(Position at, std::string_view message) const {
    if (observer_.get != nullptr)
      return std::string(message);  // Finding the line for each of many errors would be quadratic.
    const std::string_view line = LineOf(text_, static_cast<std::int32_t>(at.line - first_line_ + 1));
    return StrCat(source_.empty() ? "<text>" : Printable(source_), ':', at.line, ':', at.column, ": error: ", message,
                  Excerpt(line, at.column));
  }

  /// Returns what error messages call the token kEnd.
  [[nodiscard]] const char* Ending() const {
    return has_holes_ ? "the end of this side of the rule" : "the end of the text";
  }

  template <class... Pieces>
  [[noreturn]] REFLIR_THIN void Fail(Position at, const Pieces&... pieces) const {
    FailWith(at, {TextPiece(pieces)...});
  }
  [[noreturn]] REFLIR_COLD void FailWith(Position at, std::initializer_list<TextPiece> pieces) const {
    const std::string problem = JoinPieces(pieces);
    throw ParseError(Located(at, problem), SpanAt(at), problem);
  }

  [[noreturn]] REFLIR_COLD void Expected(std::string_view what, std::string_view hint = {}) const {
    Fail(token_.at, "expected ", what, " but found ", token_.id == kEnd ? Ending() : Quoted(token_.text),
         hint.empty() ? UnknownCall() : StrCat(hint));
  }

  /// Returns a hint for an error at a `(` directly after a name, or an empty string. If no form begins with `max`, then
  /// `max(a, b)` reads as a name and a stray parenthesis. The hint is for the author of a language, so a language
  /// with a Lexicon, whose errors its own users read, does not get it. Nor does a name with a sigil, as in `%f(`.
  [[nodiscard]] REFLIR_COLD std::string UnknownCall() const {
    const char* start = token_.text.data();
    while (start != text_.data() && IsAsciiWordChar(start[-1])) --start;
    const std::string_view word(start, token_.text.data());
    const bool has_sigil = start != text_.data() && std::string_view("@%$#.").find(start[-1]) != std::string_view::npos;
    if (vocabulary_->lexicon() != nullptr || has_sigil) return {};
    if (token_.text != "(" || !IsWord(word) || vocabulary_->Find(word) != kName) return {};
    return StrCat(" after the name ", Quoted(word), "; if it should begin a form, check that its type is registered");
  }

  /// Runs `action`, and adds the position `at` to any reflir::Error that it throws. `at` is read only after the throw,
  /// so the action may update it.
  template <class Action>
  auto At(const Position& at, Action action) const {
    try {
      return action();
    } catch (const Error&) {
      RethrowAt(at);
    }
  }

  /// Rethrows the current exception with a position, unless it has one. A LimitError stays one, and any other Error
  /// becomes a ParseError.
  [[noreturn]] REFLIR_COLD REFLIR_NOINLINE void RethrowAt(Position at) const {
    try {
      throw;
    } catch (const ParseError&) {
      throw;
    } catch (const LocatedLimit&) {
      throw;
    } catch (const LimitError& error) {
      throw LocatedLimit(Located(at, error.what()));
    } catch (const Error& error) {
      Fail(at, error.what());
    }
  }

 private:
  template <class Late>
  friend class TokenLog;

  /// A pointer to the observer, which is null in a copy.
  struct UncopiedObserver {
    UncopiedObserver(Observer* observer) : get(observer) {}
    UncopiedObserver(const UncopiedObserver& /*other*/) {}
    UncopiedObserver& operator=(const UncopiedObserver&) = delete;
    ~UncopiedObserver() = default;

    Observer* get = nullptr;
  };

  /// A LimitError that has its position already, so that the parse functions of the enclosing forms do not add theirs.
  struct LocatedLimit : LimitError {
    using LimitError::LimitError;
  };

  static bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }
  [[nodiscard]] const char* End() const { return end_; }
  [[nodiscard]] std::string_view Rest() const { return {next_, static_cast<std::size_t>(End() - next_)}; }
  [[nodiscard]] char Ahead(std::ptrdiff_t count) const { return count < End() - next_ ? next_[count] : '\0'; }

  /// Consumes `length` bytes within a line. Columns count characters, so a UTF-8 continuation byte takes none.
  void Pass(std::size_t length) {
    for (; length != 0; --length) origin_ -= (*next_++ & 0xC0) == 0x80 ? kColumn : 0;
  }

  /// Consumes ASCII characters while `belongs` holds. The loop uses a local pointer, because the compiler must assume
  /// that a `char` may alias next_.
  template <class Belongs>
  REFLIR_INLINE void SkipWhile(Belongs belongs) {
    const char* next = next_;
    for (const char* const end = End(); next != end && belongs(*next);) ++next;
    next_ = next;
  }
  REFLIR_INLINE void SkipDigits() {
    SkipWhile([](char c) { return IsDigit(c); });
  }

  /// Does what Pass does, for text that may contain line breaks.
  void PassLines(std::size_t length) {
    for (; length != 0; --length) {
      const bool is_break = *next_ == '\n' || (*next_ == '\r' && Ahead(1) != '\n');
      Pass(1);
      if (is_break) BeginLine(next_);
    }
  }

  /// One column, in the bits of a Position.
  static constexpr std::uint64_t kColumn = std::uint64_t{1} << 32;
  REFLIR_INLINE static std::uint64_t ColumnsTo(const char* place) {
    return reinterpret_cast<std::uintptr_t>(place) * kColumn;
  }

  /// Returns the position of a byte that has only ASCII between it and next_.
  [[nodiscard]] REFLIR_INLINE Position PositionAt(const char* place) const { return PositionAt(origin_, place); }
  [[nodiscard]] REFLIR_INLINE Position Here() const { return PositionAt(next_); }

  void MoveTo(const char* place, Position at) {
    next_ = place;
    origin_ = OriginOf(place, at);
  }
  REFLIR_INLINE void BeginLine(const char* start) { origin_ = (origin_ + 1) % kColumn + kColumn - ColumnsTo(start); }

  REFLIR_NOINLINE void AdvanceOtherwise() {
    if (observer_.get != nullptr) return observer_.get->Advance(*this);
    vocabulary_->lexicon() != nullptr ? ReadLexiconToken() : ReadOwnToken();
  }

  /// Scans any of reflir's own tokens, after any white space and comments.
  REFLIR_NOINLINE void ReadOwnToken() {
    last_end_ = Here();
    next_ = AfterSpaces(next_);
    if (next_ == End() || static_cast<signed char>(*next_) <= ' ' || *next_ == '/') SkipBlanks();
    const char* const start = next_;
    token_.at = Here();
    token_.id = start != End() ? Scan() : kEnd;
    token_.text = {start, static_cast<std::size_t>(next_ - start)};
  }

  REFLIR_INLINE void SetToken(Literal token) {
    next_ = token.text.data() + token.text.size();
    token_.id = token.id;
    token_.at = PositionAt(token.text.data());
    token_.text = token.text;
  }

  [[nodiscard]] REFLIR_INLINE Literal ShortOwnToken(const char* start) const {
    TokenId id = vocabulary_->Start(*start);
    const char* end = start + 1;
    if (id == kName) {
      while (IsAsciiWordChar(*end)) ++end;
      id = IsAscii(*end) ? vocabulary_->Find({start, end}) : kEnd;
    } else if (id == kInteger) {
      while (IsDigit(*end)) ++end;
      if (*end == '.' || IsWordChar(*end)) id = kEnd;
    }
    return {{start, end}, id};
  }

  [[nodiscard]] REFLIR_INLINE Literal ShortLexiconToken(const char* start) const {
    if (!vocabulary_->IsOrdinary(*start)) return {{start, start}, kEnd};
    const TokenId single = vocabulary_->Start(*start);
    const Literal found =
        single != kEnd ? Literal{{start, 1}, single} : vocabulary_->scanner().MatchQuickly({start, End()});
    return {{start, found.text.size()}, found.id != kOther ? Vocabulary::WithSign(found.id, *start) : kEnd};
  }

  /// Skips a block comment, with any comments that are nested in it.
  void SkipComment(const Lexicon& lexicon) {
    const Position start = token_.at = Here();
    token_.text = Rest().substr(0, 0);
    PassLines(lexicon.comment_start.size());
    for (std::size_t depth = 1; depth != 0;) {
      if (next_ == End()) Fail(start, "this comment has no closing ", Quoted(lexicon.comment_end));
      const bool ends = Vocabulary::Starts(Rest(), lexicon.comment_end);
      const bool nests = !ends && lexicon.nested_comments && Vocabulary::Starts(Rest(), lexicon.comment_start);
      depth = depth + (nests ? 1 : 0) - (ends ? 1 : 0);
      PassLines(ends ? lexicon.comment_end.size() : (nests ? lexicon.comment_start.size() : 1));
    }
  }

  /// Scans the next token of a Lexicon. This is the fast path, for a short token after only spaces and line feeds.
  REFLIR_INLINE void ReadLexiconToken() {
    last_end_ = Here();
    const char* const next = next_ = AfterSpaces(next_);
    const Literal token = next != End() ? ShortLexiconToken(next) : Literal{};
    token.id != kEnd ? SetToken(token) : ReadAnyLexiconToken();
  }

  /// Returns the first character from `next` on that is no space or line feed, and counts the lines that it passes.
  REFLIR_INLINE const char* AfterSpaces(const char* next) {
    for (; next != End() && (*next == ' ' || *next == '\n'); ++next) {
      if (*next == '\n') BeginLine(next + 1);
    }
    return next;
  }

  /// Scans any token of a Lexicon, after any white space and comments.
  REFLIR_NOINLINE void ReadAnyLexiconToken() {
    SkipBlanks();
    const char* const start = next_;
    token_.at = Here();
    if (start == End()) {
      token_.id = kEnd;
    } else if (vocabulary_->IsQuote(*start)) {
      token_.id = *start == vocabulary_->lexicon()->string_quote ? kString : kCharacter;
      Quote(vocabulary_->lexicon()->escapes, vocabulary_->lexicon()->multiline_strings);
    } else if (Hole()) {
      token_.id = kHole;
    } else {
      const Literal found = vocabulary_->scanner().Match(Rest(), dead_ends_);
      token_.id = Vocabulary::WithSign(found.id, *start);
      PassLines(found.id != kOther ? found.text.size() : Max<std::size_t>(Utf8Length(Rest()), 1));
    }
    token_.text = {start, static_cast<std::size_t>(next_ - start)};
  }

  /// Skips white space and comments.
  void SkipBlanks() {
    const Lexicon* const lexicon = vocabulary_->lexicon();
    while (next_ != End()) {
      const char* const start = next_;
      const char c = *next_;
      if (c == ' ' || c == '\t' || c == '\f' || c == '\v') {
        ++next_;
        SkipWhile([](char blank) { return blank == ' '; });
      } else if (c == '\n' || c == '\r') {
        next_ += c == '\r' && Ahead(1) == '\n' ? 2 : 1;
        BeginLine(next_);
      } else if (lexicon != nullptr && Vocabulary::Starts(Rest(), lexicon->comment_start)) {
        SkipComment(*lexicon);
        if (observer_.get != nullptr) observer_.get->Comment({start, next_});
      } else if (Vocabulary::Starts(Rest(), lexicon != nullptr ? lexicon->line_comment : "//")) {
        while (next_ != End() && *next_ != '\n' && *next_ != '\r') Pass(1);
        if (observer_.get != nullptr) observer_.get->Comment({start, next_});
      } else if (c == '\xC2' && Ahead(1) == '\xA0') {
        Pass(2);
      } else {
        return;
      }
    }
  }

  /// Consumes one of reflir's own tokens, and returns its id.
  REFLIR_INLINE TokenId Scan() {
    const char c = *next_;
    if (IsDigit(c)) {
      const char* const start = next_;
      if (Number()) return kFloat;
      return vocabulary_->has_numerals() ? vocabulary_->Find({start, next_}, kInteger) : kInteger;
    }
    if (IsAsciiWordChar(c)) return Word();
    if (const TokenId single = vocabulary_->Start(c); single != kEnd) {
      ++next_;
      return single;
    }
    if (!IsAscii(c) || c == '-' || c == '`' || c == '?' || (c >= '"' && c <= '$')) return ScanOther();
    return Punctuation();
  }

  REFLIR_INLINE TokenId Word() {
    const char* const start = next_;
    SkipWhile([](char c) { return IsAsciiWordChar(c); });
    if (next_ != End() && !IsAscii(*next_)) Pass(WordLength(Rest()));
    return vocabulary_->Find({start, static_cast<std::size_t>(next_ - start)});
  }

  REFLIR_INLINE TokenId Punctuation() {
    const Literal literal = vocabulary_->Punctuation(Rest());
    next_ += literal.text.size();
    return literal.id;
  }

  /// Scans the rarer tokens: quoted text, negative numbers, labels, `#...`, holes, and words that begin beyond ASCII.
  TokenId ScanOther() {
    const char c = *next_;
    if (c == '"' || c == '`') {
      Quote();
      return c == '"' ? kString : kName;
    }
    if (c == '-' && IsDigit(Ahead(1))) {
      ++next_;
      return Number() ? kNegativeFloat : kNegativeInteger;
    }
    const bool is_word = Rest().starts_with("-inf") || (nan_has_sign_ && Rest().starts_with("-nan"));
    if (is_word && !IsWordChar(Ahead(4))) {
      next_ += 4;
      return kNegativeFloat;
    }
    if (c == '$' && Ahead(1) == '`') {
      ++next_;
      Quote();
      return kLabel;
    }
    if (c == '$' && WordLength(Rest().substr(1)) != 0) {
      Pass(1 + WordLength(Rest().substr(1)));
      return kLabel;
    }
    if (c == '#') return AfterHash();
    if (Hole()) return kHole;
    if (IsAscii(c)) return Punctuation();
    if (WordLength(Rest()) != 0) return Word();
    Pass(Max<std::size_t>(Utf8Length(Rest()), 1));
    return kOther;
  }

  /// Consumes `?name` or `?name...`, if that is next and the text is a rule.
  bool Hole() {
    if (!has_holes_ || *next_ != '?' || IsDigit(Ahead(1)) || WordLength(Rest().substr(1)) == 0) return false;
    Pass(1 + WordLength(Rest().substr(1)));
    next_ += Rest().starts_with("...") ? 3 : 0;
    return true;
  }

  /// Scans a token that begins with `#`. A keyword of the language, such as `#define`, wins over a type key.
  TokenId AfterHash() {
    if (Ahead(1) == '(' || Ahead(1) == '{') {
      next_ += 2;
      return next_[-1] == '(' ? kGroup : kRest;
    }
    if (Ahead(1) == '"') {
      ++next_;
      Quote();
      return kGeneric;
    }
    const std::size_t key = KeyLength(Rest().substr(1));
    if (key == 0) return Punctuation();
    const std::size_t word = 1 + WordLength(Rest().substr(1));
    const TokenId keyword = vocabulary_->Find(Rest().substr(0, word));
    Pass(keyword != kName ? word : 1 + key);
    return keyword != kName ? keyword : kGeneric;
  }

  /// Consumes an unsigned number, and returns whether it has a fraction or an exponent. The `0` of `0..n` has neither.
  REFLIR_INLINE bool Number() {
    const auto digits = [&](std::ptrdiff_t after) {
      if (!IsDigit(Ahead(after))) return false;
      next_ += after;
      SkipDigits();
      return true;
    };
    SkipDigits();
    const bool has_fraction = Ahead(0) == '.' && digits(1);
    return ((Ahead(0) | 0x20) == 'e' && digits(Ahead(1) == '-' || Ahead(1) == '+' ? 2 : 1)) || has_fraction;
  }

  /// Consumes a quoted token from its opening quote to its closing one.
  void Quote(Escapes escapes = Escapes::kBackslash, bool has_lines = false) {
    token_.text = Rest().substr(0, 0);
    const char quote = *next_++;
    for (bool is_escaped = false;; PassLines(1)) {
      if (next_ == End() || (!has_lines && (*next_ == '\n' || *next_ == '\r'))) {
        Fail(token_.at, "expected a closing ", quote, " but found the end of the ", has_lines ? "text" : "line");
      }
      if (Exchange(is_escaped, false)) continue;
      is_escaped = escapes == Escapes::kBackslash
                       ? *next_ == '\\'
                       : escapes == Escapes::kDoubled && *next_ == quote && Ahead(1) == quote;
      if (!is_escaped && *next_ == quote) break;
    }
    ++next_;
  }

  UncopiedObserver observer_;
  std::string_view text_;
  String source_;
  const Vocabulary* vocabulary_;
  const char* next_;  ///< The first byte that has not been consumed.
  const char* end_;
  /// The last character that continues no word. Before it, Advance need not look out for the end.
  /// With an observer, a Lexicon or a rule, it is the start of the text.
  const char* quick_end_;
  std::uint64_t origin_ = 0;  ///< That of the current line; see OriginOf.
  std::uint32_t first_line_;
  bool has_holes_ = false;  ///< Whether the text is one side of a rule.
  bool nan_has_sign_ = true;
  Token token_;
  Position last_end_;
  std::shared_ptr<DeadEnds> dead_ends_;
};

}  // namespace reflir::detail::text
