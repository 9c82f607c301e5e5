// The formatter: laying out the tokens and comments of a text as its formats say.
//
// It works on the token log of a SyntaxTree and changes only the gaps between tokens, so every spelling, parenthesis
// and comment stays. There are three passes:
//
// - Mark lets each construct ask for the gap before each of its parts. Where several ask, the strongest Gap wins.
// - Settle decides the gaps that no format asked for, and adds a space between tokens that would otherwise merge.
// - Put writes the tokens and comments, indents by the open brackets, and breaks a long line at a space.
//
// For `if x{a[0]=1;}`, with the formats "if $test { $then }" and "$buffer[$index] = $value;":
//
//     Token       if    x      {      a     [     0     ]     =      1      ;     }
//     Gap before  line  space  space  line  none  none  none  space  space  none  line
//
// No format says how to space the generic form, or what a parse function reads. There a space stays a space and a line
// break stays a line break, and only the indentation changes. Formatting the result again must change nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/syntax_tree.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// Formats one text.
REFLIR_LAZY
class Formatter {
  using Tree = SyntaxTree<Late>;

 public:
  Formatter(std::string_view text, const Tree& tree, std::size_t width)
      : text_(text),
        tree_(tree),
        tokens_(tree.log.tokens),
        width_(width),
        marks_(tokens_.size() + 1),
        done_(text.data()) {
    // The first line ending outside tokens and comments sets the kind for the whole result.
    std::size_t end = text.find_first_of("\r\n");
    while (end != std::string_view::npos && IsInToken(&text[end])) end = text.find_first_of("\r\n", end + 1);
    if (end != std::string_view::npos && text[end] == '\r')
      newline_ = text.substr(end, text.substr(end, 2) == "\r\n" ? 2 : 1);
  }

  std::string Run() {
    for (const auto& construct : tree_.constructs) Mark(construct);
    for (std::size_t i = 0; i < tokens_.size(); ++i) Settle(i);
    out_.reserve(text_.size() + text_.size() / 8);
    for (std::size_t i = 0; i < tokens_.size(); ++i) Put(i);
    marks_.back().gap = Gap::kLine;
    open_.clear();
    levels_ = 0;
    PutComments(tokens_.size(), text_.data() + text_.size());
    if (!out_.empty()) out_ += newline_;
    return std::move(out_);
  }

 private:
  /// The white space before a token. A later enumerator overrides an earlier one. kAsItIs means that no format has
  /// asked. kKeptLine is a line break that the text had there, and kLine is one that a format asks for.
  enum class Gap : std::uint8_t { kAsItIs, kNone, kSpace, kKeptLine, kLine };
  /// What is known about one token.
  struct Marks {
    Gap gap = Gap::kAsItIs;
    bool opens_block = false;
    bool closes_block = false;
    bool has_comment = false;  ///< A comment comes directly before the token.
  };
  /// An open bracket. kBroken is one that a line break follows, and kBlock is the `{` of a block. Both indent their
  /// contents.
  enum class Open : std::uint8_t { kInline, kBroken, kBlock };

  /// Whether `place` lies inside a token or a comment.
  [[nodiscard]] bool IsInToken(const char* place) const {
    const auto& comments = tree_.log.comments;
    const std::size_t token = CountBefore(tokens_, [&](const Token& one) { return one.text.data() <= place; });
    const std::size_t comment = CountBefore(comments, [&](std::string_view one) { return one.data() <= place; });
    const auto has = [&](std::string_view text) { return place < text.data() + text.size(); };
    return (token != 0 && has(tokens_[token - 1].text)) || (comment != 0 && has(comments[comment - 1]));
  }

  void Want(std::uint32_t token, Gap gap) { marks_[token].gap = Max(marks_[token].gap, gap); }

  /// Whether the format has a line break between these two elements. One in an optional group counts only if either
  /// element is in that group. `before` is null for the start of the form.
  static bool HasBreak(const Form& form, const Element* before, const Element* after) {
    for (const Element* one = before != nullptr ? before + 1 : form.elements.data(); one < after; ++one) {
      const bool shows =
          one->group == 0 || one->group == after->group || (before != nullptr && one->group == before->group);
      if (one->kind == Element::kLine && shows) return true;
    }
    return false;
  }

  void Mark(const typename Tree::Construct& construct) {
    const Form& form = *construct.form;
    const Element* before = nullptr;
    for (const auto [element, first] : tree_.PartsOf(construct)) {
      const bool is_later_item = element->is_item && before != nullptr && before >= element;
      const bool is_spaced = is_later_item ? element->space_between : element->space_before;
      if (is_spaced || before != nullptr) Want(first, is_spaced ? Gap::kSpace : Gap::kNone);
      if ((element->on_lines && (is_later_item || element->starts_line)) || element->closes_block ||
          HasBreak(form, before, element))
        Want(first, Gap::kLine);
      marks_[first].opens_block |= element->opens_block;
      marks_[first].closes_block |= element->closes_block;
      before = element;
    }
    if (form.callbacks == nullptr && HasBreak(form, before, &form.elements.back())) Want(construct.end, Gap::kLine);
  }

  void Settle(std::size_t i) {
    const std::string_view token = tokens_[i].text;
    const char* const start = i != 0 ? tokens_[i - 1].text.data() + tokens_[i - 1].text.size() : text_.data();
    Marks& marks = marks_[i];
    for (; next_comment_ < tree_.log.comments.size() && tree_.log.comments[next_comment_].data() < token.data();
         ++next_comment_)
      marks.has_comment = true;
    if (i + 1 == tokens_.size()) next_comment_ = 0;
    if (i == 0) {
      marks.gap = Gap::kLine;
    } else if (marks.gap == Gap::kAsItIs) {
      marks.gap = tokens_[i].starts_line ? Gap::kKeptLine : (start != token.data() ? Gap::kSpace : Gap::kNone);
    } else if (marks.closes_block && marks_[i - 1].opens_block && !marks.has_comment) {
      marks.gap = Gap::kNone;
    } else if (marks.gap == Gap::kNone &&
               WouldJoin(tree_.vocabulary(), tokens_[i - 1].text, token, ByteBeforeLast(i - 1))) {
      marks.gap = Gap::kSpace;
    }
  }

  /// Returns the byte that will be written before the last byte of token `i`, or 0 for white space. WouldJoin needs it.
  [[nodiscard]] char ByteBeforeLast(std::size_t i) const {
    const std::string_view text = tokens_[i].text;
    return text.size() > 1 ? text.end()[-2]
                           : (i != 0 && marks_[i].gap == Gap::kNone ? tokens_[i - 1].text.back() : '\0');
  }

  static int BracketOf(std::string_view token) { return BraceOf(token) + ParenOf(token); }

  static std::size_t Characters(std::string_view text) {
    std::size_t count = 0;
    for (const char c : text) count += (c & 0xC0) != 0x80 ? 1 : 0;
    return count;
  }

  /// Counts the line breaks from `first` up to `last`.
  static std::size_t BreaksIn(const char* first, const char* last) {
    std::size_t count = 0;
    for (; first != last; ++first)
      count += *first == '\n' || (*first == '\r' && (first + 1 == last || first[1] != '\n')) ? 1 : 0;
    return count;
  }

  /// Returns the indentation of a line that begins with token `i`. A line that continues a statement or an item gets
  /// four more columns. The result does not depend on whether the break was kept or made for the width, so a second run
  /// finds the same. `has_closed` is the result of CloseBracket.
  [[nodiscard]] std::size_t IndentOf(std::size_t i, bool has_closed) const {
    const bool is_in_rows = !open_.empty() && open_.back() != Open::kInline;
    const std::string_view last = i != 0 ? tokens_[i - 1].text : "";
    const bool begins_row =
        last == ";" || BracketOf(last) > 0 || (last == "," && is_in_rows && open_.back() == Open::kBroken);
    const bool is_kept_row = (is_in_rows || open_.empty()) && begins_row;
    const bool goes_on = marks_[i].gap != Gap::kLine && !has_closed && !is_kept_row && i != after_header_;
    return 2 * Min<std::size_t>(levels_, kDeepest) + (goes_on ? 4 : 0);
  }

  void Break(std::size_t indent, bool with_empty_line) {
    if (!out_.empty()) out_ += newline_;
    if (!out_.empty() && with_empty_line) out_ += newline_;
    out_.append(column_ = indent_ = indent, ' ');
  }

  void Append(std::string_view text) {
    out_ += text;
    done_ = text.data() + text.size();
    if (width_ == 0) return;
    const std::size_t line = text.size() > 1 ? text.find_last_of("\r\n") : std::string_view::npos;
    column_ = line == std::string_view::npos ? column_ + Characters(text) : Characters(text.substr(line + 1));
  }

  /// Writes the comments before token `i`, which begins at `end`. A comment stays on the line of the token before it,
  /// or on a line of its own, as in the text. Returns true if a new line was begun.
  bool PutComments(std::size_t i, const char* end) {
    const Lexicon* lexicon = tree_.vocabulary().lexicon();
    bool has_broken = false;
    for (bool is_first = true; next_comment_ < tree_.log.comments.size(); ++next_comment_, is_first = false) {
      const std::string_view comment = tree_.log.comments[next_comment_];
      if (comment.data() > end) break;
      const std::size_t breaks = BreaksIn(done_, comment.data());
      if (breaks != 0 || out_.empty()) {
        const bool is_after_opener = is_first && i != 0 && marks_[i - 1].opens_block;
        Break(i < tokens_.size() ? IndentOf(i, false) : 0, breaks > 1 && !is_after_opener);
        has_broken = true;
      } else {
        const bool is_block = lexicon != nullptr && Vocabulary::Starts(comment, lexicon->comment_start);
        out_.append(is_block ? 1 : 2, ' ');
        ++column_;
      }
      Append(comment);
    }
    return has_broken;
  }

  /// Whether to break the line before token `i`, because the word that begins there does not fit. A word runs up to the
  /// next space. No break is made near the start of a line, after an opening bracket or before a closing one.
  [[nodiscard]] bool Overflows(std::size_t i) const {
    if (width_ == 0 || column_ <= indent_ + 4 || BracketOf(tokens_[i - 1].text) > 0 || BracketOf(tokens_[i].text) < 0)
      return false;
    std::size_t end = column_ + 1;
    do {
      const std::string_view text = tokens_[i].text;
      const std::size_t line = text.size() > 1 ? text.find_first_of("\r\n") : std::string_view::npos;
      end += Characters(text.substr(0, line));
      if (line != std::string_view::npos) break;
    } while (end <= width_ && ++i < tokens_.size() && marks_[i].gap == Gap::kNone && !marks_[i].has_comment);
    return end > width_;
  }

  /// Pops the bracket that token `i` closes, if any. Returns true if its contents were on lines of their own. The end
  /// of a block also pops the unmatched brackets inside it, and no other token ends a block.
  bool CloseBracket(std::size_t i) {
    bool was_broken = false;
    for (bool is_due = marks_[i].closes_block || BracketOf(tokens_[i].text) < 0; is_due && !open_.empty();) {
      if (open_.back() == Open::kBlock && !marks_[i].closes_block) break;
      was_broken = open_.back() != Open::kInline;
      levels_ -= was_broken ? 1 : 0;
      is_due = open_.Pop() != Open::kBlock && marks_[i].closes_block;
    }
    return was_broken;
  }

  void Put(std::size_t i) {
    const Marks marks = marks_[i];
    const std::string_view token = tokens_[i].text;
    const bool has_broken = marks.has_comment && PutComments(i, token.data());
    const bool has_closed = CloseBracket(i);
    const bool wants_line = marks.gap >= Gap::kKeptLine;
    const std::size_t breaks = wants_line || marks.has_comment ? BreaksIn(done_, token.data()) : 0;
    if (marks.has_comment ? breaks != 0 || (marks.gap == Gap::kLine && (!has_broken || has_closed)) : wants_line) {
      const bool is_after_opener = i != 0 && marks_[i - 1].opens_block && !marks.has_comment;
      Break(IndentOf(i, has_closed), breaks > 1 && !has_closed && !is_after_opener);
    } else if (marks.gap == Gap::kSpace && !marks.has_comment && Overflows(i)) {
      Break(IndentOf(i, has_closed), false);
    } else if (marks.gap == Gap::kSpace || marks.has_comment) {
      out_ += ' ';
      ++column_;
    }
    Append(token);
    if (marks.opens_block || BracketOf(token) > 0) {
      const bool is_broken = marks_[i + 1].gap == Gap::kKeptLine || (i == 1 && tokens_[0].text == "#reflir");
      levels_ += open_.push_back(marks.opens_block ? Open::kBlock : (is_broken ? Open::kBroken : Open::kInline)) !=
                 Open::kInline;
    } else if (open_.empty() && token == ")" && after_header_ == SIZE_MAX && tokens_[0].text == "#reflir") {
      after_header_ = i + 1;
    }
  }

  std::string_view text_;
  const Tree& tree_;
  LeanSpan<const LoggedToken> tokens_;
  std::size_t width_;
  LeanVector<Marks> marks_;  ///< One for each token, and one for the end of the text.
  std::string_view newline_ = "\n";
  std::string out_;
  const char* done_;  ///< The end of the last token or comment that has been written.
  std::size_t next_comment_ = 0;
  std::size_t after_header_ = SIZE_MAX;  ///< The index of the first token after a header.
  LeanVector<Open> open_;
  std::size_t levels_ = 0;  ///< How many brackets in open_ indent their contents.
  std::size_t column_ = 0;
  std::size_t indent_ = 0;  ///< The indentation of the current line.
};

}  // namespace reflir::detail::text
