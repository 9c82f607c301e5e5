// Valid programs in several languages, and a way to cut them into tokens that does not depend on the lexer.
#pragma once

#include <algorithm>
#include <cctype>
#include <reflir/ir.hpp>
#include <reflir/pass.hpp>
#include <reflir/text.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "../examples/bril/bril.hpp"
#include "../examples/loops.hpp"
#include "../examples/lox/lox.hpp"
#include "support/paths.hpp"

namespace test {

// Statements with a separator, keywords for brackets, and block comments.
namespace pascal {
using reflir::Ref;
using reflir::Syntax;

struct Node {
  static constexpr reflir::Lexicon kLexicon{
      .line_comment = "--", .comment_start = "(*", .comment_end = "*)", .generic_forms = false};
  REFLIR_DECLARE_NODE(Node, "pascal.Node", reflir::Object);
};
struct Expr {
  REFLIR_DECLARE_NODE(Expr, "pascal.Expr", Node);
};
struct Name {
  std::string name;
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Name, "pascal.Name", Expr);
};
struct Minus {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a - $b", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Minus, "pascal.Minus", Expr);
};
struct Negate {
  Ref<Expr> a;
  static constexpr Syntax kSyntax{"-$a", {.precedence = 2}};
  REFLIR_DECLARE_NODE(Negate, "pascal.Negate", Expr);
};
struct Stmt {
  REFLIR_DECLARE_NODE(Stmt, "pascal.Stmt", Node);
};
struct Assign {
  std::string target;
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"$target := $value"};
  REFLIR_DECLARE_NODE(Assign, "pascal.Assign", Stmt);
};
struct While {
  Ref<Expr> test;
  Ref<Stmt> body;
  static constexpr Syntax kSyntax{"while $test do $body"};
  REFLIR_DECLARE_NODE(While, "pascal.While", Stmt);
};
struct Block {
  std::vector<Ref<Stmt>> body;
  static constexpr Syntax kSyntax{R"(begin $body*"; " end)"};
  REFLIR_DECLARE_NODE(Block, "pascal.Block", Stmt);
};
REFLIR_REGISTER_NODES(Name, Minus, Negate, Assign, While, Block);

inline constexpr std::string_view kSample = R"(begin
  a := b - c;  -- A comment.
  while a - b do begin
    b := - -a;
    c := (a - b) - c;
    while c do c := c - a
  end;
  (* Another. *)
  while b do begin
    a := b;
    b := c
  end;
  c := a
end
)";
}  // namespace pascal

struct Programs {
  std::string language;
  const reflir::TypeInfo* type;
  std::vector<std::string> texts{};
};

inline std::string TextOf(const std::filesystem::path& path) { return std::string(reflir::ReadFile(path).bytes); }

inline std::vector<Programs> OwnPrograms() {
  const auto own = [](std::string_view path) { return TextOf(SourcePath(path)); };
  Programs loops{"loops", &reflir::TypeInfoOf<loops::Func>(), {own("examples/rows.loops")}};
  for (std::uint64_t seed = 0; seed < 10; ++seed)
    loops.texts.push_back(ToText(reflir::Generate<loops::Func>(seed, {.size = 60, .small_numbers = true})));
  return {loops,
          {"lox", &reflir::TypeInfoOf<lox::Program>(), {own("examples/lox/sample.lox")}},
          {"bril", &reflir::TypeInfoOf<bril::Program>(), {own("examples/bril/sample.bril")}},
          {"pascal", &reflir::TypeInfoOf<pascal::Stmt>(), {std::string(pascal::kSample)}},
          {"rir",
           &reflir::TypeInfoOf<reflir::Object>(),
           {own("tests/released/cde8795/caffe2.rir"), own("tests/released/cde8795/onnx.rir"),
            own("tests/text/files/model2.rir")}}};
}

inline bool IsValid(std::string_view text, const reflir::TypeInfo& type) {
  try {
    return ParseText(text, type).defined();
  } catch (const reflir::ParseError&) {
    return false;
  }
}

inline std::vector<Programs> SharedPrograms() {
  std::vector<Programs> all{{"lox", &reflir::TypeInfoOf<lox::Program>()},
                            {"bril", &reflir::TypeInfoOf<bril::Program>()}};
  for (Programs& one : all) {
    for (const auto& file :
         std::filesystem::recursive_directory_iterator(SharedPath("data/languages/" + one.language))) {
      if (file.path().extension() != "." + one.language) continue;
      if (std::string text = TextOf(file); IsValid(text, *one.type)) one.texts.push_back(std::move(text));
    }
    std::sort(one.texts.begin(), one.texts.end());
  }
  return all;
}

/// Words, strings and single marks, without comments.
inline std::vector<std::string_view> TokensOf(std::string_view text, std::string_view language) {
  const std::string_view comment = language == "bril" ? "#" : (language == "pascal" ? "--" : "//");
  const auto is_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c < 0; };
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    std::size_t size = 1;
    const bool is_comment = text.starts_with(comment) || text.starts_with("(*");
    if (is_comment) size = std::min(text.find('\n'), text.size());
    if (text[0] == '"') size = text.find('"', 1) + 1;
    if (is_word(text[0])) size = std::find_if_not(text.begin(), text.end(), is_word) - text.begin();
    if (!is_comment && text[0] > ' ') tokens.push_back(text.substr(0, size));
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return tokens;
}

}  // namespace test
