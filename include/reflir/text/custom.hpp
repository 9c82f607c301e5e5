// Forms that one format cannot express: several for one type, and functions that print and parse.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <reflir/declare.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// The precedence at which any term may appear without parentheses.
inline constexpr int kLowestPrecedence = std::numeric_limits<int>::min();

/// What a form's print function writes to. The function writes the part of one node that follows the form's format. A
/// field that it neither writes nor covers must have its default. Otherwise its output is dropped, and the node is
/// written in the generic form. TextParser has the counterparts of these members.
class TextPrinter {
 public:
  /// Writes tokens and spaces. A newline starts a line at the current indentation.
  virtual void Text(std::string_view text) = 0;
  /// Changes the indentation by this many levels.
  virtual void Indent(int levels) = 0;
  /// Writes a field. A node in it gets parentheses if it binds less tightly than `precedence`.
  virtual void Field(std::string_view name, int precedence = kLowestPrecedence) = 0;
  /// Writes one item of a list, as Field would. The whole list then counts as covered.
  virtual void Item(std::string_view name, std::size_t index, int precedence = kLowestPrecedence) = 0;
  /// Writes `before`, and then the fields of the node in this field, as `a=1, b=2`. If the node cannot be written so,
  /// as when it has a label, this does nothing.
  virtual void Keywords(std::string_view name, std::string_view before = {}) = 0;
  /// Says that the text determines this field, although it is not written as such. The parse function must then set it.
  virtual void Cover(std::string_view name) = 0;
  /// Says that the parse function looks for this optional token at the very end, and that this node has none there. The
  /// printer then keeps a following token from being mistaken for it.
  virtual void Absent(std::string_view token) = 0;
  /// Writes the remaining fields as `#{a=1}`, as `$*` does in a format. Call it last.
  virtual void Rest() = 0;

 protected:
  TextPrinter() = default;
  TextPrinter(const TextPrinter&) = default;
  TextPrinter& operator=(const TextPrinter&) = default;
  ~TextPrinter() = default;
};

/// What a form's parse function reads from. The function reads the part of one node that follows the form's format, and
/// sets its fields. The node is made later, when its names have been resolved.
class TextParser {
 public:
  /// Skips this word or punctuation if it is next, and returns whether it was.
  virtual bool Accept(std::string_view token) = 0;
  /// Returns the next token as it is spelt, without skipping it. It is empty at the end of the text.
  [[nodiscard]] virtual std::string_view Next() const = 0;
  /// Skips this word or punctuation, and throws a ParseError if it is not next.
  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(detail::Quoted(token));
  }
  /// Reads a word, a number or a quoted string, and returns its text without any quotes.
  virtual std::string Word() = 0;
  /// Reads a value into this field. A term ends before an operator that binds less tightly than `precedence`.
  virtual void Field(std::string_view name, int precedence = kLowestPrecedence) = 0;
  /// Reads one item as Field would, and appends it to this list.
  virtual void Item(std::string_view name, int precedence = kLowestPrecedence) = 0;
  /// If a name and `=` are next, reads `a=1, b=2` as a node of this type into the field, and returns true. It stops
  /// before the `)` that must follow.
  virtual bool Keywords(std::string_view name, const TypeInfo& type) = 0;
  /// Gives a field a value that the text determines.
  virtual void Set(std::string_view name, Any value) = 0;
  /// Reads `#{a=1}` if that is next, as `$*` does in a format.
  virtual void Rest() = 0;
  /// Returns the value that a field has been given, if that is a plain value or a node of plain values. Otherwise it
  /// returns null.
  virtual Any Peek(std::string_view name) = 0;
  /// Throws a ParseError: "expected <expected> but found ...".
  [[noreturn]] void Fail(std::string_view expected) {
    Throw(expected);
    REFLIR_UNREACHABLE();
  }

 protected:
  TextParser() = default;
  TextParser(const TextParser&) = default;
  TextParser& operator=(const TextParser&) = default;
  ~TextParser() = default;

 private:
  virtual void Throw(std::string_view expected) = 0;
};

/// One way to write a T, for REFLIR_REGISTER_SYNTAX. It has either both functions or neither.
template <class T>
struct TextForm {
  /// The format. If the form has functions, this is only how the form begins, and the functions do the rest.
  Syntax syntax;
  /// Values for fields that the text does not show, such as an opcode. The printer uses the form only for nodes that
  /// have these values, and the parser sets them.
  Map<String, Any> fixed{};
  std::function<void(const NodeOf<T>& node, TextPrinter& printer)> print{};
  std::function<void(TextParser& parser)> parse{};
};

/// Functions with which a type adds comments to its printed text.
template <class T>
struct TextRemarks {
  /// Is called for a root that is a T. It returns an equal graph to print in the root's place, which turns comments on,
  /// or null to print the root without comments.
  std::function<ObjectRef(const Ref<T>& root)> prepare{};
  /// Returns the comment to write after the definition of a node that has a label.
  std::function<std::string(const NodeOf<T>& node)> comment{};
};

namespace detail {

/// The registered forms and remarks of one type, with the type erased.
struct CustomText {
  std::vector<TextForm<Object>> forms;
  TextRemarks<Object> remarks;
};

REFLIR_API Registration SyntaxEntry(Site site, const TypeInfo& type, CustomText text);
REFLIR_API std::shared_ptr<const CustomText> FindSyntax(std::string_view key);

template <class T>
class SyntaxRegistration {
 public:
  SyntaxRegistration(Site site, const std::vector<TextForm<T>>& forms, const TextRemarks<T>& remarks = {})
      : site_(site) {
    for (const TextForm<T>& form : forms) {
      text_.forms.push_back({form.syntax, form.fixed, nullptr, form.parse});
      if (form.print) text_.forms.back().print = [f = form.print](const Object& node, auto& to) { f(As(node), to); };
    }
    if (remarks.prepare) text_.remarks.prepare = [f = remarks.prepare](auto& root) { return f(Downcast<T>(root)); };
    if (remarks.comment) text_.remarks.comment = [f = remarks.comment](const Object& node) { return f(As(node)); };
  }

  Registration Finish() { return SyntaxEntry(site_, TypeInfoOf<T>(), std::move(text_)); }

 private:
  static const NodeOf<T>& As(const Object& node) { return static_cast<const NodeOf<T>&>(node); }

  Site site_;
  CustomText text_;
};

}  // namespace detail
}  // namespace reflir

/// Gives a type further forms. Use it at namespace scope, with a list of TextForms and then optionally TextRemarks:
///
///     REFLIR_REGISTER_SYNTAX(Binary, {{{"$a + $b", {.precedence = 10}}, {{"op", Op::kAdd}}},
///                                     {{"$a * $b", {.precedence = 20}}, {{"op", Op::kMul}}}});
///
/// The printer takes the first form that fits, and tries the type's kSyntax last.
#define REFLIR_REGISTER_SYNTAX(Type, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::SyntaxRegistration<Type>(REFLIR_SITE, __VA_ARGS__)

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/custom.ipp>
#endif
