// Compiling a pattern into a flat program, whose registers each hold one position in the matched term.
//
// matcher.hpp runs the program. With `x` a capture of any Expr, `Of<Add>(x, Of<Int>(0))` compiles to:
//
//     kType          r0 is an Add                 Register 0 is the root.
//     kChildOfType   r1 = r0.a, and is an Expr    A load and the test that follows it are fused.
//     kBind          x holds r1
//     kChildOfType   r2 = r0.b, and is an Int
//     kNumber        r3 = r2.value
//     kInteger       r3 is 0
//     kAccept
//
// Alternatives `p | q` become kChoice, the code of `p`, a kJump to the end, and the code of `q`. The compiler tracks
// what is known about each register, and leaves out the tests of types that must succeed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/rules/members.hpp>
#include <reflir/impl/rules/search.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

struct Instruction {
  /// The first six ops load the register `to` from the node or value in the register `from`. The tests look at `to`.
  enum Op : std::uint8_t {
    kChild,        ///< Loads the Ref at `offset`.
    kChildOfType,  ///< kChild followed by kType.
    kNumber,       ///< Loads the 64-bit number at `offset`. `depth` is its Any::Kind.
    kField,        ///< Loads any other field.
    kItem,         ///< Loads the item of a list whose index is `operand`.
    kCompute,      ///< Loads the result of the pattern's function.
    kType,         ///< The type's ancestor at `depth` has the hash `operand`, and its own depth is at most `deepest`.
    kOwner,        ///< Throws unless the node has the pattern's type, or the subtype with the hash `operand`.
    kInteger,      ///< The value is the int64 `operand`.
    kCheck,        ///< Runs any other test that `node` asks for.
    kBind,         ///< Captures the value, for a capture that is still empty. `operand` is the hash of its name.
    kRebind,       ///< Like kBind, but if the capture holds a value already, the two must be the same.
    kGuard,        ///< Notes a guard, which is run at kAccept.
    kChoice,       ///< Pushes a choice point. After a later failure, the match resumes at the index `operand`.
    kJump,         ///< Goes on at the index `operand`.
    kAccept,
  };

  Op op = kAccept;
  std::uint8_t depth = 0;
  std::uint8_t deepest = kMaxTypeDepth;
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::int32_t offset = 0;
  std::uint64_t operand = 0;
  const PatternNode* node = nullptr;  ///< The part of the pattern that this instruction comes from.

  /// The test of kType and kChildOfType.
  [[nodiscard]] REFLIR_INLINE bool Admits(const TypeInfo& type) const {
    return type.lineage[depth] == operand && type.depth <= deepest;
  }

  /// The test of kOwner. See members.hpp.
  REFLIR_INLINE void CheckOwner(const TypeInfo& type) const {
    if (type.depth != node->type->depth && type.hash() != operand) ThrowInheritedMember(*node, type);
  }
};

/// Each register is written by one instruction only, so backtracking has to undo nothing but captures.
class Program final : public ProgramCell::Base {
 public:
  /// Returns the pattern's program, which is compiled on first use and lives as long as the pattern.
  REFLIR_INLINE static const Program& Of(const PatternNode& pattern) {
    const Base* known = pattern.program.held.load(std::memory_order_acquire);
    return known != nullptr ? static_cast<const Program&>(*known) : Compile(pattern);
  }

  LeanVector<Instruction> code;
  /// For messages: the path of each register, such as "a.index[0]". Register 0 is the root.
  LeanVector<std::string> paths{""};
  std::uint32_t registers = 1;
  bool has_guards = false;

 private:
  /// A register, and what the compiler knows about its value at this point of the program.
  struct RegisterInfo {
    std::uint32_t index = 0;
    const TypeInfo* type = nullptr;  ///< The value is a node of this type, or null.
    bool is_defined = false;         ///< The value is not null.
    bool is_int64 = false;
    /// An Any does not say which alternative of a variant it came from. So if the value has variants, this is its type,
    /// and the register `record` says which alternatives they hold. See AlternativesOf.
    const FieldType* with_variants = nullptr;
    std::uint32_t record = 0;
    const TypeInfo* checked_owner = nullptr;  ///< The type for which a kOwner has been emitted.
  };

  REFLIR_COLD REFLIR_NOINLINE static const Program& Compile(const PatternNode& pattern) {
    auto program = Box(new Program());
    RegisterInfo root;
    program->Add(pattern, root);
    program->code.Emplace();
    const Base* first = nullptr;
    const bool won = pattern.program.held.compare_exchange_strong(first, program.get(), std::memory_order_acq_rel);
    return won ? *program.Release() : static_cast<const Program&>(*first);
  }

  void Add(const PatternNode& node, RegisterInfo& subject) {
    switch (node.kind) {
      case PatternNode::kAll: return AddParts(node, subject);
      case PatternNode::kEither: return AddEither(node, subject);
      case PatternNode::kType: return AddType(node, subject);
      case PatternNode::kCapture: return AddCapture(node, subject);
      case PatternNode::kField: return AddField(node, subject);
      case PatternNode::kComputed:
        return AddPart(*node.parts[0], Load(Instruction::kCompute, node, subject, node.text));
      case PatternNode::kItems: return AddItems(node, subject);
      case PatternNode::kCase: return AddCase(node, subject);
      case PatternNode::kGuard: has_guards = true; return Test(Instruction::kGuard, node, subject);
      case PatternNode::kHolds:
        if (subject.is_int64 && node.holds == &AnyTraits<std::int64_t>::Holds) return;
        return Test(Instruction::kCheck, node, subject);
      case PatternNode::kLiteral: {
        const bool is_integer = subject.is_int64 && node.literal.kind() == Any::Kind::kInt;
        return Test(is_integer ? Instruction::kInteger : Instruction::kCheck, node, subject, node.literal.bits());
      }
      default: return Test(Instruction::kCheck, node, subject);
    }
  }

  /// Like Add, but on a copy of the RegisterInfo, so that what the part establishes is forgotten after it.
  void AddPart(const PatternNode& node, RegisterInfo subject) { Add(node, subject); }
  void AddParts(const PatternNode& node, RegisterInfo& subject) {
    around_.push_back({subject.index, &node});
    for (const Search& part : node.parts) Add(*part, subject);
    around_.pop_back();
  }

  void AddEither(const PatternNode& node, const RegisterInfo& subject) {
    if (node.parts.empty()) return Test(Instruction::kCheck, node, subject);
    LeanVector<std::size_t> jumps;
    for (std::size_t i = 0; i + 1 < node.parts.size(); ++i) {
      const std::size_t choice = code.size();
      code.push_back({.op = Instruction::kChoice});
      AddPart(*node.parts[i], subject);
      jumps.push_back(code.size());
      code.push_back({.op = Instruction::kJump});
      code[choice].operand = code.size();
    }
    AddPart(*node.parts.back(), subject);
    for (const std::size_t jump : jumps) code[jump].operand = code.size();
    joined_at_ = code.size();
  }

  void AddType(const PatternNode& node, RegisterInfo& subject) {
    const TypeInfo& type = *node.type;
    if (subject.is_defined && subject.type != nullptr && subject.type->IsSubtypeOf(type) && !node.is_exact) return;
    if (code.size() > joined_at_ && code.back().op == Instruction::kChild && code.back().to == subject.index) {
      code.back().op = Instruction::kChildOfType;
      code.back().node = &node;
      code.back().operand = type.hash();
    } else {
      Test(Instruction::kType, node, subject, type.hash());
    }
    code.back().depth = static_cast<std::uint8_t>(type.depth);
    if (node.is_exact) code.back().deepest = code.back().depth;
    if (subject.type == nullptr || type.IsSubtypeOf(*subject.type)) subject.type = &type;
    subject.is_defined = true;
  }

  void AddCapture(const PatternNode& node, RegisterInfo& subject) {
    AddParts(node, subject);
    Bind(node, subject, node.text.empty() ? 0 : HashKey(node.text));
    if (subject.with_variants != nullptr) Bind(*node.alternatives, {subject.record}, 0);
  }

  void Bind(const PatternNode& capture, const RegisterInfo& subject, std::uint64_t name) {
    const bool is_first = !Contains(captures_, &capture);
    if (is_first) captures_.push_back(&capture);
    Test(is_first ? Instruction::kBind : Instruction::kRebind, capture, subject, name);
  }

  void AddField(const PatternNode& node, RegisterInfo& subject) {
    const bool is_known_subtype = subject.type != nullptr && subject.type->depth > node.type->depth;
    AddType(node, subject);
    const auto names_type = [&](const auto& outer) {
      return outer.first == subject.index && NamesType(*outer.second, *node.type);
    };
    if (node.may_be_inherited && !is_known_subtype && !AnyOf(around_, names_type)) {
      if (Exchange(subject.checked_owner, node.type) != node.type) {
        Test(Instruction::kOwner, node, subject, SoleSubtypeOf(node));
      }
    }
    if (IsWildcard(*node.parts[0])) return;
    const FieldInfo& field = *node.field;
    const bool is_child = field.shortcut == Shortcut::kRef;
    const bool is_number = field.shortcut >= Shortcut::kInt64;
    RegisterInfo part = Load(is_child ? Instruction::kChild : (is_number ? Instruction::kNumber : Instruction::kField),
                             node, subject, field.name);
    code.back().offset = static_cast<std::int32_t>(field.offset);
    code.back().depth = static_cast<std::uint8_t>(field.shortcut);
    part.type = is_child ? field.type->node_type : nullptr;
    part.is_int64 = field.shortcut == Shortcut::kInt64;
    if (HasVariant(*field.type)) {
      const auto read = [&field](const Any& owner) { return AlternativesOf(*field.type, field.In(owner.object())); };
      part.with_variants = field.type;
      part.record = Load(Instruction::kCompute, Keep(MatchPart("", read, MatchAll({}))), subject, field.name).index;
    }
    Add(*node.parts[0], part);
  }

  void AddItems(const PatternNode& node, const RegisterInfo& subject) {
    Test(Instruction::kCheck, node, subject);
    const auto load = [&](const RegisterInfo& list, std::size_t i) {
      const RegisterInfo item = Load(Instruction::kItem, node, list, "");
      code.back().operand = i;
      paths.back() += StrCat('[', i, ']');
      return item;
    };
    for (std::size_t i = 0; i < node.parts.size(); ++i) {
      if (IsWildcard(*node.parts[i])) continue;
      RegisterInfo item = load(subject, i);
      if (subject.with_variants != nullptr && subject.with_variants->kind == FieldKind::kSequence) {
        item.with_variants = subject.with_variants->parts[0];
        item.record = load({subject.record}, i).index;
      }
      AddPart(*node.parts[i], item);
    }
  }

  void AddCase(const PatternNode& node, RegisterInfo& subject) {
    const auto has_it = [index = node.literal](const Any& record, const MatchContext& /*context*/) -> Any {
      return RecordedIndex(record) == index;
    };
    if (subject.with_variants != nullptr) {
      const std::string text = StrCat("the alternative ", Brief(node.literal));
      Test(Instruction::kCheck, Keep(NewPattern({.kind = PatternNode::kTest, .function = has_it, .text = text})),
           {subject.record});
    }
    AddParts(node, subject);
  }

  const PatternNode& Keep(Search made) { return *made_.push_back(std::move(made)); }

  RegisterInfo Load(Instruction::Op op, const PatternNode& node, const RegisterInfo& from, std::string_view name) {
    code.push_back({.op = op, .from = from.index, .to = registers, .node = &node});
    const std::string& outer = paths[from.index];
    paths.push_back(StrCat(outer, outer.empty() || name.empty() ? "" : ".", name));
    return {registers++};
  }

  void Test(Instruction::Op op, const PatternNode& node, const RegisterInfo& subject, std::uint64_t operand = 0) {
    code.push_back({.op = op, .to = subject.index, .operand = operand, .node = &node});
  }

  LeanVector<Search> made_;                  ///< Patterns that only instructions refer to.
  LeanVector<const PatternNode*> captures_;  ///< The captures met so far. A second use compiles to kRebind.
  /// The enclosing patterns whose parts all apply to one register, each with that register.
  LeanVector<Pair<std::uint32_t, const PatternNode*>> around_;
  std::size_t joined_at_ = 0;  ///< The latest target of a kJump. No instructions are fused across it.
};

/// Throws now the TypeError about inherited members that the pattern's first use would throw. See members.hpp.
inline void CheckMembers(const PatternNode& pattern) {
  if (pattern.has_inherited) static_cast<void>(Program::Of(pattern));
}

}  // namespace reflir::detail
