// Parsing and printing one large Bril program, by the declarations and by hand, and an editor's work on it.
#include <array>
#include <charconv>
#include <random>
#include <reflir/reflir.hpp>
#include <reflir/text.hpp>
#include <reflir/text/document.hpp>
#include <unordered_map>

#include "../../examples/bril/bril.hpp"
#include "harness.hpp"

namespace bench {
namespace {

using namespace bril;
using reflir::Make;
using reflir::StrCat;

/// In the order of bril::Op.
constexpr std::array<std::string_view, 49> kOps{
    "id",       "add",      "sub",   "mul",  "div",    "eq",    "lt",        "gt",     "le",         "ge",
    "not",      "and",      "or",    "call", "jmp",    "br",    "ret",       "print",  "nop",        "fadd",
    "fsub",     "fmul",     "fdiv",  "feq",  "flt",    "fgt",   "fle",       "fge",    "float2bits", "bits2float",
    "alloc",    "free",     "store", "load", "ptradd", "ceq",   "clt",       "cgt",    "cle",        "cge",
    "char2int", "int2char", "phi",   "set",  "get",    "undef", "speculate", "commit", "guard"};
constexpr std::array<std::string_view, 4> kScalars{"int", "bool", "float", "char"};

/// Functions of 20 blocks, with the mix of instructions that front ends emit.
std::string BrilProgram(std::int64_t instructions) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the program is to be the same each time.
  const auto name = [&] {
    constexpr std::array<std::string_view, 6> kStems{"v", "v", "i", "sum", "index.", "next_value"};
    const std::string_view stem = kStems[random() % kStems.size()];
    return StrCat(stem, random() % 90);
  };
  const auto instruction = [&]() -> std::string {
    const std::array names{name(), name(), name()};
    const auto& [to, a, b] = names;
    switch (random() % 12) {
      case 0:
      case 1: return StrCat(to, ": int = const ", random() % 1000);
      case 2: return StrCat(to, ": float = const ", random() % 100, ".5");
      case 3: return StrCat(to, ": int = id ", a);
      case 4: return StrCat(to, ": bool = ", kOps[5 + random() % 5], ' ', a, ' ', b);
      case 5: return StrCat(to, ": ptr<int> = ptradd ", a, ' ', b);
      case 6: return StrCat("store ", a, ' ', b);
      case 7: return StrCat(to, ": int = call @f", random() % 50, ' ', a, ' ', b);
      default: return StrCat(to, ": int = ", kOps[1 + random() % 4], ' ', a, ' ', b);
    }
  };
  std::string text;
  for (std::int64_t count = 0; count < instructions; count += 200) {
    text += StrCat(count == 0 ? "" : "\n", "@f", count / 200, "(n: int, p: ptr<float>): int {\n");
    for (int block = 0; block < 20; ++block) {
      text += StrCat("  .block.", block, ":\n");
      for (int i = 0; i < 8; ++i) text += StrCat("  ", instruction(), ";\n");
      text += block == 19 ? "  ret n;\n" : StrCat("  br ", name(), " .block.", block + 1, " .block.0;\n");
    }
    text += '}';
  }
  return text;
}

/// Recursive descent in one pass. Each node gets the span that ParseText gives it.
class HandParser {
 public:
  explicit HandParser(const std::string& text) : next_(text.c_str()), line_start_(next_) { Advance(); }

  Ref<Program> Run() {
    const Place at = at_;
    std::vector<Ref<Function>> functions;
    while (!token_.empty()) functions.push_back(ReadFunction());
    return Make(From(at), Program{std::move(functions)});
  }

 private:
  struct Place {
    std::int32_t line, column;
  };

  static bool IsDigit(char c) { return c >= '0' && c <= '9'; }
  static bool IsLetter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '%'; }

  [[nodiscard]] Place Here() const { return {line_, static_cast<std::int32_t>(next_ - line_start_ + 1)}; }
  [[nodiscard]] Located From(Place at) const { return {MakeSpan(source_, at.line, at.column, end_.line, end_.column)}; }

  void Advance() {
    end_ = Here();
    for (;; ++next_) {
      if (*next_ == '#') next_ += std::strcspn(next_, "\n");
      if (*next_ == '\n') {
        ++line_;
        line_start_ = next_ + 1;
      }
      if (*next_ == '\0' || *next_ > ' ') break;
    }
    at_ = Here();
    const char* const start = next_;
    if (IsLetter(*next_) || IsDigit(*next_) || *next_ == '-') {
      for (++next_; IsLetter(*next_) || IsDigit(*next_) || *next_ == '.';) ++next_;
    } else if (*next_ != '\0') {
      ++next_;
    }
    token_ = {start, next_};
  }

  void Check(bool holds) const {
    if (!holds) throw std::runtime_error(StrCat(at_.line, ':', at_.column, ": unexpected ", token_));
  }
  bool Accept(char c) { return token_.size() == 1 && token_[0] == c && (Advance(), true); }
  void Expect(char c) { Check(Accept(c)); }
  std::string_view Word() {
    const std::string_view word = token_;
    Check(!word.empty() && IsLetter(word[0]));
    Advance();
    return word;
  }

  static Op OpOf(std::string_view word) {
    static const auto kByName = [] {
      std::unordered_map<std::string_view, Op> ops;
      for (std::size_t i = 0; i < kOps.size(); ++i) ops[kOps[i]] = static_cast<Op>(i);
      return ops;
    }();
    return kByName.at(word);
  }

  Ref<Type> ReadType() {
    const Place at = at_;
    const std::string_view word = Word();
    if (word == "ptr") {
      Expect('<');
      Ref<Type> to = ReadType();
      Expect('>');
      return Make(From(at), Type{}, Pointer{std::move(to)});
    }
    const auto kind = std::ranges::find(kScalars, word) - kScalars.begin();
    Check(kind != std::ssize(kScalars));
    return Make(From(at), Type{}, Scalar{static_cast<Scalar::Kind>(kind)});
  }

  Ref<Literal> ReadLiteral() {
    const Place at = at_;
    const std::string_view word = token_;
    const auto read = [&](auto value) {
      Check(std::from_chars(word.data(), word.data() + word.size(), value).ptr == word.data() + word.size());
      return value;
    };
    Advance();
    if (word == "true" || word == "false") return Make(From(at), Literal{}, Bool{word == "true"});
    if (word.find('.') != std::string_view::npos) return Make(From(at), Literal{}, Float{read(0.0)});
    return Make(From(at), Literal{}, Int{read(std::int64_t{})});
  }

  template <class T>
  Ref<Operand> ReadOperand(Place at) {
    Operand operand{std::string(Word())};
    return Make(From(at), std::move(operand), T{});
  }

  std::vector<Ref<Operand>> ReadOperands() {
    std::vector<Ref<Operand>> operands;
    for (Place at = at_; !Accept(';'); at = at_) {
      if (operands.empty()) operands.reserve(3);
      operands.push_back(Accept('.') ? ReadOperand<Target>(at)
                                     : (Accept('@') ? ReadOperand<Callee>(at) : ReadOperand<Variable>(at)));
    }
    return operands;
  }

  Ref<Item> ReadItem() {
    const Place at = at_;
    const bool is_label = Accept('.');
    const std::string_view first = Word();
    if (is_label) {
      Expect(':');
      return Make(From(at), Item{}, Label{std::string(first)});
    }
    if (token_ != ":" && token_ != "=") {
      Effect effect{OpOf(first), ReadOperands()};
      return Make(From(at), Item{}, std::move(effect));
    }
    Definition definition{std::string(first), Accept(':') ? ReadType() : nullptr};
    Expect('=');
    const std::string_view op = Word();
    if (op == "const") {
      Const constant{ReadLiteral()};
      Expect(';');
      return Make(From(at), Item{}, std::move(definition), std::move(constant));
    }
    Value value{OpOf(op), ReadOperands()};
    return Make(From(at), Item{}, std::move(definition), std::move(value));
  }

  Ref<Function> ReadFunction() {
    const Place at = at_;
    Expect('@');
    Function function{std::string(Word())};
    for (bool has_more = Accept('(') && !Accept(')'); has_more; has_more = Accept(',') || (Expect(')'), false)) {
      const Place own = at_;
      Parameter parameter{std::string(Word()), (Expect(':'), ReadType())};
      function.parameters.push_back(Make(From(own), std::move(parameter)));
    }
    if (Accept(':')) function.result = ReadType();
    for (Expect('{'); !Accept('}');) function.body.push_back(ReadItem());
    return Make(From(at), std::move(function));
  }

  reflir::String source_;
  const char* next_;
  const char* line_start_;
  std::int32_t line_ = 1;
  std::string_view token_;
  Place at_{}, end_{};
};

class HandPrinter {
 public:
  std::string Run(const Program& program) {
    for (const Ref<Function>& function : program.functions) {
      Put(text_.empty() ? "@" : "\n@", function->name);
      for (const Ref<Parameter>& parameter : function->parameters) {
        Put(parameter == function->parameters[0] ? "(" : ", ", parameter->name);
        PutType(parameter->type, ": ");
      }
      if (!function->parameters.empty()) Put(')');
      PutType(function->result, ": ");
      Put(" {");
      for (const Ref<Item>& item : function->body) PutItem(item);
      Put("\n}");
    }
    return std::move(text_);
  }

 private:
  void Put(const auto&... pieces) { ((text_ += pieces), ...); }

  void PutType(const Ref<Type>& type, std::string_view before) {
    if (const auto* scalar = type.as<Scalar>()) return Put(before, kScalars[static_cast<int>(scalar->kind)]);
    if (const auto* pointer = type.as<Pointer>()) {
      Put(before);
      PutType(pointer->to, "ptr<");
      Put('>');
    }
  }

  void PutNumber(auto value) {
    std::array<char, 32> digits{};
    Put(std::string_view(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr));
  }

  void PutOperation(const auto& operation) {
    Put(kOps[static_cast<int>(operation.op)]);
    for (const Ref<Operand>& operand : operation.operands) {
      Put(' ');
      if (operand.as<Variable>() == nullptr) Put(operand.as<Target>() != nullptr ? '.' : '@');
      Put(operand->name);
    }
    Put(';');
  }

  void PutItem(const Ref<Item>& item) {
    Put("\n  ");
    if (const auto* label = item.as<Label>()) return Put('.', label->name, ':');
    if (const auto* effect = item.as<Effect>()) return PutOperation(*effect);
    Put(item.as<Definition>()->result);
    PutType(item.as<Definition>()->type, ": ");
    Put(" = ");
    if (const auto* value = item.as<Value>()) return PutOperation(*value);
    const Ref<Literal>& literal = item.as<Const>()->value;
    Put("const ");
    if (const auto* integer = literal.as<Int>()) PutNumber(integer->value);
    if (const auto* real = literal.as<Float>()) PutNumber(real->value);
    if (const auto* truth = literal.as<Bool>()) Put(truth->value ? "true" : "false");
    Put(';');
  }

  std::string text_;
};

/// What an editor asks for, beside the plain calls that do the most like it.
void RunEditing(const std::string& text, const std::string& operation, Meter& meter) {
  const std::string broken = std::string(text).insert(text.find(";\n", text.size() / 2), " =");
  const auto time = [&](std::string_view name, std::size_t right, auto work) {
    while (operation == name && meter.wants_more()) Require(meter.Run(work).size() == right, operation + " went wrong");
  };
  const auto problems = [](const std::string& own) {
    return reflir::Document(own, reflir::TypeInfoOf<Program>(), {reflir::Columns::kUtf16}).Problems();
  };
  time("edit", 0, [&] { return problems(text); });
  time("edit-broken", 1, [&] { return problems(broken); });
  time("diagnose", 0, [&] { return Diagnose(reflir::ParseText<Program>(text)); });
  time("format", text.size() + 1, [&] { return reflir::FormatText<Program>(text); });
  time("reprint", text.size(), [&] { return ToText(reflir::ParseText<Program>(text)); });
}

void Run(std::int64_t instructions, const std::string& operation, double seconds) {
  const std::string text = BrilProgram(instructions);
  const Ref<Program> program = reflir::ParseText<Program>(text);
  const bool by_hand = operation.ends_with("-by-hand");
  Meter meter(seconds);
  RunEditing(text, operation, meter);
  while (meter.wants_more()) {
    Require(operation.starts_with("parse") || operation.starts_with("print"), "there is no operation " + operation);
    if (operation.starts_with("parse")) {
      const auto copy = meter.Run([&] { return by_hand ? HandParser(text).Run() : reflir::ParseText<Program>(text); });
      if (!meter.wants_more()) Require(SaveBinary(copy) == SaveBinary(program), operation + " gave another graph");
    } else {
      Require(meter.Run([&] { return by_hand ? HandPrinter().Run(*program) : ToText(program); }) == text,
              operation + " gave another text");
    }
  }
  meter.Print(instructions);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  bench::Require(
      args.size() == 3,
      "the arguments are INSTRUCTIONS {parse,print}[-by-hand]|edit[-broken]|diagnose|format|reprint SECONDS");
  bench::Run(std::stoll(args[0]), args[1], std::stod(args[2]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
