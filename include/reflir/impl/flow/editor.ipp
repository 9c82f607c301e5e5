// Defines what <reflir/flow/editor.hpp> declares. An Editor is a Body (body.hpp) with checks before each change.
//
// A Body checks nothing, and cannot undo a change. So each edit here makes all its checks first, and only then calls
// the Body, which is why an edit that throws has changed nothing.
#pragma once

#include <reflir/flow/editor.hpp>
#include <reflir/impl/flow/require.hpp>
#include <reflir/impl/node/shared.hpp>
#include <vector>

namespace reflir {
namespace detail::flow {

/// Returns the Body's id for an instruction. Throws a KeyError if there is none, or if it has been erased.
inline Id Checked(const Body& body, InstructionId id) {
  if (id.number == Body::kRoot || id.number >= body.instructions.size() ||
      body.instructions[id.number].block == kNone) {
    throw KeyError("the editor has no such instruction; it may have been erased");
  }
  return id.number;
}

inline Id Checked(const Body& body, BlockId id) {
  if (id.number == 0 || id.number >= body.blocks.size() || body.blocks[id.number].region == kNone) {
    throw KeyError("the editor has no such block; it may have been erased");
  }
  return id.number;
}

/// Checks a block as Checked does, and also throws if it is the unlabelled block of a plain list of instructions.
inline Id Labelled(const Body& body, BlockId id) {
  if (body.blocks[Checked(body, id)].label == kNone)
    throw ValueError("this region is one list of instructions, and has no blocks");
  return id.number;
}

/// Checks an insertion point. Returns the instruction to insert in front of, or kNone for the end of the block.
inline Id Checked(const Body& body, AnyEditor::Place place) {
  if (place.before && body.instructions[Checked(body, place.before)].block != place.block.number) {
    throw ValueError("the instruction of this place is not in its block");
  }
  Checked(body, place.block);
  return place.before.number;
}

/// Returns the value of a variable, and adds one if the function has not mentioned the variable.
inline Id VariableIn(Body& body, const ObjectRef& variable) {
  const Id known = body.Find(variable.get());
  if (known != kNone && body.values[known].is_local()) return known;
  if (!IsVariable(&*variable)) ThrowWrongNode("a variable", variable.get());
  return known != kNone ? known : body.ValueOf(body.Keep(variable));
}

inline Id NewVariableIn(Body& body, const ObjectRef& variable) {
  const Id id = VariableIn(body, variable);
  if (body.values[id].is_local()) throw ValueError(NameOf(body, id), " already has a definition");
  return id;
}

/// Collects the instructions and values that an edit is about to erase, including those in regions, to check that
/// nothing else uses them.
class ErasedSet {
 public:
  explicit ErasedSet(Body& body) : body_(body) {}

  void AddInstruction(Id root) {
    if (body_.instructions[root].regions.empty()) return AddOne(root);
    for (const Id id : body_.Within(root)) {
      AddOne(id);
      for (const Id region : body_.instructions[id].regions) {
        for (const Id block : body_.BlocksOf(region)) AddValuesOf(block);
      }
    }
  }
  void AddBlock(Id block) {
    AddValuesOf(block);
    for (const Id id : body_.InstructionsOf(block)) AddInstruction(id);
  }

  /// Throws a ValueError if one of the values is used by an instruction that stays, unless `is_kept(value)` is true.
  template <class IsKept>
  void CheckUses(IsKept is_kept) {
    Sort(instructions_);
    for (const Id value : values) {
      for (const Id use : body_.UsesOf(is_kept(value) ? kNone : value)) {
        const Id user = body_.uses[use].instruction;
        const std::size_t place = CountBefore(instructions_, [&](Id id) { return id < user; });
        if (place == instructions_.size() || instructions_[place] != user) ThrowUsed(value, user);
      }
    }
  }
  void CheckUses() {
    CheckUses([](Id /*value*/) { return false; });
  }

  Stack<Id> values;

 private:
  void AddOne(Id id) {
    instructions_.push_back(id);
    values.Append(body_.DefinedBy(id).begin(), body_.DefinedBy(id).end());
  }
  void AddValuesOf(Id block) {
    values.Append(body_.blocks[block].parameters.begin(), body_.blocks[block].parameters.end());
    if (body_.blocks[block].label != kNone) values.push_back(body_.blocks[block].label);
  }

  [[noreturn]] REFLIR_COLD void ThrowUsed(Id value, Id user) const {
    const Instruction& own = body_.instructions[user];
    const Span span = SpanOf(Share(own.node));
    const Id label = body_.blocks[own.block].label;
    throw ValueError(NameOf(body_, value), " cannot be erased, since it is used by the ", own.node->GetTypeKey(),
                     own.results.empty() ? "" : " that defines " + NameOf(body_, body_.ResultsOf(user)[0]),
                     label == kNone ? "" : " in " + NameOfBlock(body_, label),
                     span.defined() && span->line != 0
                         ? StrCat(", at ", Printable(span->source), ':', span->line, ':', span->column)
                         : "");
  }

  Body& body_;
  Stack<Id> instructions_;
};

/// Lists the variables that an instruction or a block defines, including in its regions, sorted by address. It throws
/// whatever reading the node into a Body would throw, and also if a variable is defined twice.
inline void ListDefined(const ObjectRef& root, Stack<const Object*>& defined) {
  Parts parts;
  Stack<const Object*> pending;
  for (pending.push_back(&*root); !pending.empty();) {
    const Object* node = pending.Pop();
    const auto add = [](Stack<const Object*>& list) { return [&list](const Object* item) { list.push_back(item); }; };
    if (const BlockFields block(node->GetTypeInfo()); block.label != nullptr) {
      block.Read(node, add(defined), add(defined), add(pending));
      continue;
    }
    parts.Read(node);
    defined.Append(parts.results.begin(), parts.results.end());
    defined.Append(parts.parameters.begin(), parts.parameters.end());
    for (const Parts::Nested& nested : parts.regions)
      ForEachItem(*nested.table, *nested.field, nested.origin, add(pending));
  }
  Sort(defined, std::less<>());
  for (std::size_t i = 1; i < defined.size(); ++i) {
    if (defined[i] == defined[i - 1])
      throw ValueError("this ", root->GetTypeKey(), " defines ", VariableLabel(defined[i]), " twice");
  }
}

/// Throws a ValueError if one of the variables already has a definition. `erased` is a sorted list of the values that
/// are about to lose theirs, and so may be defined again.
inline void CheckNew(const Body& body, LeanSpan<const Object* const> defined, LeanSpan<const Id> erased = {}) {
  for (const Object* variable : defined) {
    const Id id = body.Find(variable);
    if (id == kNone || !body.values[id].is_local() || std::binary_search(erased.begin(), erased.end(), id)) continue;
    throw ValueError(NameOf(body, id), " already has a definition; give the new one a variable of its own");
  }
}

inline void CheckNew(const Body& body, const ObjectRef& node) {
  Stack<const Object*> defined;
  ListDefined(node, defined);
  CheckNew(body, defined);
}

inline void CheckKind(const ObjectRef& node, bool is_block) {
  if ((BlockFields((*node).GetTypeInfo()).label != nullptr) != is_block || BuiltinOf(node.get()) != Builtin::kNone) {
    ThrowWrongNode(is_block ? "a block" : "an instruction", node.get());
  }
}

}  // namespace detail::flow

REFLIR_ENGINE AnyEditor::AnyEditor(const ObjectRef& function)
    : body_(detail::Shared(new detail::flow::Body(function))) {
  detail::flow::Require(*body_, [](detail::flow::Checks& checks) { checks.Assignments(); });
}

REFLIR_ENGINE std::vector<BlockId> AnyEditor::Blocks(InstructionId owner) const {
  std::vector<BlockId> all;
  for (const auto region : body_->instructions[owner ? Checked(*body_, owner) : 0].regions) {
    for (const auto block : body_->BlocksOf(region)) all.push_back({block});
  }
  return all;
}

REFLIR_ENGINE std::vector<InstructionId> AnyEditor::Instructions(BlockId block) const {
  std::vector<InstructionId> all;
  for (const auto id : body_->InstructionsOf(Checked(*body_, block))) all.push_back({id});
  return all;
}

REFLIR_ENGINE InstructionId AnyEditor::First(BlockId block) const {
  return {body_->blocks[Checked(*body_, block)].first};
}
REFLIR_ENGINE InstructionId AnyEditor::Last(BlockId block) const {
  return {body_->blocks[Checked(*body_, block)].last};
}
REFLIR_ENGINE InstructionId AnyEditor::Next(InstructionId id) const {
  return {body_->instructions[Checked(*body_, id)].next};
}
REFLIR_ENGINE InstructionId AnyEditor::Previous(InstructionId id) const {
  return {body_->instructions[Checked(*body_, id)].previous};
}
REFLIR_ENGINE BlockId AnyEditor::BlockOf(InstructionId id) const {
  return {body_->instructions[Checked(*body_, id)].block};
}
REFLIR_ENGINE AnyEditor::Place AnyEditor::Before(InstructionId id) const {
  body_->PrefetchAround(Checked(*body_, id));
  return {BlockOf(id), id};
}
REFLIR_ENGINE AnyEditor::Place AnyEditor::After(InstructionId id) const { return {BlockOf(id), Next(id)}; }

REFLIR_ENGINE BlockId AnyEditor::BlockOf(const ObjectRef& variable) const {
  const auto id = body_->Find(variable.get());
  return id != detail::flow::kNone && body_->BlockOf(id) != 0 ? BlockId{body_->BlockOf(id)} : BlockId();
}

REFLIR_ENGINE ObjectRef AnyEditor::LabelOf(BlockId block) const {
  const auto label = body_->blocks[Checked(*body_, block)].label;
  return label != detail::flow::kNone ? detail::Share(body_->values[label].node) : nullptr;
}

REFLIR_ENGINE std::vector<ObjectRef> AnyEditor::ParametersOf(BlockId block) const {
  std::vector<ObjectRef> all;
  for (const auto value : body_->blocks[Checked(*body_, block)].parameters)
    all.push_back(detail::Share(body_->values[value].node));
  return all;
}

REFLIR_ENGINE ObjectRef AnyEditor::NodeOf(InstructionId id) const {
  return detail::Share(body_->NodeOf(Checked(*body_, id)));
}

REFLIR_ENGINE InstructionId AnyEditor::DefinitionOf(const ObjectRef& variable) const {
  using namespace detail::flow;
  const Id id = body_->Find(variable.get());
  if (id == kNone) return {};
  const Value& value = body_->values[id];
  if (value.first_use != kNone) REFLIR_PREFETCH(&body_->uses[value.first_use]);  // Most callers go on to the uses.
  return value.is_local() && value.kind <= Value::kParameter && value.owner != Body::kRoot ? InstructionId{value.owner}
                                                                                           : InstructionId();
}

REFLIR_ENGINE std::vector<InstructionId> AnyEditor::UsersOf(const ObjectRef& variable) const {
  detail::LeanVector<std::uint32_t> ids;
  for (const auto use : body_->UsesOf(body_->Find(variable.get()))) ids.push_back(body_->uses[use].instruction);
  detail::SortUnique(ids, std::less<>());
  std::vector<InstructionId> users;
  for (const auto id : ids) users.push_back({id});
  return users;
}

REFLIR_ENGINE std::size_t AnyEditor::UseCount(const ObjectRef& variable) const {
  const auto id = body_->Find(variable.get());
  return id != detail::flow::kNone ? body_->values[id].use_count : 0;
}

REFLIR_ENGINE void AnyEditor::ReplaceUses(const ObjectRef& before, const ObjectRef& after, InstructionId user) {
  using namespace detail::flow;
  const Id old = VariableIn(*body_, before), now = VariableIn(*body_, after);
  if (!user) return body_->ReplaceUses(old, now);
  const auto replace = [&](Id use) {
    if (body_->ValueAt(use) == old) body_->SetUse(use, now);
  };
  body_->ForEachUse(Checked(*body_, user), replace);
  for (const Id edge : body_->instructions[user.number].edges) replace(body_->edges[edge].label);
}

REFLIR_ENGINE InstructionId AnyEditor::Insert(Place place, const ObjectRef& instruction) {
  const auto before = Checked(*body_, place);
  detail::flow::CheckKind(instruction, false);
  CheckNew(*body_, instruction);
  return {body_->Insert(instruction, place.block.number, before)};
}

REFLIR_ENGINE InstructionId AnyEditor::Replace(InstructionId old, const ObjectRef& instruction) {
  using namespace detail::flow;
  ErasedSet erased(*body_);
  erased.AddInstruction(Checked(*body_, old));
  CheckKind(instruction, false);
  detail::Stack<const Object*> defined;
  ListDefined(instruction, defined);
  detail::Sort(erased.values);
  CheckNew(*body_, defined, erased.values);
  erased.CheckUses([&](Id value) {
    return std::binary_search(defined.begin(), defined.end(), body_->values[value].node, std::less<>());
  });
  return {body_->Replace(old.number, instruction)};
}

REFLIR_ENGINE void AnyEditor::Move(InstructionId id, Place place) {
  const auto before = Checked(*body_, place);
  const bool has_regions = !body_->instructions[Checked(*body_, id)].regions.empty();
  for (auto block = place.block.number; has_regions && block != 0;
       block = body_->instructions[body_->OwnerOf(block)].block) {
    if (body_->OwnerOf(block) == id.number) throw ValueError("an instruction cannot move into its own region");
  }
  if (before != id.number) body_->Move(id.number, place.block.number, before);
}

REFLIR_ENGINE void AnyEditor::Erase(InstructionId id) {
  detail::flow::ErasedSet erased(*body_);
  erased.AddInstruction(Checked(*body_, id));
  erased.CheckUses();
  body_->Erase(id.number);
}

REFLIR_ENGINE BlockId AnyEditor::InsertBlock(BlockId after, const ObjectRef& block) {
  const detail::flow::Block& neighbour = body_->blocks[Labelled(*body_, after)];
  detail::flow::CheckKind(block, true);
  CheckNew(*body_, block);
  return {body_->InsertBlock(block, neighbour.region, neighbour.next)};
}

REFLIR_ENGINE void AnyEditor::MoveBlock(BlockId block, BlockId after) {
  const detail::flow::Block& neighbour = body_->blocks[Labelled(*body_, after)];
  if (body_->blocks[Labelled(*body_, block)].region != neighbour.region)
    throw ValueError("a block cannot move to another region");
  if (block != after && neighbour.next != block.number) body_->MoveBlock(block.number, neighbour.next);
}

REFLIR_ENGINE void AnyEditor::EraseBlock(BlockId block) {
  detail::flow::ErasedSet erased(*body_);
  erased.AddBlock(Labelled(*body_, block));
  erased.CheckUses();
  body_->EraseBlock(block.number);
}

REFLIR_ENGINE BlockId AnyEditor::SplitBlock(InstructionId first, const ObjectRef& label) {
  Labelled(*body_, BlockOf(first));
  return {body_->Split(first.number, NewVariableIn(*body_, label))};
}

REFLIR_ENGINE void AnyEditor::AddParameter(BlockId block, const ObjectRef& variable) {
  const auto id = Labelled(*body_, block);
  body_->AddParameter(id, NewVariableIn(*body_, variable));
}

REFLIR_ENGINE void AnyEditor::AddArgument(InstructionId terminator, std::size_t successor, const ObjectRef& value) {
  const detail::flow::Ids edges = body_->instructions[Checked(*body_, terminator)].edges;
  if (successor >= edges.count) throw IndexError("this instruction has no successor ", successor);
  body_->AddArgument(edges.first + static_cast<std::uint32_t>(successor), VariableIn(*body_, value));
}

REFLIR_ENGINE void AnyEditor::EraseParameter(const ObjectRef& variable) {
  using namespace detail::flow;
  const Id value = VariableIn(*body_, variable);
  if (body_->values[value].kind != Value::kBlockParameter)
    throw ValueError(NameOf(*body_, value), " is no parameter of a block");
  const Id block = body_->values[value].owner;
  for (const Id edge : body_->EdgesInto(block)) {
    if (body_->edges[edge].arguments.size() == body_->blocks[block].parameters.size()) continue;
    throw ValueError("a jump to ", NameOfBlock(*body_, body_->blocks[block].label),
                     " has not one argument for each parameter");
  }
  ErasedSet erased(*body_);
  erased.values.push_back(value);
  erased.CheckUses();
  body_->EraseParametersIf(block, [&](Id parameter) { return parameter == value; });
}

REFLIR_ENGINE ObjectRef AnyEditor::Finish() const {
  Require(*body_, [](detail::flow::Checks& checks) {
    checks.Jumps(true);
    checks.ErasedValues();
  });
  return body_->Finish();
}

}  // namespace reflir
