// Computing the Shape of a node, which is its key in the printer's cache. See shape_cache.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/text/form_fit.hpp>
#include <reflir/impl/text/shape_cache.hpp>

namespace reflir::detail::text {

/// `Graph` is NodeGraph or TermPrinter, as in form_writer.hpp.
template <class Graph>
class ShapeFinder {
  using Held = typename Graph::Held;
  using Node = typename Graph::Node;

 public:
  ShapeFinder(Graph& graph, const TokenWriter& out, LeafSpeller& speller, Shape& shape)
      : graph_(graph), out_(out), speller_(speller), shape_(shape) {}

  /// Fills the Shape for this node and its context. Returns false if the node cannot be cached.
  REFLIR_INLINE bool Find(Held term, const TypeText& type, const PrintContext& place) {
    std::uint64_t* word = AddNode(shape_.Begin(), term, type, place.defines, Shape::kLevels);
    if (word == nullptr) return false;
    *word++ = Shape::WordOf(place.context.slot) + (place.context.wraps ? 2 : 0) + (place.is_left ? 1 : 0);
    *word++ = Shape::WordOf(place.context.enclosing);
    *word++ = Shape::WordOf(&out_.language());
    *word++ = static_cast<std::uint64_t>(place.context.precedence);
    *word++ = static_cast<std::uint64_t>(place.least);
    shape_.end = word;
    return true;
  }

 private:
  /// Appends a node to the shape at `word`, in the first form that holds it, with at most `levels` levels of nodes.
  /// Returns the next free word, or null if the node cannot be cached. AddList and AddField do the same for its fields.
  std::uint64_t* AddNode(std::uint64_t* word, Held term, const TypeText& type, bool defines, int levels) {
    if (shape_.IsFull(word) || !graph_.IsOrdinary(term, type, defines)) return nullptr;
    const Node node = graph_.Open(term, type, defines);
    const Form* form = type.usual_form;
    if (form == nullptr || node.count > type.span)
      form = FindIf(type.forms, [&](const Form& one) { return Holds(graph_, one, node); });
    if (form == nullptr || !form->field_elements || !graph_.MayTakeForm(node) || graph_.NeedsBrackets(node))
      return nullptr;
    shape_.entries[shape_.node_count++] = node.entry;
    *word++ = Shape::WordOf(form);
    const std::uint64_t groups = form->groups.empty() ? 1 : (*word++ = GroupsOf(graph_, *form, node));
    for (const FieldElement& part : *form->field_elements) {
      if ((groups >> part.group & 1) == 0) continue;
      const Held held = graph_.FieldOf(node, part);
      word = part.is_item ? AddList(word, node, part, held, levels) : AddField(word, node, part, held, levels, true);
      if (word == nullptr) break;
    }
    return word;
  }

  REFLIR_NOINLINE std::uint64_t* AddList(std::uint64_t* word, const Node& node, const FieldElement& part, Held held,
                                         int levels) {
    typename Graph::List list{};
    if (shape_.IsFull(word) || !graph_.IsOrdinary(held) || !graph_.ListOf(held, list)) return nullptr;
    *word++ = list.size;
    for (std::size_t i = 0; i < list.size && word != nullptr; ++i)
      word = AddField(word, node, part, list[i], levels, i == 0);
    return word;
  }

  REFLIR_INLINE std::uint64_t* AddField(std::uint64_t* word, const Node& node, const FieldElement& part, Held held,
                                        int levels, bool is_first) {
    if (part.kind == Element::kTerm) {
      const TypeText* type = levels > 1 ? graph_.TypeOf(held) : nullptr;
      return type != nullptr ? AddNode(word, held, *type, graph_.Defines(node, part.field), levels - 1) : nullptr;
    }
    if (shape_.IsFull(word)) return nullptr;
    const Leaf leaf = graph_.LeafOf(held);
    if (part.kind == Element::kEnum) {
      *word = leaf.kind == Leaf::kText ? Shape::WordOf(SpellingOf(*part.element, leaf)) : leaf.bits;
      return leaf.kind != Leaf::kOther && !leaf.is_null() ? word + 1 : nullptr;
    }
    const Literal token =
        speller_.Spell(*part.element, leaf, out_.language().vocabulary, false, is_first && part.element->at == 0);
    *word = token.id;
    return token.id != kOther && shape_.AddLeaf(token.text, token.text.data() == leaf.text.data()) ? word + 1 : nullptr;
  }

  Graph& graph_;
  const TokenWriter& out_;
  LeafSpeller& speller_;
  Shape& shape_;
};

}  // namespace reflir::detail::text
