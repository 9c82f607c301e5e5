// Finds the fields of a block type: its label, parameters, body and terminator. See body.hpp for the overview.
#pragma once

#include <reflir/impl/flow/parts.hpp>
#include <reflir/impl/node/scope_notes.hpp>

namespace reflir::detail::flow {

struct BlockFields {
  /// If the type is not a block, `label` stays null. Throws a TypeError if the type is a block but is declared wrongly.
  explicit BlockFields(const TypeInfo& own) : type(&own), table(&FieldsOf(own)) {
    label = FindIf(table->links(), [](const FieldInfo& field) { return field.options.label; });
    if (label == nullptr) return;
    for (const FieldInfo& field : table->links()) {
      const FieldOptions& options = field.options;
      if (options.successor || options.region != nullptr)
        ThrowBadField(own.key, field.name, "belongs in an instruction, not in a block");
      if (&field == label || (!options.terminator && !options.definition && options.reach == Reach::kOwnNode)) continue;
      const FieldInfo*& part = options.terminator ? terminator : (options.definition ? parameters : body);
      if (Exchange(part, &field) != nullptr || (!options.terminator && options.reach != Reach::kThroughout)) Fail();
    }
    if (body == nullptr) Fail();
    has_others = !AllOf(table->links(), [&](const FieldInfo& field) { return IsPart(field); });
  }

  [[nodiscard]] bool IsPart(const FieldInfo& field) const {
    const auto is = [&](const FieldInfo* part) { return part != nullptr && part->offset == field.offset; };
    return is(label) || is(parameters) || is(body) || is(terminator);
  }

  /// Calls `on_label`, then `on_parameter` for each parameter, then `on_instruction` for each instruction including the
  /// terminator. Throws if the node is not a well-formed block.
  template <class OnLabel, class OnParameter, class OnInstruction>
  void Read(const Object* node, OnLabel on_label, OnParameter on_parameter, OnInstruction on_instruction) const {
    const Object* name = label != nullptr ? NodeAt(*label, node) : nullptr;
    if (name == nullptr || !IsVariable(name))
      throw ValueError("a ", type->key, " stands among blocks, but has no label");
    on_label(name);
    for (const FieldInfo& field : table->links().first(has_others ? table->links().size() : 0)) {
      if (IsPart(field) || IsClosed(ChildOf(field.Read(node)))) continue;
      ThrowBadField(type->key, field.name, "holds a variable, but is no part of the block; is it its `terminator`?");
    }
    if (parameters != nullptr) {
      ForEachItem(*table, *parameters, node, [&](const Object* variable) {
        if (!IsVariable(variable)) ThrowBadField(type->key, parameters->name, "may hold only variables");
        on_parameter(variable);
      });
    }
    ForEachItem(*table, *body, node, on_instruction);
    if (const Object* last = terminator != nullptr ? NodeAt(*terminator, node) : nullptr) on_instruction(last);
  }

  /// Asks the processor for the blocks that are read after the first of these. A block, its lists and their items can
  /// only be fetched in that order, so each is asked for a few blocks later than the one before.
  void Prefetch(LeanSpan<const Object* const> blocks) const {
    constexpr std::size_t kStep = 2, kMostItems = 32;
    if (blocks.size() <= 3 * kStep || label == nullptr) return;
    REFLIR_PREFETCH(blocks[3 * kStep]);
    REFLIR_PREFETCH(body->In(blocks[3 * kStep]));
    for (const FieldInfo* list : {parameters, body}) {
      if (list == nullptr || !IsVectorOfRefs(*list)) continue;
      if (&blocks[2 * kStep]->GetTypeInfo() != type || &blocks[kStep]->GetTypeInfo() != type) return;
      const LeanSpan<const ObjectRef> later = RefsIn(*list, blocks[2 * kStep]), sooner = RefsIn(*list, blocks[kStep]);
      REFLIR_PREFETCH(later.begin());
      REFLIR_PREFETCH(later.end());
      for (std::size_t i = 0; i < Min(sooner.size(), kMostItems); ++i) REFLIR_PREFETCH(sooner[i].get());
    }
  }

  /// Builds a block from a label, parameters and instructions, with the other fields of `like`. It does not start from
  /// a copy of `like`, since that would copy the whole old body.
  [[nodiscard]] ObjectRef Make(const Object* like, const Object* name, LeanSpan<const Object* const> variables,
                               LeanSpan<const Object* const> items) const {
    Object* const block = NewDraft(*type);
    ObjectRef owner(Adopt{}, block);
    const auto set = [&](const FieldInfo& field, Any value) {
      // NOLINTNEXTLINE(bugprone-use-after-move): it moves only if it succeeds.
      if (!AssignAsItIs(field, block, std::move(value))) ConvertAndAssign(*table, field, block, value);
    };
    for (const FieldInfo& field : table->stored()) {
      if (!IsPart(field)) set(field, field.Read(like));
    }
    set(*label, Share(name));
    if (parameters != nullptr) {
      SetItems(*table, *parameters, block, variables);
    } else if (!variables.empty()) {
      throw TypeError("a ", type->key, " needs parameters, but has no field for them");
    }
    const bool has_last = terminator != nullptr && !items.empty();
    if (has_last) set(*terminator, Share(items.back()));
    SetItems(*table, *body, block, {items.data(), items.size() - (has_last ? 1 : 0)});
    return Created(std::move(owner));
  }

  const TypeInfo* type;
  const FieldTable* table;
  const FieldInfo* label = nullptr;
  const FieldInfo* parameters = nullptr;
  const FieldInfo* body = nullptr;
  const FieldInfo* terminator = nullptr;
  bool has_others = false;  ///< Some further field can hold nodes.

 private:
  [[noreturn]] REFLIR_COLD void Fail() const {
    throw TypeError("a block such as ", type->key,
                    " needs one list of instructions, and may have one of parameters, each with Reach::kThroughout");
  }
};

}  // namespace reflir::detail::flow
