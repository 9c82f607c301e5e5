// Defines what <reflir/algo/repr.hpp> declares.
#pragma once

#include <cstddef>
#include <ios>
#include <locale>
#include <reflir/algo/node_functor.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/value_text.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir {
namespace detail {

REFLIR_ENGINE std::ostream& StreamRepr(std::ostream& out, const Any& value) {
  auto* printer = static_cast<ReprPrinter*>(out.pword(ProcessWide<ReprState>().stream_slot));
  if (printer == nullptr || &printer->stream != &out) return out << Repr(value);
  printer->Print(value);
  return out;
}

}  // namespace detail

REFLIR_ENGINE ReprPrinter::ReprPrinter() {
  stream.exceptions(std::ios::badbit);  // Otherwise a failed allocation would silently truncate the text.
  stream.imbue(std::locale::classic());
  stream.pword(ProcessWide<detail::ReprState>().stream_slot) = this;
}

REFLIR_ENGINE void ReprPrinter::Print(const Any& value) { detail::ValueWriter(*this).Write(value); }

namespace detail {

/// Prints a graph without recursion. A node's printer writes text and marks where its children go, which gives a list
/// of pieces. The pieces go on a stack, and each child is printed when its piece is popped.
///
/// A node that comes up again is written as a bare `#`, and the position is noted. At the end, WithLabels inserts the
/// numbers, so that `Add(a=Neg(...), b=#)` becomes `Add(a=#1=Neg(...), b=#1)`.
REFLIR_LAZY
class ReprJob {
 public:
  explicit ReprJob(const ReprOptions& options) : options_(&options) {}

  std::string Run(const Any& root) {
    Registry::Get().Sync();
    printer_.Print(root);
    Schedule();
    while (!stack_.empty()) {
      ReprPrinter::Piece piece = std::move(stack_.back());
      stack_.pop_back();
      out_ += piece.text;
      if (piece.node.defined()) Print(std::move(piece.node));
    }
    return WithLabels();
  }

 private:
  /// A node that has been printed. The handle keeps its address from being reused.
  struct Printed {
    ObjectRef node;
    std::size_t start = 0;              ///< Where its text begins in `out_`.
    std::size_t repeatable_length = 0;  ///< The length of a text that is short enough to repeat, or else 0.
    std::size_t label = 0;              ///< Not 0 if the node has come up again. WithLabels assigns the real number.
  };
  /// A `#` at `position` in `out_`, which refers to an item of `printed_`.
  struct Mention {
    std::size_t position;
    std::size_t printed;
  };

  void Print(ObjectRef node) {
    std::size_t& number = numbers_[node.get()];
    if (number != 0) return Repeat(number - 1);
    number = printed_.size() + 1;
    const auto& printers = ReprPrinter::vtable();
    bool custom = options_->printer && options_->printer(node, &printer_);
    if (!custom && printers.can_dispatch(node)) {
      printers(node, &printer_);
      custom = true;
    } else if (!custom && BuiltinOf(node.get()) != Builtin::kNone) {
      ValueWriter(printer_).WriteBuiltin(node.get());
    } else if (!custom) {
      printer_.stream << node->GetTypeKey() << '(';
      ValueWriter(printer_).WriteFields(FieldsOf(node->GetTypeInfo()), node.get());
      printer_.stream << ')';
    }
    const bool leaf = printer_.pieces_.empty();
    Schedule();
    // A short name such as "Op(Relu)" reads better than a label.
    constexpr std::size_t kShort = 64;
    const std::size_t length = stack_.back().text.size();
    const bool repeatable = (custom || IsContainer(node.get())) && leaf && length <= kShort;
    printed_.push_back({std::move(node), out_.size(), repeatable ? length : 0});
  }

  void Repeat(std::size_t index) {
    Printed& printed = printed_[index];
    if (printed.repeatable_length != 0) {
      out_ += out_.substr(printed.start, printed.repeatable_length);
    } else {
      printed.label = 1;
      mentions_.push_back({out_.size(), index});
      out_ += '#';
    }
  }

  /// Moves what the printer has just written onto the stack, with the first piece on top.
  void Schedule() {
    stack_.push_back({printer_.TakeText(), nullptr});
    while (!printer_.pieces_.empty()) stack_.push_back(printer_.pieces_.Pop());
  }

  /// Returns the text with "#n=" before each node that came up again, and "#n" for its later mentions. Only at the end
  /// is it known which nodes those are.
  std::string WithLabels() {
    if (mentions_.empty()) return std::move(out_);
    Lazily<LeanVector<Pair<std::size_t, std::string>>, Late> insertions;
    for (Printed& printed : printed_) {
      if (printed.label == 0) continue;
      printed.label = insertions.size() + 1;
      insertions.push_back({printed.start, StrCat('#', printed.label, '=')});
    }
    std::string text;
    std::size_t copied = 0;
    const auto insert = [&](std::size_t position, const std::string& addition) {
      text.append(out_, copied, position - copied).append(addition);
      copied = position;
    };
    auto definition = insertions.begin();
    for (const Mention& mention : mentions_) {
      for (; definition != insertions.end() && definition->first <= mention.position; ++definition) {
        insert(definition->first, definition->second);
      }
      insert(mention.position + 1, StrCat(printed_[mention.printed].label));
    }
    return text.append(out_, copied);
  }

  const ReprOptions* options_;
  ReprPrinter printer_;
  Lazily<LeanVector<ReprPrinter::Piece>, Late> stack_;
  Lazily<PointerMap<std::size_t>, Late> numbers_;  ///< Each node's index in `printed_`, plus one.
  LeanVector<Printed> printed_;
  LeanVector<Mention> mentions_;
  std::string out_;
};

}  // namespace detail

REFLIR_ENGINE std::string Repr(const Any& value, const ReprOptions& options) {
  return detail::ReprJob<Late>(options).Run(value);
}

}  // namespace reflir
