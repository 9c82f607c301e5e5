// A decision tree that sorts small nodes by their shape, and is built on demand. shape_cache.hpp explains its use.
//
// Each step of the tree asks one question about the node, and the answer leads to the next step. A step also has the
// literals that the forms on its path put after the last leaf. With "$a + $b" and "$value", `1 + 2` takes this path:
//
//     Step   Asks about          Answer           Text
//     kNode  the root            Add's form
//     kNode  node 0's `a`        Int's form
//     kLeaf  node 1's `value`    kInteger
//     kNode  node 0's `b`        Int's form       " + "
//     kLeaf  node 2's `value`    kInteger         " + "
//     kEnd
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/impl/text/forms.hpp>
#include <string_view>

namespace reflir::detail::text {

class ShapeTree {
 public:
  static constexpr std::size_t kLevels = 3;      ///< The most levels of nodes that a shape covers.
  static constexpr std::size_t kMostParts = 24;  ///< The most nodes of a shape, and the most leaves or items of a list.
  /// The step at which every node ends whose shape is too large, and every new shape once the tree is full.
  static constexpr std::uint32_t kNoShape = 1;

  /// It differs from every answer, and from the UINT64_MAX that stands for none.
  static constexpr std::uint64_t kUnasked = UINT64_MAX - 1;

  struct Step {
    /// What it asks for: a node's form, its mask of groups, the length of a list, the position of an enumerator in
    /// Element::literals, or the token id of a leaf.
    enum Kind : std::uint8_t { kNode, kGroups, kList, kEnum, kLeaf, kEnd, kGiveUp };

    Kind kind = kGiveUp;
    std::uint8_t owner = 0;       ///< The number of the node that it asks about.
    std::uint8_t item = 0;        ///< The item that it asks about, if `element` stands for a list.
    std::uint8_t nodes = 0;       ///< How many nodes come before it.
    std::uint8_t leaves = 0;      ///< How many leaves come before it.
    std::uint8_t size = 0;        ///< The length of `text`.
    std::uint8_t first_size = 0;  ///< The length of the token that begins `text`, or 0 if none does.
    std::uint8_t last_size = 0;   ///< The same for its end.
    bool is_item = false;         ///< A copy of the element's flag, which saves a load.
    bool is_first = false;        ///< The leaf begins its form.
    std::uint32_t offset = 0;     ///< Of the element's field in its node.
    /// The first answer that the step has had, and where it leads. Testing for it lets the processor run ahead.
    std::uint64_t usual_answer = kUnasked;
    const TypeText* usual_type = nullptr;  ///< Set if that answer is the `quick_form` of this type.
    std::int32_t usual_distance = 0;
    std::uint32_t first_edge = 0;  ///< Where its range in edges_ begins.
    std::uint32_t edge_count = 0;
    std::uint32_t recording = kNoField;  ///< For kEnd: the ShapeCache's entry for this shape.
    const Form* form = nullptr;          ///< For kGroups: the form of the node.
    const Element* element = nullptr;
    const FieldType* type = nullptr;  ///< The type as the field stores it.
    LeanArray<char, 32> text{};
  };

  ShapeTree() {
    steps_.resize(kNoShape + 1);
    paths_.resize(kNoShape + 1);
  }

  /// A step moves when the tree grows, but keeps its number.
  Step& operator[](std::uint32_t number) { return steps_[number]; }
  [[nodiscard]] std::uint32_t NumberOf(const Step& step) const {
    return static_cast<std::uint32_t>(&step - steps_.data());
  }
  /// Returns the step that leads to this one, or 0 for a root.
  [[nodiscard]] std::uint32_t ParentOf(std::uint32_t step) const { return paths_[step].parent; }

  [[nodiscard]] bool is_full() const { return steps_.size() == kMostSteps || edges_.size() > kMostEdges; }

  /// Returns a first step, of the kind kNode.
  std::uint32_t AddRoot() { return Add({.kind = Step::kNode}, {}); }

  /// Returns the step after `step`. For kNode, `answer` is the number of `form`.
  REFLIR_INLINE Step* Next(Step* step, std::uint64_t answer, const Form* form = nullptr) {
    const std::int32_t distance = answer < step->edge_count ? edges_[step->first_edge + answer] : 0;
    return distance != 0 ? Beyond(step, distance) : AddEdge(NumberOf(*step), answer, form);
  }

  /// Does what Next does, for a step that mostly gets the same answer.
  REFLIR_INLINE Step* NextAsUsual(Step* step, std::uint64_t answer, const Form* form = nullptr) {
    return answer == step->usual_answer ? Usual(step) : Next(step, answer, form);
  }

  /// Returns the step that the usual answer leads to.
  REFLIR_INLINE static Step* Usual(Step* step) { return Beyond(step, step->usual_distance); }

 private:
  static constexpr std::size_t kMostSteps = 1 << 14;
  static constexpr std::size_t kMostEdges = 1 << 18;
  static constexpr std::uint64_t kMostAnswers = 1 << 12;

  /// A position in the form of one node.
  struct Cursor {
    const Form* form;
    std::uint64_t groups;
    std::uint8_t node;
    std::uint32_t at = 0;
    std::uint32_t item = 0;
    std::uint32_t size = kNoField;  ///< The length of the list at `at`, once that is known.
  };
  /// What is needed to build the steps after a step.
  struct Path {
    std::uint32_t parent = 0;
    std::uint32_t depth = 0;
    LeanArray<Cursor, kLevels> cursors{};
  };

  REFLIR_INLINE static Step* Beyond(Step* step, std::int32_t distance) {
    return reinterpret_cast<Step*>(reinterpret_cast<char*>(step) + distance);
  }

  std::uint32_t Add(const Step& step, const Path& path) {
    if (step.kind == Step::kGiveUp || is_full()) return kNoShape;
    paths_.push_back(path);
    steps_.push_back(step);
    return static_cast<std::uint32_t>(steps_.size() - 1);
  }

  REFLIR_NOINLINE Step* AddEdge(std::uint32_t from, std::uint64_t answer, const Form* form) {
    Step step = steps_[from];
    if (answer >= (step.kind == Step::kList ? kMostParts : kMostAnswers) || is_full()) return &steps_[kNoShape];
    if (answer >= step.edge_count) {
      const auto first = static_cast<std::uint32_t>(edges_.size());
      const auto count = Max(static_cast<std::uint32_t>(answer + 1), 2 * step.edge_count);
      edges_.resize(first + count);
      std::copy_n(edges_.begin() + step.first_edge, step.edge_count, edges_.begin() + first);
      steps_[from].first_edge = first;
      steps_[from].edge_count = count;
    }
    Path path = paths_[from];
    path.parent = from;
    step.first_edge = step.edge_count = 0;
    step.usual_answer = kUnasked;
    step.usual_type = nullptr;
    step.kind = Take(step, path, answer, form);
    const std::uint32_t added = Add(step, path);
    Step& before = steps_[from];
    const auto distance = static_cast<std::int32_t>((added - from) * sizeof(Step));
    if (before.usual_answer == kUnasked) {
      before.usual_answer = answer;
      before.usual_distance = distance;
      if (form != nullptr && form == form->type->quick_form) before.usual_type = form->type;
    }
    edges_[before.first_edge + answer] = distance;
    return &steps_[added];
  }

  /// Takes the answer to `step`, and turns it into the next step. Returns the kind of that.
  static Step::Kind Take(Step& step, Path& path, std::uint64_t answer, const Form* form) {
    if (step.kind == Step::kNode) {
      step.owner = step.nodes++;
      step.form = form;
      path.cursors[path.depth++] = {form, 1, step.owner};
      return form->groups.empty() ? Advance(step, path) : Step::kGroups;
    }
    Cursor& cursor = path.cursors[path.depth - 1];
    if (step.kind == Step::kGroups) cursor.groups = answer;
    if (step.kind == Step::kList) cursor.size = static_cast<std::uint32_t>(answer);
    if (step.kind == Step::kEnum && !AddText(step, false, step.element->literals[answer].text)) return Step::kGiveUp;
    if (step.kind == Step::kLeaf) step = {.nodes = step.nodes, .leaves = static_cast<std::uint8_t>(step.leaves + 1)};
    return Advance(step, path);
  }

  /// Goes through the literals up to the next field or item.
  static Step::Kind Advance(Step& step, Path& path) {
    while (path.depth != 0) {
      Cursor& cursor = path.cursors[path.depth - 1];
      const Element& element = cursor.form->elements[cursor.at];
      if (cursor.at == cursor.form->start()) {
        --path.depth;
      } else if ((cursor.groups & element.group_bit()) == 0) {
        ++cursor.at;
      } else if (element.kind == Element::kLiteral) {
        if (!AddText(step, element.space_before, element.literals[0].text)) return Step::kGiveUp;
        ++cursor.at;
      } else if (element.is_item && cursor.item == cursor.size) {
        cursor = {cursor.form, cursor.groups, cursor.node, cursor.at + (element.has_separator ? 2 : 1)};
      } else {
        return AskAbout(element, cursor, step, path.depth);
      }
    }
    return Step::kEnd;
  }

  static Step::Kind AskAbout(const Element& element, Cursor& cursor, Step& step, std::size_t depth) {
    step.owner = cursor.node;
    step.element = &element;
    const FieldInfo& field = *cursor.form->type->fields[element.field];
    step.is_item = element.is_item;
    step.offset = static_cast<std::uint32_t>(field.offset);
    step.type = field.type;
    if (element.is_item && cursor.size == kNoField) return Step::kList;
    step.item = static_cast<std::uint8_t>(cursor.item);
    step.is_first = step.item == 0 && element.at == 0;
    ++(element.is_item ? cursor.item : cursor.at);
    const Element& separator = (&element)[1];
    if (step.item != 0 && element.has_separator && !AddText(step, separator.space_before, separator.literals[0].text))
      return Step::kGiveUp;
    if (!AddText(step, step.item != 0 ? element.space_between : element.space_before, {})) return Step::kGiveUp;
    if (element.kind == Element::kTerm) return depth < kLevels && step.nodes < kMostParts ? Step::kNode : Step::kGiveUp;
    if (element.kind == Element::kEnum) return Step::kEnum;
    return step.leaves < kMostParts ? Step::kLeaf : Step::kGiveUp;
  }

  /// Appends a space, a token or both. Returns false if there is no room.
  static bool AddText(Step& step, bool has_space, std::string_view token) {
    if (step.size + 1 + token.size() > step.text.size()) return false;
    if (has_space) step.text[step.size++] = ' ';
    if (step.size == 0) step.first_size = static_cast<std::uint8_t>(token.size());
    if (has_space || !token.empty()) step.last_size = static_cast<std::uint8_t>(token.size());
    step.size += token.copy(step.text.data() + step.size, token.size());
    return true;
  }

  Stack<Step> steps_;
  Stack<Path> paths_;
  Stack<std::int32_t> edges_;  ///< For each step and answer, the distance in bytes to the next step, or 0.
};

}  // namespace reflir::detail::text
