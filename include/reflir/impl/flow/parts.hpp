// What an instruction holds: its operands, results, successors and regions, wherever its fields have them.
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

/// A parameter is any definition that is no result, such as the counter of a loop with a region.
enum class Role : std::uint8_t { kOperand, kResult, kParameter, kSuccessor };

inline bool IsVariable(const Object* node) { return node->GetTypeInfo().kind == NodeKind::kVariable; }

/// For a field that is a list of nodes.
template <class Visit>
REFLIR_INLINE inline void ForEachItem(const FieldTable& table, const FieldInfo& field, const void* origin,
                                      Visit visit) {
  const auto take = [&](const Object* item) {
    if (item == nullptr || BuiltinOf(item) != Builtin::kNone)
      throw ValueError(table.owner(), '.', field.name, " has an item that is no node");
    visit(item);
  };
  if (field.type->kind == FieldKind::kSequence && field.type->parts[0]->kind == FieldKind::kRef) {
    const FieldType::Contents items = field.type->open(field.In(origin));
    for (const ObjectRef& item : LeanSpan(static_cast<const ObjectRef*>(items.data), items.count)) take(item.get());
    return;
  }
  const Any list = field.Read(origin);
  if (list.as<ArrayNode>() == nullptr) throw TypeError(table.owner(), '.', field.name, " must be a list");
  for (const Any& item : ItemsOf(list.object())) take(item.object());
}

/// Sets a field that is a list. A std::vector takes copies, so then the Array in between need not count its items.
inline void SetItems(const FieldTable& table, const FieldInfo& field, void* origin,
                     LeanSpan<const Object* const> items) {
  struct Loan {
    ~Loan() {
      for (Any& item : const_cast<ArrayNode&>(*array).items) static_cast<void>(is_brief ? item.Detach() : nullptr);
    }
    Ref<ArrayNode> array;
    bool is_brief;
  } loan{Make<ArrayNode>(), field.type->kind == FieldKind::kSequence && field.type->parts[0]->kind == FieldKind::kRef};
  std::vector<Any>& all = loan.array.CopyOnWrite()->items;
  all.reserve(items.size());
  for (const Object* item : items) all.emplace_back(loan.is_brief ? ObjectRef(Adopt{}, item) : Share(item));
  ConvertAndAssign(table, field, origin, loan.array);
}

/// Hears of nothing. A visitor of PartWalk derives from it.
struct PartVisitor {
  /// It is given a copy to change, and gets copies of the nodes in that.
  static constexpr bool kWrites = false;

  /// Returns the node that is to stand there.
  static const Object* Variable(const Object* variable, Role /*role*/) { return variable; }
  /// Each node that is no variable, the instruction first.
  static void Node(const Object* /*node*/) {}
  /// Instead, for one that is too deep to be walked by recursion.
  static void Deep(const Object* /*node*/) {}
  /// Those of the last successor.
  static void Arguments(const FieldTable& /*table*/, const FieldInfo& /*field*/, void* /*origin*/) {}
  static void Region(const FieldTable& /*table*/, const FieldInfo& /*field*/, void* /*origin*/) {}
};

inline bool IsClosed(const Object* node, int depth = 0);

/// The one walk by which an instruction is read and written, so the two agree on the order of its parts.
template <class Visitor>
class PartWalk {
 public:
  explicit PartWalk(Visitor& visitor) : visitor_(visitor) {}

  REFLIR_INLINE void Run(const Object* node) {
    visitor_.Node(node);
    Record(FieldsOf(node->GetTypeInfo()), const_cast<Object*>(node), Role::kOperand, 0);
  }

  /// `depth` is that of the node that holds it. Returns null unless it is to be replaced.
  REFLIR_INLINE ObjectRef Child(const Object* node, Role role, int depth) {
    if (node == nullptr) return nullptr;
    if (!IsVariable(node)) return Inner(node, role, depth);
    const Object* now = visitor_.Variable(node, role);
    return Visitor::kWrites && now != node ? Share(now) : nullptr;
  }

 private:
  static constexpr int kDeepest = 3;

  void Record(const FieldTable& table, void* origin, Role role, int depth) {
    for (const FieldInfo& field : table.links()) {
      const FieldOptions& options = field.options;
      if (field.is_arguments) continue;
      if (options.region != nullptr) {
        visitor_.Region(table, field, origin);
        continue;
      }
      const Role defined = depth == 0 && options.reach != Reach::kOwnNode ? Role::kResult : Role::kParameter;
      const Role own = options.successor ? Role::kSuccessor : (options.definition ? defined : role);
      if (field.shortcut == Shortcut::kRef) {
        Handle(*field.type, field.In(origin), own, depth);
      } else {
        Value(*field.type, field.In(origin), own, depth);
      }
      if (!options.successor || field.partner < 0) continue;
      if (const Any label = field.Read(origin); label.defined()) {
        if (!IsVariable(label.object()))
          throw TypeError(table.owner(), '.', field.name, " has arguments, so it must hold one label");
        visitor_.Arguments(table, table[field.partner], origin);
      }
    }
  }

  REFLIR_INLINE void Handle(const FieldType& type, void* field, Role role, int depth) {
    ObjectRef& held = *static_cast<ObjectRef*>(field);
    ObjectRef now = Child(held.get(), role, depth);
    if (!Visitor::kWrites || !now.defined()) return;
    if (!now->GetTypeInfo().IsSubtypeOf(*type.node_type)) ThrowWrongNode(type.node_type->key, now.get());
    held = std::move(now);
  }

  void Value(const FieldType& type, void* field, Role role, int depth) {
    if (!type.may_hold_nodes) return;
    if (type.kind == FieldKind::kRef) return Handle(type, field, role, depth);
    if (type.kind == FieldKind::kStruct) return Record(type.fields(), field, role, depth);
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

  ObjectRef Inner(const Object* node, Role role, int depth) {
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
      Record(table, copy, role, depth + 1);
      return Created(std::move(owner));
    } else {
      visitor_.Node(node);
      Record(table, const_cast<Object*>(node), role, depth + 1);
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

/// Whether it has no variable and no region.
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

/// The parts of one instruction, each kind in the order of the fields.
struct Parts : PartVisitor {
  struct Successor {
    const Object* label;
    std::uint32_t arguments;  ///< How many of those are its.
  };
  struct Nested {
    const FieldTable* table;
    const FieldInfo* field;
    const void* origin;
  };

  void Clear() {
    for (Stack<const Object*>* list : {&operands, &results, &parameters, &arguments}) list->clear();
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
  /// A copy of the instruction that has these parts, and if `lists` are given, those in its regions.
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
  Effects effects;  ///< Of all its nodes, but for those in regions.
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
      std::size_t same = 0, count = 0;
      ForEachItem(table, field, origin, [&](const Object* item) {
        same += count < now.size() && now[count] == item ? 1 : 0;
        ++count;
      });
      if (same != count || count != now.size()) SetItems(table, field, origin, now);
    }
    void Region(const FieldTable& table, const FieldInfo& field, void* origin) {
      if (lists.empty()) return;
      SetItems(table, field, origin, lists[0]);
      lists = lists.From(1);
    }

    const Object* const* next[3];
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
