// Lines of a shape that the parser has met before.
#include <random>
#include <reflir/text.hpp>
#include <string>
#include <vector>

#include "../examples/bril/bril.hpp"
#include "../examples/loops.hpp"
#include "../examples/lox/lox.hpp"
#include "support/check.hpp"
#include "support/long_text.hpp"
#include "support/random_terms.hpp"
#include "support/tricky.hpp"

namespace test::line_cache_test {

using namespace reflir;

struct Operand {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Operand, "lines.Operand", Object);
};
struct Value {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"%$name"};
  REFLIR_DECLARE_NODE(Value, "lines.Value", Operand);
};
struct Number {
  std::int32_t value = 0;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Number, "lines.Number", Operand);
};
/// It begins as a Value does, and has no other capture.
struct Mark {
  std::string name;
  static constexpr Syntax kSyntax{"%$name!"};
  REFLIR_DECLARE_NODE(Mark, "lines.Mark", Operand);
};
struct Line {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Line, "lines.Line", Object);
};
enum class Opcode : std::uint8_t { add, mul };  // NOLINT(readability-identifier-naming): they are spelt so.
constexpr FieldNote kResult{"result", {.definition = true, .reach = Reach::kOnwards}};
struct Binary {
  Ref<Value> result;
  Opcode opcode{};
  Ref<Operand> a, b;
  int unwritten = 3;
  static constexpr FieldNote kFieldNotes[] = {kResult};
  static constexpr Syntax kSyntax{"$result = a.rather.long.$opcode $a, $b"};
  REFLIR_DECLARE_NODE(Binary, "lines.Binary", Line);
};
struct Call {
  Ref<Value> result;
  std::string callee;
  std::vector<Ref<Operand>> operands;
  bool is_tail = false;
  static constexpr FieldNote kFieldNotes[] = {kResult};
  static constexpr Syntax kSyntax{"$result = call @$callee($operands)$( tail $is_tail)?$*"};
  REFLIR_DECLARE_NODE(Call, "lines.Call", Line);
};
struct Block {
  std::vector<Ref<Line>> body;
  static constexpr Syntax kSyntax{"block { $body }"};
  REFLIR_DECLARE_NODE(Block, "lines.Block", Line);
};
REFLIR_REGISTER_NODES(Value, Number, Mark, Binary, Call, Block);

/// Reads texts of the given lines. In those, `?` becomes a name and `~` a number, or now and then something odd.
template <class T>
void CheckLines(std::string_view begin, const std::vector<std::string_view>& lines, std::string_view end) {
  const std::vector<std::string_view> odd{"1e5",  "-3",         "1.5",      "inf",   "add",
                                          "null", "4294967296", "\xC3\xA9", "`a b`", "a // b\n",
                                          "\na",  "(a)",        "\"a",      "a!",    "99999999999999999999",
                                          "",     "true"};
  const std::vector<std::string_view> breaks{"\n", "\n", "\n  ", "\n  ", "\r\n", "\n\n\t", " "};
  int valid = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](const auto& list, std::size_t most = SIZE_MAX) {
      return list[random() % std::min(most, list.size())];
    };
    std::string text(begin);
    for (int i = 0; i < 40; ++i) {
      text += pick(breaks, 1 + seed % 7);
      for (const char c : pick(lines, 1 + seed % 11)) {
        const bool is_blank = c == '?' || c == '~';
        if (is_blank && random() % 150 == 0) {
          text += pick(odd);
        } else {
          text += is_blank ? StrCat(c == '?' ? std::string(1 + random() % 3, 'v') : "", random() % 12) : StrCat(c);
        }
      }
    }
    text += end;
    CAPTURE(text);
    REQUIRE(text.size() < 4000);
    REQUIRE(ReadsAlikeWhenLong(text, TypeInfoOf<T>()));
    valid += OutcomeOfParse(text, TypeInfoOf<T>()).starts_with('{') ? 1 : 0;
  }
  CHECK(valid > 100);
  CHECK(valid < 290);
}

TEST_CASE("instructions are read alike with and without the cache of lines") {
  CheckLines<Block>("block {",
                    {"%? = a.rather.long.add %?, %~", "%~ = a.rather.long.mul %?, ~",
                     "%? = a.rather.long.add %?!, (%?)", "%? = call @?(%?, ~, %?) tail true",
                     "%? = call @?() #{is_tail=true}", "%? = a.rather.long.add #(%?), #lines.Number(value=~)",
                     "block { %? = call @?(-~) }", "block {\n%? = call @?(\n%?,\n~)\n}"},
                    "\n}");
}

TEST_CASE("expressions and statements are read alike with and without the cache of lines") {
  CheckLines<loops::Func>("func f(a) {",
                          {"a[~] = ? + ~;", "a[?] = ? * (? - ~);", "a[?, ?] = ? -~;", "a[~] = let ? = ~ in ? + ?;",
                           "for ? in 0..~ { a[?] = ~; }", "a[~] = ? +\n? * ~\n- ?;", "if ? < ~ {\na[~] = ?;\n}"},
                          "\n}");
}

TEST_CASE("a language with its own tokens is read alike with and without the cache of lines") {
  CheckLines<bril::Program>("@main {",
                            {"?: int = add ? ?;", "? = const ~;", "br ? .? .?;", ".?:", "?: ptr<int> = call @? ?;",
                             "?: float = const ~.~;", "print ?; # a comment", "?: char = const 'a';"},
                            "\n}");
  CheckLines<lox::Program>("{",
                           {"var ? = ~;", "print ?.? + -~;", "?(?, ~.~);", "if (? <= ~) ? = ?;", "if (?) ?;\nelse ?;",
                            "? = !? and\n?;", "print \"?\";"},
                           "\n}");
}

TEST_CASE("forms that get in each other's way are read alike with and without the cache of lines") {
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string term = ToText(RandomTerms("tricky.", seed).Next<tricky::Expr>());
    for (char& c : term) c = c == ' ' && random() % 3 == 0 ? '\n' : c;
    const std::string text = StrCat("[#as(\"", TypeInfoOf<tricky::Expr>().key, "\", ", term, "),\n#as(\"",
                                    TypeInfoOf<tricky::Expr>().key, "\", ", term, ")]");
    CAPTURE(text);
    REQUIRE(ReadsAlikeWhenLong(text, TypeInfoOf<Object>()));
  }
}

}  // namespace test::line_cache_test
