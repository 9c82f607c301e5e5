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

/// Where any term may stand without parentheses.
inline constexpr int kLowestPrecedence = std::numeric_limits<int>::min();

/// Writes the rest of one node. A field that is neither written nor covered must have its default, or else what was
/// written is dropped for the generic form. Each member has its counterpart in TextParser.
class TextPrinter {
 public:
  /// Tokens and spaces. A newline starts a line at the current indentation.
  virtual void Text(std::string_view text) = 0;
  /// Changes the indentation by this many levels.
  virtual void Indent(int levels) = 0;
  /// A node in it gets parentheses if it binds less tightly than `precedence`.
  virtual void Field(std::string_view name, int precedence = kLowestPrecedence) = 0;
  /// One item of a list. It covers the list.
  virtual void Item(std::string_view name, std::size_t index, int precedence = kLowestPrecedence) = 0;
  /// `before`, and then the node in this field as `a=1, b=2`. If it cannot be written so, as when it has a label, this
  /// does nothing.
  virtual void Keywords(std::string_view name, std::string_view before = {}) = 0;
  /// Says that the text determines this field, which the parse function then sets.
  virtual void Cover(std::string_view name) = 0;
  /// Says that the parse function looks for this token at the very end, though this node has none there.
  virtual void Absent(std::string_view token) = 0;
  /// What `$*` writes. Call it last.
  virtual void Rest() = 0;

 protected:
  TextPrinter() = default;
  TextPrinter(const TextPrinter&) = default;
  TextPrinter& operator=(const TextPrinter&) = default;
  ~TextPrinter() = default;
};

/// Reads the rest of one node into its fields. The node is made later, when its names have been resolved.
class TextParser {
 public:
  /// Skips this word or punctuation if it is next.
  virtual bool Accept(std::string_view token) = 0;
  /// The next token as it is spelt, without skipping it. Empty at the end of the text.
  [[nodiscard]] virtual std::string_view Next() const = 0;
  /// As Accept, or else it fails.
  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(detail::Quoted(token));
  }
  /// The next word, or number, or quoted string.
  virtual std::string Word() = 0;
  /// Reads a value of the field's type into it.
  virtual void Field(std::string_view name, int precedence = kLowestPrecedence) = 0;
  /// Appends to a list.
  virtual void Item(std::string_view name, int precedence = kLowestPrecedence) = 0;
  /// If `a=` is next, this reads a node of that type into the field, up to but without a `)`.
  virtual bool Keywords(std::string_view name, const TypeInfo& type) = 0;
  /// Gives a field a value that the text determines.
  virtual void Set(std::string_view name, Any value) = 0;
  /// Reads what `$*` does.
  virtual void Rest() = 0;
  /// What a field has been given, if that is a plain value or a node of plain values. Otherwise null.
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

/// One way to write a T.
template <class T>
struct TextForm {
  /// With functions, this is how the form begins, and they do the rest.
  Syntax syntax;
  /// The form is for nodes whose fields have these values, and gives them those. It suits an opcode.
  Map<String, Any> fixed{};
  std::function<void(const NodeOf<T>& node, TextPrinter& printer)> print{};
  std::function<void(TextParser& parser)> parse{};
};

/// What a type may add to its text beside its forms.
template <class T>
struct TextRemarks {
  /// Gets a root that is a T, and returns an equal graph to print in its place, with comments; or null, for none.
  std::function<ObjectRef(const Ref<T>& root)> prepare{};
  /// The comment after the line of a node that has a label.
  std::function<std::string(const NodeOf<T>& node)> comment{};
};

namespace detail {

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

/// At namespace scope, with a list of TextForms and then perhaps TextRemarks:
/// `REFLIR_REGISTER_SYNTAX(Binary, {{{"$a + $b", {10}}, {{"op", Op::kAdd}}}, ...});`. The printer takes the first form
/// that fits, and the type's kSyntax last.
#define REFLIR_REGISTER_SYNTAX(Type, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::SyntaxRegistration<Type>(REFLIR_SITE, __VA_ARGS__)

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/custom.ipp>
#endif
