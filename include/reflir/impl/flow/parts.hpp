// Finds the operands, results, successors and regions of an instruction, in whichever fields its type keeps them.
//
// The library has no instruction type of its own, so the role of each variable follows from the options of the field
// that holds it. PartWalk visits the fields in order, and Parts collects what it finds into flat lists. For
// `%r = invoke(%f, %a) ^ok(%x), ^failed()` those are:
//
//     operands     %f, %a
//     results      %r
//     successors   ^ok with one argument, ^failed with none
//     arguments    %x
//
// Parts::Write runs the same walk over a copy of the instruction, and stores the next item of each list wherever the
// reading took one. body.hpp uses both directions.
#pragma once

#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/analysis/free_variables.hpp>
#include <reflir/impl/node/node_builder.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/rewrite/substitute.hpp>

namespace reflir::detail::flow {

using Id = std::uint32_t;
inline constexpr Id kNone = UINT32_MAX;

/// What a variable is to its instruction. A result is a definition with a `reach`, in the instruction's own fields. Any
/// other definition is a parameter, such as the counter of a loop with a region.
enum class Role : std::uint8_t { kOperand, kResult, kParameter, kSuccessor };

inline bool IsVariable(const Object* node) { return node->GetTypeInfo().kind == NodeKind::kVariable; }

inline bool IsVectorOfRefs(const FieldInfo& field) {
  return field.type->kind == FieldKind::kSequence && field.type->parts[0]->kind == FieldKind::kRef;
}

/// The items of such a field.
inline LeanSpan<const ObjectRef> RefsIn(const FieldInfo& field, const void* origin) {
  const FieldType::Contents items = field.type->open(field.In(origin));
  return {static_cast<const ObjectRef*>(items.data), items.count};
}

/// Calls `visit(node)` for each item of a field that is a list of nodes. `origin` is the node or struct with the field.
template <class Visit>
REFLIR_INLINE inline void ForEachItem(const FieldTable& table, const FieldInfo& field, const void* origin,
                                      Visit visit) {
  const auto take = [&](const Object* item) {
    if (item == nullptr || BuiltinOf(item) != Builtin::kNone)
      throw ValueError(table.owner(), '.', field.name, " has an item that is no node");
    visit(item);
  };
  if (IsVectorOfRefs(field)) {
    for (const ObjectRef& item : RefsIn(field, origin)) take(item.get());
    return;
  }
  const Any list = field.Read(origin);
  if (list.as<ArrayNode>() == nullptr) throw TypeError(table.owner(), '.', field.name, " must be a list");
  for (const Any& item : ItemsOf(list.object())) take(item.object());
}

/// Stores a node in a Ref of this type, or throws a TypeError if it does not fit.
REFLIR_INLINE inline void SetRef(const FieldType& type, ObjectRef& held, ObjectRef node) {
  if (!node->GetTypeInfo().IsSubtypeOf(*type.node_type)) ThrowWrongNode(type.node_type->key, node.get());
  held = std::move(node);
}

/// Sets a field that is a list of nodes, by way of a temporary Array. A std::vector of Refs copies the items out of
/// that Array, so in that case the Array only borrows them, which saves changing their reference counts.
inline void SetItems(const FieldTable& table, const FieldInfo& field, void* origin,
                     LeanSpan<const Object* const> items) {
  Ref<ArrayNode> array = Make<ArrayNode>();
  struct Loan {
    ~Loan() {
      for (Any& item : all) static_cast<void>(is_brief ? item.Detach() : nullptr);
    }
    ArrayItems& all;
    Any array;
    bool is_brief;
  } loan{array.CopyOnWrite()->items, std::move(array), IsVectorOfRefs(field)};
  loan.all.MakeRoom(items.size());
  for (const Object* item : items) loan.all.push_back(loan.is_brief ? ObjectRef(Adopt{}, item) : Share(item));
  ConvertAndAssign(table, field, origin, loan.array);
}

/// The base for a visitor of PartWalk. Each of its callbacks does nothing.
struct PartVisitor {
  /// A visitor that sets this is run on a copy of the instruction, which the walk changes. The walk then copies the
  /// inner nodes too.
  static constexpr bool kWrites = false;

  /// Called for each variable. If the visitor writes, the node that it returns replaces the variable.
  static const Object* Variable(const Object* variable, Role /*role*/) { return variable; }
  /// Called for each node that is not a variable, starting with the instruction.
  static void Node(const Object* /*node*/) {}
  /// Called in place of Node for a map, or for a subterm that is too deep to walk by recursion. Its free variables are
  /// then visited as operands.
  static void Deep(const Object* /*node*/) {}
  /// Called for the field with the arguments of the successor that was visited last.
  static void Arguments(const FieldTable& /*table*/, const FieldInfo& /*field*/, void* /*origin*/) {}
  /// Called for a field with the option `region`. The walk does not enter it.
  static void Region(const FieldTable& /*table*/, const FieldInfo& /*field*/, void* /*origin*/) {}
};

inline bool IsClosed(const Object* node, int depth = 0);

/// Visits the parts of an instruction. Reading and writing both use this walk, so they agree on the order of the parts.
template <class Visitor>
class PartWalk {
 public:
  explicit PartWalk(Visitor& visitor) : visitor_(visitor) {}

  REFLIR_INLINE void Run(const Object* node) {
    visitor_.Node(node);
    Fields(FieldsOf(node->GetTypeInfo()), const_cast<Object*>(node), Role::kOperand, 0);
  }

  /// Visits one child, where `depth` is that of the node that holds it. Returns its replacement, or null to keep it.
  REFLIR_INLINE ObjectRef Child(const Object* node, Role role, int depth) {
    if (node == nullptr) return nullptr;
    if (!IsVariable(node)) return Inner(node, role, depth);
    const Object* now = visitor_.Variable(node, role);
    return Visitor::kWrites && now != node ? Share(now) : nullptr;
  }

 private:
  static constexpr int kDeepest = 3;

  /// Returns the role of a field's variables. That is `role`, unless the field's options give another.
  REFLIR_INLINE static Role RoleIn(const FieldOptions& options, Role role, int depth) {
    if (!options.definition) return role;
    return depth == 0 && options.reach != Reach::kOwnNode ? Role::kResult : Role::kParameter;
  }

  /// Visits the fields of a node or a struct.
  REFLIR_INLINE void Fields(const FieldTable& table, void* origin, Role role, int depth) {
    for (const FieldInfo& field : table.links()) {
      if (field.shortcut == Shortcut::kRef && !field.options.successor) [[likely]] {
        Handle(*field.type, field.In(origin), RoleIn(field.options, role, depth), depth);
      } else {
        Field(table, field, origin, role, depth);
      }
    }
  }

  /// Visits a field that is no plain Ref: a list, a struct, a successor or a region.
  REFLIR_NOINLINE void Field(const FieldTable& table, const FieldInfo& field, void* origin, Role role, int depth) {
    const FieldOptions& options = field.options;
    if (field.is_arguments) return;
    if (options.region != nullptr) return visitor_.Region(table, field, origin);
    Value(*field.type, field.In(origin), options.successor ? Role::kSuccessor : RoleIn(options, role, depth), depth);
    const Object* const label = options.successor && field.partner >= 0 ? NodeAt(field, origin) : nullptr;
    if (label == nullptr) return;
    if (!IsVariable(label))
      throw TypeError(table.owner(), '.', field.name, " has arguments, so it must hold one label");
    visitor_.Arguments(table, table[field.partner], origin);
  }

  /// Visits a field that is a Ref.
  REFLIR_INLINE void Handle(const FieldType& type, void* field, Role role, int depth) {
    ObjectRef& held = *static_cast<ObjectRef*>(field);
    ObjectRef now = Child(held.get(), role, depth);
    if (Visitor::kWrites && now.defined()) SetRef(type, held, std::move(now));
  }

  /// Visits a field of any type.
  REFLIR_NOINLINE void Value(const FieldType& type, void* field, Role role, int depth) {
    if (!type.may_hold_nodes) return;
    if (type.kind == FieldKind::kRef) return Handle(type, field, role, depth);
    if (type.kind == FieldKind::kStruct) return Fields(type.fields(), field, role, depth);
    if (type.kind == FieldKind::kSequence || type.kind == FieldKind::kOptional || type.kind == FieldKind::kVariant) {
      const FieldType::Contents held = type.open(field);
      if (type.kind == FieldKind::kVariant)
        return Value(*type.parts[held.count], const_cast<void*>(held.data), role, depth);
      const FieldType& item = *type.parts[0];
      for (std::size_t i = 0; i < held.count; ++i) {
        void* const place = const_cast<void*>(ItemAt(type, held, i));
        item.kind == FieldKind::kRef ? Handle(item, place, role, depth) : Value(item, place, role, depth);
      }
      return;
    }
    const Any value = type.get(field);
    const Object* child = ChildOf(value);
    const ObjectRef now =
        child != nullptr && BuiltinOf(child) == Builtin::kArray ? Items(child, role, depth) : Child(child, role, depth);
    if (now.defined()) type.set(field, now);
  }

  ObjectRef Items(const Object* array, Role role, int depth) {
    Ref<ArrayNode> copy;
    for (std::size_t i = 0; i < ItemsOf(array).size(); ++i) {
      ObjectRef now = Child(ChildOf(ItemsOf(array)[i]), role, depth);
      if (!now.defined()) continue;
      if (!copy.defined()) copy = Make<ArrayNode>(ItemsOf(array));
      copy.CopyOnWrite()->items[i] = std::move(now);
    }
    return copy;
  }

  /// Visits a child that is not a variable. Returns its replacement, or null to keep it.
  REFLIR_NOINLINE ObjectRef Inner(const Object* node, Role role, int depth) {
    if (Has(node, kIsLeaf)) {
      visitor_.Node(node);
      return nullptr;
    }
    if (depth == kDeepest || BuiltinOf(node) == Builtin::kMap) return Deep(node);
    if (BuiltinOf(node) == Builtin::kArray) return Items(node, role, depth + 1);
    const FieldTable& table = FieldsOf(node->GetTypeInfo());
    if constexpr (Visitor::kWrites) {
      if (IsClosed(node, depth)) return nullptr;
      Object* const copy = Lifetime::NewCopy(*node);
      ObjectRef owner(Adopt{}, copy);
      Fields(table, copy, role, depth + 1);
      return Created(std::move(owner));
    } else {
      visitor_.Node(node);
      Fields(table, const_cast<Object*>(node), role, depth + 1);
      return nullptr;
    }
  }

  REFLIR_NOINLINE ObjectRef Deep(const Object* node) {
    visitor_.Deep(node);
    Map<ObjectRef, ObjectRef> replacements;
    for (const ObjectRef& variable : FreeVariables(Share(node))) {
      if (ObjectRef now = Child(variable.get(), Role::kOperand, 0)) replacements.Set(variable, now);
    }
    return replacements.empty() ? nullptr : SubstituteFree(Share(node), replacements);
  }

  Visitor& visitor_;
};

/// Whether the node contains no variable and no region, as with a constant.
inline bool IsClosed(const Object* node, int depth) {
  struct Finder : PartVisitor {
    const Object* Variable(const Object* variable, Role /*role*/) {
      found = true;
      return variable;
    }
    void Region(const FieldTable& /*table*/, const FieldInfo& /*field*/, void* /*origin*/) { found = true; }
    bool found = false;
  } finder;
  PartWalk(finder).Child(node, Role::kOperand, depth);
  return !finder.found;
}

/// The parts of one instruction. Each list is in the order of the fields.
struct Parts : PartVisitor {
  struct Successor {
    const Object* label;
    std::uint32_t arguments;       ///< How many items of Parts::arguments belong to this successor.
    bool takes_arguments = false;  ///< Its field has the option `arguments`.
  };
  /// A field with the option `region`. `origin` is the node or struct that has the field.
  struct Nested {
    const FieldTable* table;
    const FieldInfo* field;
    const void* origin;
  };

  void Clear() {
    operands.clear();
    results.clear();
    parameters.clear();
    arguments.clear();
    successors.clear();
    regions.clear();
    effects = {};
    is_deep = false;
  }

  REFLIR_INLINE void Read(const Object* instruction) {
    Clear();
    PartWalk(*this).Run(instruction);
  }

  using Items = LeanVector<const Object*>;
  /// Returns a copy of the instruction that has these parts. If `lists` is not empty, it has the new items of each
  /// region.
  [[nodiscard]] ObjectRef Write(const Object* instruction, LeanSpan<const Items> lists = {}) const;

  REFLIR_INLINE const Object* Variable(const Object* variable, Role role) {
    if (role == Role::kSuccessor) return successors.push_back({variable, 0}).label;
    return (role == Role::kOperand ? operands : (role == Role::kResult ? results : parameters)).push_back(variable);
  }

  REFLIR_INLINE void Node(const Object* node) {
    if (Has(node, kMayBeImpure)) effects = effects | OwnEffects(node);
  }

  void Deep(const Object* root) {
    is_deep = true;
    Walk(Share(root), [&](const ObjectRef& node) {
      const auto steers = [](const FieldInfo& field) {
        return field.options.successor || field.options.region != nullptr;
      };
      if (AnyOf(FieldsOf(node->GetTypeInfo()).links(), steers)) {
        throw TypeError("a ", node->GetTypeKey(),
                        " has a successor or a region, and so must lie at most three nodes below its instruction");
      }
      Node(node.get());
    });
  }

  void Arguments(const FieldTable& table, const FieldInfo& field, void* origin) {
    successors.back().takes_arguments = true;
    ForEachItem(table, field, origin, [&](const Object* argument) {
      if (!IsVariable(argument) && !IsClosed(argument))
        throw ValueError(table.owner(), '.', field.name, " may hold only values and constants");
      arguments.push_back(argument);
      ++successors.back().arguments;
    });
  }

  void Region(const FieldTable& table, const FieldInfo& field, void* origin) {
    regions.push_back({&table, &field, origin});
  }

  Stack<const Object*> operands, results, parameters, arguments;
  LeanVector<Successor> successors;
  LeanVector<Nested> regions;
  Effects effects;  ///< The effects of all nodes of the instruction, apart from those in its regions.
  bool is_deep = false;
};

inline ObjectRef Parts::Write(const Object* instruction, LeanSpan<const Items> lists) const {
  struct Writer : PartVisitor {
    enum : bool { kWrites = true };

    const Object* Variable(const Object* /*variable*/, Role role) {
      if (role != Role::kSuccessor) return *next[static_cast<int>(role)]++;
      return successor++->label;
    }
    void Arguments(const FieldTable& table, const FieldInfo& field, void* origin) {
      const LeanSpan<const Object* const> now(argument, successor[-1].arguments);
      argument = now.end();
      const LeanSpan<const ObjectRef> held =
          IsVectorOfRefs(field) ? RefsIn(field, origin) : LeanSpan<const ObjectRef>();
      if (!IsVectorOfRefs(field) || held.size() != now.size()) return SetItems(table, field, origin, now);
      for (std::size_t i = 0; i < now.size(); ++i) {
        if (held[i].get() != now[i]) SetRef(*field.type->parts[0], const_cast<ObjectRef&>(held[i]), Share(now[i]));
      }
    }
    void Region(const FieldTable& table, const FieldInfo& field, void* origin) {
      if (lists.empty()) return;
      SetItems(table, field, origin, lists[0]);
      lists = lists.From(1);
    }

    const Object* const* next[3];  ///< The next operand, result and parameter, indexed by Role.
    const Object* const* argument;
    const Successor* successor;
    LeanSpan<const Items> lists;
  } writer{{}, {operands.data(), results.data(), parameters.data()}, arguments.data(), successors.data(), lists};
  ObjectRef copy(Adopt{}, Lifetime::NewCopy(*instruction));
  PartWalk(writer).Run(copy.get());
  if (writer.argument != arguments.end()) {
    throw TypeError("a successor of a ", instruction->GetTypeKey(),
                    " needs arguments, but its field has no option `arguments`");
  }
  return Created(std::move(copy));
}

}  // namespace reflir::detail::flow
