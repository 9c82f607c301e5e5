// A memo for the FormWriter: which small nodes may be written plainly, without a trial.
//
// The shape of a node is all that a trial looks at: its forms down to three levels, the token id of each leaf, and the
// context. A walk through a ShapeTree finds the shape, and on the way writes the node's plain text, with no brackets,
// to a buffer. The first node of a shape is then written by the FormWriter all the same. If that gives the same text,
// later nodes of the shape use their plain text at once. So the cache makes no decisions of its own.
//
// For instance, once `a + 1` has been written, `b + 2` needs no trial in the same context. `b + -2` has another shape,
// since `-2` is another kind of token.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/text/form_fit.hpp>
#include <reflir/impl/text/shape_tree.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

/// What the ShapeCaches of one kind of graph have learnt. The Grammar keeps it between texts, so small ones gain too.
class KnownShapes {
 public:
  /// What the FormWriter did with the first node of a shape.
  struct Recording {
    bool is_plain = false;       ///< It wrote the plain text.
    TokenId first = kEnd;        ///< The id of the first token.
    std::size_t first_size = 0;  ///< Its length, or 0 if it is a leaf.
    /// The dangling ends after the last token. Here a known `start` is the step that asks about the node.
    LeanVector<TokenWriter::DanglingEnd> dangling{};
  };

  /// Returns the first step for a node in this place.
  REFLIR_INLINE std::uint32_t RootFor(const PrintContext& place, const Vocabulary& vocabulary) {
    if (!last_root_.IsFor(place, vocabulary)) last_root_ = FindRoot(place, vocabulary);
    return last_root_.step;
  }

  ShapeTree tree;
  LeanVector<Recording> recordings;

 private:
  /// The first step for one context.
  struct Root {
    Context context;
    Precedence least;
    const Vocabulary* vocabulary;
    bool is_left;
    std::uint32_t step;

    [[nodiscard]] REFLIR_INLINE bool IsFor(const PrintContext& place, const Vocabulary& words) const {
      return context == place.context && least == place.least && vocabulary == &words && is_left == place.is_left;
    }
  };

  REFLIR_NOINLINE const Root& FindRoot(const PrintContext& place, const Vocabulary& vocabulary) {
    const std::uint64_t hash =
        HashMix(reinterpret_cast<std::uintptr_t>(place.context.slot) + static_cast<std::uint64_t>(place.least),
                reinterpret_cast<std::uintptr_t>(place.context.enclosing));
    if (const std::uint32_t* id =
            root_ids_.Find(hash, [&](std::uint32_t i) { return roots_[i].IsFor(place, vocabulary); }))
      return roots_[*id];
    root_ids_.MakeRoom();
    root_ids_.Add(hash, static_cast<std::uint32_t>(roots_.size()));
    return roots_.push_back({place.context, place.least, &vocabulary, place.is_left, tree.AddRoot()});
  }

  IdTable<11> root_ids_;
  Stack<Root> roots_;
  Root last_root_{};
};

/// `Graph` is NodeGraph or TermPrinter, as in form_writer.hpp.
template <class Graph>
class ShapeCache {
  using Held = typename Graph::Held;
  using Node = typename Graph::Node;
  using Step = ShapeTree::Step;
  using Recording = KnownShapes::Recording;

 public:
  /// It takes the KnownShapes out of `home` while it lives, since a user's print function may print another text.
  ShapeCache(Graph& graph, TokenWriter& out, LeafSpeller& speller, Owned& home)
      : graph_(graph),
        out_(out),
        speller_(speller),
        home_(home),
        owner_(home.get() != nullptr ? std::move(home) : Owned(new KnownShapes())) {
    buffer_[0] = '0';  // The byte before the text is not known. For WouldJoin, a digit is the worst case.
  }
  ShapeCache(const ShapeCache&) = delete;
  ShapeCache& operator=(const ShapeCache&) = delete;
  ~ShapeCache() {
    if (is_recording()) known_.tree[recorded_].recording = kNoField;
    if (!known_.tree.is_full()) home_ = std::move(owner_);
  }

  [[nodiscard]] bool is_recording() const { return recorded_ != 0; }

  /// Writes the node's plain text, if that is known to be right. Otherwise returns false, and the caller writes the
  /// node. If its shape is new, a recording then begins.
  REFLIR_NOINLINE bool Write(Held term, const PrintContext& place) {
    Step* const end = FindShape(term, place);
    if (end == nullptr) return false;
    if (end->recording == kNoField) {
      end->recording = static_cast<std::uint32_t>(known_.recordings.size());
      known_.recordings.Emplace();
      recorded_ = known_.tree.NumberOf(*end);
      fixups_ = out_.fixups();
      return false;
    }
    const Recording& recording = known_.recordings[end->recording];
    if (!recording.is_plain || out_.Blocks(recording.first)) return false;
    const std::size_t before = out_.size();
    const std::size_t first_size = recording.first_size != 0 ? recording.first_size : ends_[1] - ends_[0];
    out_.PutTokens(text_, {{text_.data(), first_size}, recording.first}, last_size_);
    for (TokenWriter::DanglingEnd dangling : recording.dangling) {
      if (dangling.start != TokenWriter::kUnknown) {
        const Step& node = known_.tree[static_cast<std::uint32_t>(dangling.start)];
        dangling.start = StartOf(node) == 0 ? before : out_.size() - text_.size() + StartOf(node);
        dangling.entry = nodes_[node.nodes].entry;
      }
      out_.AddDangling(dangling);
    }
    return true;
  }

  /// Is called after each token of a recording has been written.
  void Record(const Literal& token, bool is_leaf) {
    Recording& recording = known_.recordings.back();
    if (recording.first != kEnd) return;
    recording.first = token.id;
    recording.first_size = is_leaf ? 0 : token.text.size();
    start_ = out_.size() - token.text.size();
  }

  /// Stops recording, because the text depends on more than the shape. The shape is not tried again.
  void AbandonRecording() { recorded_ = 0; }

  /// Ends a recording, after the node's last token.
  REFLIR_NOINLINE void EndRecording() {
    const std::uint32_t end = Exchange(recorded_, 0);
    Recording& recording = known_.recordings.back();
    if (recording.first == kEnd || fixups_ != out_.fixups() || out_.Last(out_.size() - start_) != text_) return;
    for (TokenWriter::DanglingEnd dangling : out_.dangling()) {
      if (dangling.start != TokenWriter::kUnknown) {
        const std::size_t start = dangling.start <= start_ ? 0 : text_.find_first_not_of(' ', dangling.start - start_);
        const auto is_it = [&](const Step& step) {
          return step.kind == Step::kNode && StartOf(step) == start && nodes_[step.nodes].entry == dangling.entry;
        };
        std::uint32_t step = end;
        while (step != 0 && !is_it(known_.tree[step])) step = known_.tree.ParentOf(step);
        if (step == 0) return;
        dangling.start = step;
      }
      recording.dangling.push_back(dangling);
    }
    recording.is_plain = true;
  }

 private:
  static constexpr std::size_t kMostBytes = 512;

  /// Returns the offset in text_ of the node that this step asks about.
  [[nodiscard]] std::size_t StartOf(const Step& node) const { return ends_[node.leaves] - ends_[0] + node.size; }

  /// Walks the tree, sets text_, and returns the last step. Returns null for a node that is too large, needs more
  /// than its forms, or has two tokens that would be read as one.
  REFLIR_INLINE Step* FindShape(Held root, const PrintContext& place) {
    const Vocabulary& vocabulary = out_.language().vocabulary;
    char* next = ends_[0];
    std::size_t last_size = 0;  // The length of the last token, or 0 after a space.
    const Form* const outer = Open(root, nodes_[0], place.defines);
    const std::uint32_t first = outer != nullptr ? known_.RootFor(place, vocabulary) : ShapeTree::kNoShape;
    if (first == ShapeTree::kNoShape) return nullptr;
    for (Step* at = known_.tree.Next(&known_.tree[first], outer->number, outer);;) {
      const Step& step = *at;
      if (step.kind == Step::kNode) {
        if (step.usual_type != nullptr && graph_.OpenAs(*step.usual_type, HeldFor(step), nodes_[step.nodes])) {
          at = ShapeTree::Usual(at);
          continue;
        }
        const Form* form =
            Open(HeldFor(step), nodes_[step.nodes], graph_.Defines(nodes_[step.owner], step.element->field));
        if (form == nullptr) return nullptr;
        at = known_.tree.NextAsUsual(at, form->number, form);
      } else if (step.kind >= Step::kLeaf) {
        if (step.kind == Step::kGiveUp ||
            (step.first_size != 0 && Joins(vocabulary, next, last_size, {step.text.data(), step.first_size})))
          return nullptr;
        std::memcpy(next, step.text.data(), sizeof step.text);
        next += step.size;
        if (step.size != 0) last_size = step.last_size;
        if (step.kind == Step::kEnd) {
          text_ = {ends_[0], next};
          last_size_ = last_size;
          return at;
        }
        const Literal token = speller_.Spell(*step.element, graph_, HeldFor(step), vocabulary, false, step.is_first);
        if (token.id == kOther || std::ssize(token.text) > &buffer_[kMostBytes] - next ||
            Joins(vocabulary, next, last_size, token.text))
          return nullptr;
        ends_[step.leaves + 1] = next = CopyText(next, token.text);
        last_size = token.text.size();
        at = known_.tree.NextAsUsual(at, token.id);
      } else if (step.kind == Step::kEnum) {
        at = known_.tree.Next(at, PositionOfEnumerator(*step.element, graph_, HeldFor(step)));
      } else {
        at = known_.tree.NextAsUsual(at, AnswerTo(step));
      }
    }
  }

  REFLIR_INLINE static bool Joins(const Vocabulary& vocabulary, const char* next, std::size_t last_size,
                                  std::string_view token) {
    return last_size != 0 && WouldJoin(vocabulary, {next - last_size, last_size}, token, next[-2]);
  }

  REFLIR_INLINE Held HeldFor(const Step& step) {
    return step.is_item ? lists_[step.owner][step.item] : graph_.FieldOf(nodes_[step.owner], step);
  }

  /// Answers a step of the kind kGroups or kList. If there is no answer, the result is too large to be one.
  REFLIR_INLINE std::uint64_t AnswerTo(const Step& step) {
    if (step.kind == Step::kGroups) return GroupsOf(graph_, *step.form, nodes_[step.owner]);
    const Held held = graph_.FieldOf(nodes_[step.owner], step);
    return graph_.IsOrdinary(held) && graph_.ListOf(held, lists_[step.owner]) ? lists_[step.owner].size : UINT64_MAX;
  }

  /// Sets `node` to the node in `term`. Returns the first form that holds the node, if that is plain.
  REFLIR_INLINE const Form* Open(Held term, Node& node, bool defines) {
    const Form* form = graph_.OpenQuickly(term, node);
    return form != nullptr ? form : OpenAny(term, node, defines);
  }

  REFLIR_NOINLINE const Form* OpenAny(Held term, Node& node, bool defines) {
    const TypeText* const type = graph_.TypeOf(term);
    if (type == nullptr || !graph_.IsOrdinary(term, *type, defines)) return nullptr;
    node = graph_.Open(term, *type, defines);
    if (!graph_.MayTakeForm(node) || graph_.NeedsBrackets(node)) return nullptr;
    if (type->usual_form != nullptr && node.count <= type->span) return type->usual_form;
    const Form* form = FindIf(type->forms, [&](const Form& one) { return Holds(graph_, one, node); });
    return form != nullptr && form->is_plain ? form : nullptr;
  }

  Graph& graph_;
  TokenWriter& out_;
  LeafSpeller& speller_;
  Owned& home_;
  Owned owner_;
  KnownShapes& known_ = *owner_.get<KnownShapes>();

  // The node that is being written.
  LeanArray<Node, ShapeTree::kMostParts> nodes_;
  LeanArray<typename Graph::List, ShapeTree::kMostParts> lists_;  ///< The current list of each node.
  LeanArray<char, kMostBytes + sizeof(Step::text)> buffer_;
  /// The start of the text in buffer_, and then the end of each leaf.
  LeanArray<char*, ShapeTree::kMostParts + 1> ends_{buffer_.data() + 1};
  std::string_view text_;
  std::size_t last_size_ = 0;  ///< The length of its last token.

  std::uint32_t recorded_ = 0;  ///< The last step of the shape that is being recorded, or 0.
  std::size_t start_ = 0;       ///< The offset in the output of its first token.
  std::size_t fixups_ = 0;      ///< TokenWriter::fixups at the start of the recording.
};

}  // namespace reflir::detail::text
