// The blocks, functions, globals and modules of LLVM IR, and what Diagnose checks of them. Types are left to LLVM.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/flow/region.hpp>
#include <reflir/llvm/instructions.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::llvm_ir {

/// A basic block: a label and its instructions. The last instruction must be a Terminator, and no other may be.
struct Block {
  Ref<Label> label;
  std::vector<Ref<Instruction>> body{};
  static constexpr FieldNote kFieldNotes[] = {{"label", {.label = true}}, {"body", {.reach = Reach::kThroughout}}};
  static constexpr Syntax kSyntax{"$label:\n$body"};

  /// Checks that the phis come first, and that the only terminator comes last.
  void Verify(Diagnostics& diagnostics) const {
    bool is_past_phis = false;
    for (const Ref<Instruction>& one : body) {
      const bool is_phi = one.as<Assign>() != nullptr && one.as<Assign>()->value.as<Phi>() != nullptr;
      if (is_phi && is_past_phis) diagnostics.Error("a phi must come before the other instructions").At(one);
      is_past_phis = is_past_phis || !is_phi;
      if (one.as<Terminator>() != nullptr && &one != &body.back())
        diagnostics.Error("an instruction follows this terminator").At(one);
    }
    if (!body.empty() && body.back().as<Terminator>() == nullptr)
      diagnostics.Error("a block must end with a terminator").At(body.back());
  }
  REFLIR_DECLARE_NODE(Block, "llvm.Block", Located);
};

/// Whether a definition is visible to other modules.
enum class Linkage : std::uint8_t { kPublic, kInternal, kPrivate };

/// The base of the items of a Module: functions and global variables.
struct Entity {
  Ref<Global> name;
  REFLIR_DECLARE_NODE(Entity, "llvm.Entity", Located);
};

/// The definition of a function. The `value` of each parameter must be a Local.
struct Function {
  Ref<Type> result;
  std::vector<Ref<Typed>> parameters{};
  std::vector<Ref<Block>> blocks{};
  Linkage linkage = Linkage::kPublic;
  static constexpr FieldNote kFieldNotes[] = {{"parameters", {.definition = true, .scope = "blocks"}},
                                              {"blocks", {.region = kSsaRegion}}};
  static constexpr Syntax kSyntax{R"(define $($linkage )?$result $name($parameters*", ") { $blocks })",
                                  {.spellings = "kInternal=internal kPrivate=private"}};
  REFLIR_DECLARE_NODE(Function, "llvm.Function", Entity);
};
/// A function that is defined elsewhere, as in the C library.
struct Declaration {
  Ref<Type> result;
  std::vector<Ref<Type>> parameters{};
  static constexpr Syntax kSyntax{R"(declare $result $name($parameters*", "))"};
  REFLIR_DECLARE_NODE(Declaration, "llvm.Declaration", Entity);
};
/// A global variable with its initial value, or a global constant.
struct Variable {
  /// Whether it is a `global`, which may be written, or a `constant`.
  enum class Kind : std::uint8_t { kGlobal, kConstant };
  Ref<Typed> value;
  Kind kind = Kind::kGlobal;
  Linkage linkage = Linkage::kPublic;
  static constexpr Syntax kSyntax{
      "$name = $($linkage )?$kind $value",
      {.spellings = "kInternal=internal kPrivate=private kGlobal=global kConstant=constant"}};
  REFLIR_DECLARE_NODE(Variable, "llvm.Variable", Entity);
};
/// A global variable that is defined elsewhere.
struct External {
  Ref<Type> type;
  static constexpr Syntax kSyntax{"$name = external global $type"};
  REFLIR_DECLARE_NODE(External, "llvm.External", Entity);
};

/// Makes a private constant that holds `text` as a C string, with a NUL at its end.
[[nodiscard]] inline Ref<Variable> CString(const Ref<Global>& name, std::string text) {
  text += '\0';
  const Ref<Type> type = Make<ArrayType>(std::uint64_t{text.size()}, TypeOf(Scalar::Kind::kI8));
  return Make(Entity{name},
              Variable{Make<Typed>(type, Make<Bytes>(std::move(text))), Variable::Kind::kConstant, Linkage::kPrivate});
}

/// A whole file of LLVM IR. ToText prints it, and ParseText reads it back:
///
///     const auto module = ParseText<llvm_ir::Module>("define i32 @main() { entry: ret i32 0 }");
///     std::cout << ToText(module);
struct Module {
  std::vector<Ref<Entity>> entities;
  static constexpr Syntax kSyntax{"\n$entities"};

  /// Checks that each Global is defined or declared exactly once, and that its name is valid in LLVM.
  void Verify(Diagnostics& diagnostics) const {
    std::unordered_map<std::string_view, Ref<Entity>> defined;
    for (const Ref<Entity>& entity : entities) {
      if (!entity->name) continue;
      const std::string& name = entity->name->name;
      if (name.empty() || name.find('\0') != std::string::npos)
        diagnostics.Error("the name of a global cannot be empty or hold a NUL").At(entity);
      if (const auto [first, is_new] = defined.emplace(name, entity); !is_new)
        diagnostics.Error("@", name, " is defined twice").At(entity).Note(first->second, "it is first defined here");
    }
    PostOrderVisit(diagnostics.node(), [&](const ObjectRef& node) {
      if (const Global* global = node.as<Global>(); global != nullptr && !defined.contains(global->name))
        diagnostics.Error("@", global->name, " is neither defined nor declared").At(node);
    });
  }
  REFLIR_DECLARE_NODE(Module, "llvm.Module", Located);
};

REFLIR_REGISTER_NODES(Block, Function, Declaration, Variable, External, Module);

}  // namespace reflir::llvm_ir
