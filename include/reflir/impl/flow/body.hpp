// One function as numbered values, instructions and blocks in linked lists. All analyses and passes work on this form.
//
// Nodes are immutable and do not know their users. A Body reads a function's nodes once (parts.hpp and
// block_fields.hpp) into tables that can be edited in constant time, and Finish turns the tables back into nodes. An
// `Id` is an index into one of these tables (tables.hpp):
//
//     values         The variables and labels. Each has a linked list of its uses.
//     uses           Each appearance of a value as an operand, as the target of a jump, or as an argument of a jump.
//     edges          One for each successor of an instruction. Blocks have parameters in place of phi instructions,
//                    and an edge has an argument for each.
//     instructions   Linked in order within their block.
//     blocks         Linked in order within their region. The first is the region's entry.
//     regions        The fields with the option `region`. Each belongs to an instruction, called its owner.
//
// The function itself is instruction 0, alone in block 0 of region 0, so it is treated like any other instruction with
// regions. For example:
//
//     function {                       Instruction 0, which owns region 1
//       ^entry() {                     Block 1. Its label is value 0.
//         %a = one();                  Instruction 1, with value 1 as its result
//         jump() ^next(%a);            Instruction 2, with edge 0. Use 0 is the label, value 2. Use 1 is value 1.
//       }
//       ^next(%p) { return(%p); }      Block 2, with value 3 as its parameter. Instruction 3 has use 2, of value 3.
//     }
//
// `ReplaceUses(3, 1)` moves use 2 to the list of `%a`, and marks instruction 3, block 2 and the function as changed.
// Finish builds new nodes for those three, and shares the node of `^entry`.
//
// Invariants:
//
// - An id is never reused. An erased instruction or block keeps its entry, with kNone as its block or region.
// - If an instruction or a block is marked as changed, so are the blocks and instructions around it.
// - Outside SSA form, a variable may have several definitions. The first that is read is the origin, and has all the
//   uses. Each later one, called an assignment, is a further value that points to the origin.
//
// The rest of the folder builds on this: cfg.hpp has dominators and loops, checks.hpp the verifier, solver.hpp
// dataflow, editor.ipp the Editor, and work.hpp the base of the stock passes, which stock_passes.ipp lists.
#pragma once

#include <cstdint>
#include <reflir/impl/flow/block_fields.hpp>
#include <reflir/impl/flow/tables.hpp>
#include <reflir/impl/node/borrowed.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/region_kind.hpp>
#include <reflir/impl/structure/scope_check.hpp>
#include <reflir/impl/structure/stack.hpp>

namespace reflir::detail::flow {

/// Reads a function into its Tables, edits them, and writes them back. See the top of this file.
class Body : public Tables {
 public:
  explicit Body(const ObjectRef& function) {
    kept_.push_back(function);
    Expect(&*function);
    regions.push_back({kNone});
    Link(blocks, regions[0], &Block::region, NewBlock(), 0, kNone);
    Add(&*function, 0);
    if (instructions[kRoot].regions.empty())
      throw TypeError("a ", function->GetTypeKey(), " has no field with the option `region`");
    ReadPending();
  }

  /// Returns the value of a variable, or kNone if the function has not mentioned it.
  [[nodiscard]] Id Find(const Object* node) const {
    const Id* id = ids_.Find(node);
    return id != nullptr ? *id - 1 : kNone;
  }

  // Editing. These functions check nothing; editor.ipp adds the checks for users.

  /// Returns the value of a variable, and adds it as kOuter if it is new. The caller must keep the node alive.
  REFLIR_INLINE Id ValueOf(const Object* node) {
    Id& known = ids_[node];
    if (known == 0) known = NewValue(node) + 1;
    return known - 1;
  }
  /// Keeps a node alive for as long as the Body.
  const Object* Keep(ObjectRef node) { return kept_.push_back(std::move(node)).get(); }
  /// Makes a new variable with the same fields as that of `like`. It has no definition yet.
  const Object* FreshNode(Id like) { return Keep(Created({Adopt{}, Lifetime::NewCopy(*values[like].node)})); }
  Id Fresh(Id like) { return ValueOf(FreshNode(like)); }
  /// Adds a value without entering it in the map that Find reads, so that one variable can have several values.
  REFLIR_INLINE Id NewValue(const Object* node) { return values.Emplace(node, NextOf(values)).origin; }

  /// Reads an instruction, and inserts it in front of `before`, or at the end of the block if that is kNone.
  Id Insert(const ObjectRef& node, Id block, Id before) {
    const Id id = Add(Keep(node), block, before);
    ReadPending();
    TouchBlock(block);
    return id;
  }
  Id InsertBefore(const ObjectRef& node, Id before) { return Insert(node, instructions[before].block, before); }

  void Move(Id id, Id block, Id before) {
    TouchBlock(instructions[id].block);
    Unlink(instructions, blocks[instructions[id].block], &Instruction::block, id);
    Link(instructions, blocks[block], &Instruction::block, id, block, before);
    TouchBlock(block);
  }

  /// Erases an instruction with all that is in its regions. Its values may still have uses, provided that those are
  /// erased too, or that another instruction comes to define the values.
  void Erase(Id id) {
    TouchBlock(instructions[id].block);
    if (instructions[id].regions.empty()) return Drop(id);
    const LeanVector<Id> all = Within(id);
    for (std::size_t i = all.size(); i-- > 0;) {
      for (const Id region : instructions[all[i]].regions) {
        for (const Id block : BlocksOf(region)) DropBlock(block);
      }
      Drop(all[i]);
    }
  }

  Id Replace(Id id, const ObjectRef& node) {
    const auto [block, next] = std::pair(instructions[id].block, instructions[id].next);
    Erase(id);
    return Insert(node, block, next);
  }

  /// Reads a block, and inserts it in front of `before`, or at the end of the region if that is kNone.
  Id InsertBlock(const ObjectRef& node, Id region, Id before) {
    const Id block = ReadBlock(Keep(node), region, before);
    ReadPending();
    Touch(regions[region].owner);
    return block;
  }

  /// Inserts an empty block without parameters, whose other fields are those of `like`. Without a `label` it gets a
  /// fresh one.
  Id InsertBlockLike(Id like, Id before, Id label = kNone) {
    const Id block = NewBlock();
    Link(blocks, regions[blocks[like].region], &Block::region, block, blocks[like].region, before);
    blocks[block].node = blocks[like].node;
    blocks[block].label = Define(label != kNone ? label : Fresh(blocks[like].label), Value::kLabel, block);
    TouchBlock(block);
    return block;
  }

  void MoveBlock(Id block, Id before) {
    const Id region = blocks[block].region;
    Unlink(blocks, regions[region], &Block::region, block);
    Link(blocks, regions[region], &Block::region, block, region, before);
    Touch(regions[region].owner);
  }

  void EraseBlock(Id block) {
    for (const Id id : InstructionsOf(block)) Erase(id);
    Touch(OwnerOf(block));
    DropBlock(block);
  }

  /// Moves the instructions from `first` on to a new block, and returns that. The old block comes just before it, and
  /// is left without a terminator.
  Id Split(Id first, Id label = kNone) {
    const Id continuation = InsertBlockLike(instructions[first].block, blocks[instructions[first].block].next, label);
    for (const Id id : Chain<Instruction>{&instructions, first}) Move(id, continuation, kNone);
    return continuation;
  }

  Id AddParameter(Id block, Id value) {
    TouchBlock(block);
    return blocks[block].parameters.push_back(Define(value, Value::kBlockParameter, block));
  }
  void AddArgument(Id edge, Id value) {
    const Id use = NewUse(value, JumpOf(edge), edge);
    LinkNewUses();
    edges[edge].arguments.push_back(use);
    Touch(JumpOf(edge));
  }

  /// Erases each parameter of the block for which `is_gone(value)` holds, and the arguments that edges pass for it.
  template <class Test>
  void EraseParametersIf(Id block, Test is_gone) {
    IdList& parameters = blocks[block].parameters;
    if (!AnyOf(parameters, is_gone)) return;
    for (const Id edge : EdgesInto(block)) {
      std::size_t i = 0;
      edges[edge].arguments.EraseIf([&](Id use) {
        if (!is_gone(parameters[i++])) return false;
        DropUse(use);
        return true;
      });
      Touch(JumpOf(edge));
    }
    parameters.EraseIf([&](Id value) {
      if (!is_gone(value)) return false;
      values[value].kind = Value::kErased;
      return true;
    });
    TouchBlock(block);
  }

  /// Makes an edge lead to another block, with these values as its arguments.
  void Redirect(Id edge, Id block, LeanSpan<const Id> arguments) {
    for (const Id use : Exchange(edges[edge].arguments, {})) DropUse(use);
    SetUse(edges[edge].label, blocks[block].label);
    for (const Id value : arguments) AddArgument(edge, value);
    Touch(JumpOf(edge));
  }
  [[nodiscard]] LeanVector<Id> ArgumentsOf(Id edge) const {
    LeanVector<Id> arguments(edges[edge].arguments.begin(), edges[edge].arguments.end());
    for (Id& one : arguments) one = ValueAt(one);
    return arguments;
  }

  REFLIR_INLINE void SetUse(Id use, Id value) {
    if (uses[use].value == value) return;
    DropUse(use);
    LinkUse(uses[use], use, value);
    Touch(uses[use].instruction);
  }
  void ReplaceUses(Id before, Id after) {
    for (const Id use : UsesOf(before)) SetUse(use, after);
  }

  /// Replaces the variable node of a value, in its definition and in all its uses.
  void Rename(Id id, const Object* variable) {
    values[id].node = variable;
    if (Id& known = ids_[variable]; known == 0) known = id + 1;
    values[id].kind >= Value::kBlockParameter ? TouchBlock(values[id].owner) : Touch(values[id].owner);
    for (const Id use : UsesOf(id)) Touch(uses[use].instruction);
  }

  // Turning the tables back into nodes.

  /// Returns the current parts of an instruction. The result is valid until the next call, or the next change.
  Parts& PartsOf(Id id) {
    parts_.Clear();
    for (const Id use : instructions[id].operands) parts_.operands.push_back(values[ValueAt(use)].node);
    for (const Id value : ResultsOf(id)) parts_.results.push_back(values[value].node);
    for (const Id value : ParametersOf(id)) parts_.parameters.push_back(values[value].node);
    for (const Id edge : instructions[id].edges) {
      parts_.successors.push_back(
          {values[ValueAt(edges[edge].label)].node, static_cast<std::uint32_t>(edges[edge].arguments.size())});
      for (const Id use : edges[edge].arguments) parts_.arguments.push_back(values[ValueAt(use)].node);
    }
    return parts_;
  }

  /// Returns the node of an instruction with all changes so far. It is rebuilt only if it has changed.
  REFLIR_INLINE const Object* NodeOf(Id id) {
    if (instructions[id].is_changed) instructions[id].regions.empty() ? Write(id) : WriteWithin(id);
    return instructions[id].node;
  }
  ObjectRef Finish() { return Share(NodeOf(kRoot)); }

  const BlockFields& FieldsOfBlock(const Object* node) {
    if (block_fields_.type != &node->GetTypeInfo()) block_fields_ = BlockFields(node->GetTypeInfo());
    return block_fields_;
  }

 private:
  template <class List>
  REFLIR_INLINE static Id NextOf(const List& list) {
    return static_cast<Id>(list.size());
  }

  /// Inserts the item `id` into a linked list, in front of `before` or at the end, and sets its `owner` to `list_id`.
  template <class Item, class List>
  REFLIR_INLINE static void Link(Stack<Item>& items, List& list, Id Item::*owner, Id id, Id list_id, Id before) {
    Item& item = items[id];
    item.*owner = list_id;
    item.next = before;
    item.previous = Exchange(before != kNone ? items[before].previous : list.last, id);
    (item.previous != kNone ? items[item.previous].next : list.first) = id;
  }

  template <class Item, class List>
  static void Unlink(Stack<Item>& items, List& list, Id Item::*owner, Id id) {
    Item& item = items[id];
    (item.previous != kNone ? items[item.previous].next : list.first) = item.next;
    (item.next != kNone ? items[item.next].previous : list.last) = item.previous;
    item.*owner = kNone;
  }

  /// Reserves the tables from an estimate of the function's size, since growing them step by step would take as long as
  /// the reading itself. The estimate leaves out inner regions.
  void Expect(const Object* function) {
    std::size_t count = 0, labels = 0, variables = 0;
    const auto size_of = [](const FieldInfo* field, const Object* node) -> std::size_t {
      if (field == nullptr || field->type->kind == FieldKind::kSequence)
        return field != nullptr ? field->type->open(field->In(node)).count : 0;
      const Any list = field->Read(node);
      return list.as<ArrayNode>() != nullptr ? ItemsOf(list.object()).size() : 0;
    };
    parts_.Read(function);
    for (const Parts::Nested& nested : parts_.regions) {
      ForEachItem(*nested.table, *nested.field, nested.origin, [&](const Object* item) {
        const BlockFields& fields = FieldsOfBlock(item);
        labels += fields.label != nullptr ? 1 : 0;
        variables += size_of(fields.parameters, item);
        count += 1 + size_of(fields.body, item);
      });
    }
    count += count / 8;
    values.MakeRoom(count + variables);
    uses.MakeRoom(2 * (count + variables + labels));
    edges.MakeRoom(2 * labels);
    defined.MakeRoom(count);
    instructions.MakeRoom(count);
    blocks.MakeRoom(labels + labels / 8);
  }

  /// Marks an instruction as changed, with the blocks and instructions around it. It stops at one that is marked
  /// already.
  REFLIR_INLINE void Touch(Id id) {
    while (id != kNone && !Exchange(instructions[id].is_changed, true)) {
      const Id block = instructions[id].block;
      id = block == kNone || Exchange(blocks[block].is_changed, true) ? kNone : OwnerOf(block);
    }
  }
  void TouchBlock(Id block) {
    if (!Exchange(blocks[block].is_changed, true)) Touch(OwnerOf(block));
  }

  Id NewBlock() {
    blocks.Emplace();
    return NextOf(blocks) - 1;
  }

  /// Gives a value its definition, and returns the value. If it has one already, an assignment is added and returned.
  REFLIR_INLINE Id Define(Id id, Value::Kind kind, Id owner) {
    if (values[id].is_local()) [[unlikely]] {
      const Id origin = Exchange(id, NewValue(values[id].node));
      values[assignments.push_back(id)].origin = origin;
    }
    values[id].kind = kind;
    values[id].owner = owner;
    return id;
  }

  /// Adds a use, which is not in its value's list until LinkNewUses is called.
  REFLIR_INLINE Id NewUse(Id value, Id instruction, Id edge) {
    uses.Emplace(value, instruction, edge);
    return NextOf(uses) - 1;
  }
  /// In a loop of their own, the links of several uses overlap. Amid the reading, each would wait for its value's id.
  void LinkNewUses() {
    if (values.size() + uses.size() + instructions.size() + blocks.size() >= kNone)
      throw LimitError("a function cannot have 2^32 values, uses, instructions and blocks in all");
    Id id = linked_;
    for (Use *use = uses.begin() + id, *const end = uses.end(); use != end; ++use) LinkUse(*use, id++, use->value);
    linked_ = id;
  }
  REFLIR_INLINE void LinkUse(Use& use, Id id, Id value) {
    Value& own = values[value];
    const Id next = Exchange(own.first_use, id);
    ++own.use_count;
    uses[next != kNone ? next : id].previous = id;  // A branch here would be taken at random.
    use.value = value;
    use.previous = kNone;
    use.next = next;
  }
  REFLIR_INLINE void DropUse(Id id) {
    const Use& use = uses[id];
    (use.previous != kNone ? uses[use.previous].next : values[use.value].first_use) = use.next;
    if (use.next != kNone) uses[use.next].previous = use.previous;
    --values[use.value].use_count;
  }

  void Drop(Id id) {
    ForEachUse(id, [&](Id use) { DropUse(use); });
    for (const Id edge : instructions[id].edges) DropUse(edges[edge].label);
    for (const Id value : DefinedBy(id)) values[value].kind = Value::kErased;
    Unlink(instructions, blocks[instructions[id].block], &Instruction::block, id);
  }
  void DropBlock(Id block) {
    for (const Id value : blocks[block].parameters) values[value].kind = Value::kErased;
    if (blocks[block].label != kNone) values[blocks[block].label].kind = Value::kErased;
    Unlink(blocks, regions[blocks[block].region], &Block::region, block);
  }

  /// Reads an instruction into a block. Its regions wait for ReadPending, and its uses for LinkNewUses.
  Id Add(const Object* node, Id block, Id before = kNone) {
    parts_.Read(node);
    const Id id = NextOf(instructions);
    Instruction& added = instructions.Emplace(node, Ids{NextOf(uses), NextOf(parts_.operands)},
                                              Ids{NextOf(defined), NextOf(parts_.results)});
    added.effects = parts_.effects;
    added.is_deep = parts_.is_deep;
    for (const Object* operand : parts_.operands) uses.Emplace(ValueOf(operand), id, kNone);
    for (const Object* result : parts_.results) defined.push_back(Define(ValueOf(result), Value::kResult, id));
    if (!parts_.successors.empty() || !parts_.regions.empty() || !parts_.parameters.empty()) AddControl(id);
    Link(instructions, blocks[block], &Instruction::block, id, block, before);
    return id;
  }

  /// Adds the parts that most instructions lack: parameters, edges and regions.
  REFLIR_NOINLINE void AddControl(Id id) {
    Instruction& added = instructions[id];
    added.parameters = NextOf(parts_.parameters);
    added.edges = {NextOf(edges), NextOf(parts_.successors)};
    added.regions = {NextOf(regions), NextOf(parts_.regions)};
    for (const Object* one : parts_.parameters) defined.push_back(Define(ValueOf(one), Value::kParameter, id));
    const Object* const* argument = parts_.arguments.data();
    for (const Parts::Successor& successor : parts_.successors) {
      const Id edge = NextOf(edges);
      IdList& arguments =
          edges.Emplace(NewUse(ValueOf(successor.label), id, edge), successor.takes_arguments).arguments;
      arguments.MakeRoom(successor.arguments);
      while (arguments.size() < successor.arguments) arguments.push_back(NewUse(ValueOf(*argument++), id, edge));
    }
    for (const Parts::Nested& nested : parts_.regions) {
      pending_.push_back({NextOf(regions), nested});
      regions.push_back({id, nested.field->options.region, static_cast<const Object*>(nested.origin)});
    }
  }

  Id ReadBlock(const Object* node, Id region, Id before) {
    const Id block = NewBlock();
    Link(blocks, regions[region], &Block::region, block, region, before);
    blocks[block].node = node;
    Stack<Id> found;
    FieldsOfBlock(node).Read(
        node, [&](const Object* label) { blocks[block].label = Define(ValueOf(label), Value::kLabel, block); },
        [&](const Object* variable) { found.push_back(Define(ValueOf(variable), Value::kBlockParameter, block)); },
        [&](const Object* item) { Add(item, block); });
    blocks[block].parameters.Append(found.begin(), found.end());
    LinkNewUses();
    return block;
  }

  /// Reads the regions that Add has queued, and those inside them, without recursion. A region holds blocks if its
  /// declared item type or its first item has a label. Otherwise its instructions go in a single block.
  void ReadPending() {
    while (!pending_.empty()) {
      const Id region = pending_.back().first;
      const Parts::Nested nested = pending_.Pop().second;
      const FieldType& list = nested.field->declared_type();
      const TypeInfo* declared = list.parts.empty() ? nullptr : list.parts[0]->node_type;
      const bool has_labels = declared != nullptr && BlockFields(*declared).label != nullptr;
      items_.clear();
      ForEachItem(*nested.table, *nested.field, nested.origin, [&](const Object* item) { items_.push_back(item); });
      if (has_labels || (!items_.empty() && FieldsOfBlock(items_[0]).label != nullptr)) {
        for (std::size_t i = 0; i < items_.size(); ++i) {
          block_fields_.Prefetch(LeanSpan(items_.begin() + i, items_.end()));
          ReadBlock(items_[i], region, kNone);
        }
      } else {
        const Id only = NewBlock();
        Link(blocks, regions[region], &Block::region, only, region, kNone);
        for (const Object* item : items_) Add(item, only);
      }
    }
    LinkNewUses();
  }

  /// Rebuilds the node of an instruction. `lists` has the items of each of its regions.
  void Write(Id id, LeanSpan<const Parts::Items> lists = {}) {
    instructions[id].node = Keep(PartsOf(id).Write(instructions[id].node, lists));
    instructions[id].is_changed = false;
  }

  /// Asks the processor for the entries and nodes of the instructions that were read a little after this one.
  REFLIR_INLINE void PrefetchAfter(Id id) const {
    constexpr std::size_t kStep = 12;
    if (id + 2 * kStep >= instructions.size()) return;
    REFLIR_PREFETCH(&instructions[id + 2 * kStep]);
    const Instruction& later = instructions[id + kStep];
    REFLIR_PREFETCH(later.node);
    if (!later.is_changed) return;
    REFLIR_PREFETCH(uses.data() + later.operands.first);
    REFLIR_PREFETCH(edges.data() + later.edges.first);
    if (!later.results.empty()) REFLIR_PREFETCH(&values[defined[later.results.first]]);
  }

  /// The same for blocks. Each step towards the nodes of their parameters is taken a little later than the one before.
  REFLIR_INLINE void PrefetchAfterBlock(Id id) const {
    if (id + 8 >= blocks.size()) return;
    REFLIR_PREFETCH(&blocks[id + 8]);
    REFLIR_PREFETCH(blocks[id + 4].node);
    REFLIR_PREFETCH(blocks[id + 4].parameters.data());
    for (const Id value : blocks[id + 2].parameters) REFLIR_PREFETCH(&values[value]);
    for (const Id value : blocks[id + 1].parameters) REFLIR_PREFETCH(values[value].node);
  }

  /// Appends the node of each instruction of a block, and rebuilds those that have changed. The instructions with
  /// regions must have been rebuilt already.
  void AddItems(Id block, Parts::Items& items) {
    for (const Id id : InstructionsOf(block)) {
      PrefetchAfter(id);
      if (instructions[id].is_changed) Write(id);
      items.push_back(instructions[id].node);
    }
    blocks[block].is_changed = false;
  }

  /// Returns the items for a region's field: its blocks, or the instructions of its only block if that has no node.
  Parts::Items ListOf(Id region) {
    Parts::Items list, variables, items;
    for (const Id id : BlocksOf(region)) {
      Block& block = blocks[id];
      PrefetchAfterBlock(id);
      if (block.node == nullptr) {
        AddItems(id, list);
        return list;
      }
      if (block.is_changed) {
        variables.clear();
        items.clear();
        for (const Id value : block.parameters) variables.push_back(values[value].node);
        AddItems(id, items);
        block.node = Keep(FieldsOfBlock(block.node).Make(block.node, values[block.label].node, variables, items));
      }
      list.push_back(block.node);
    }
    return list;
  }

  /// Rebuilds an instruction with regions, and all that has changed inside it, from the innermost outwards.
  void WriteWithin(Id root) {
    LeanVector<Id> owners{root};
    for (std::size_t i = 0; i < owners.size() && regions.size() > 2;
         ++i) {  // NOLINT(modernize-loop-convert): it grows.
      for (const Id region : instructions[owners[i]].regions) {
        for (const Id block : BlocksOf(region)) {
          for (const Id id :
               Chain<Instruction>{&instructions, blocks[block].is_changed ? blocks[block].first : kNone}) {
            if (instructions[id].is_changed && !instructions[id].regions.empty()) owners.push_back(id);
          }
        }
      }
    }
    for (LeanVector<Parts::Items> lists; !owners.empty(); lists.clear()) {
      for (const Id region : instructions[owners.back()].regions) lists.push_back(ListOf(region));
      Write(owners.Pop(), lists);
    }
  }

  AddressArray<Id> ids_;   ///< The id of each variable's value, plus one, so that 0 means none.
  Stack<ObjectRef> kept_;  ///< Keeps the nodes alive, since the tables hold plain pointers.
  Id linked_ = 0;          ///< The uses from this one on are in no list yet.
  Parts parts_;
  LeanVector<const Object*> items_;                   ///< The items of the region that is being read.
  LeanVector<std::pair<Id, Parts::Nested>> pending_;  ///< The regions that are yet to be read.
  BlockFields block_fields_{TypeInfoOf<Object>()};    ///< The cache of FieldsOfBlock.
};

}  // namespace reflir::detail::flow
