// The printer: printing a whole text by the quickest way that can handle the graph.
//
// The printer guarantees that its text parses back to an equal graph. To keep that promise it runs the parser's own
// automaton on what it is about to write. forms.hpp defines the words that are used here. Two ways are tried in
// order:
//
// - From the nodes. NodeGraph shows the graph to the FormWriter directly. It gives up as soon as a label, a new name or
//   the generic form is needed, and the output so far is dropped.
// - From terms. The Flattener turns the graph into terms, Naming chooses labels and names, and the TermPrinter writes
//   them. Without a Lexicon this works for any graph.
//
// A Lexicon may have no spelling for a graph, and then Unspellable is thrown. If keywords may be names, the printer
// tries again without such names. After that, Print falls back to reflir's own tokens with a header, unless the Lexicon
// forbids it.
//
// In both ways, the FormWriter (form_writer.hpp) chooses forms and parentheses, and the TokenWriter
// (token_writer.hpp) adds white space and keeps a node from taking in the token after it.
//
// For instance, `(x + 1) * y` is printed from the nodes. If both operands of `*` are the one node `x + 1`, NodeGraph
// gives up when it meets that node again. From terms, the node proves small enough to repeat: `(x + 1) * (x + 1)`.
#pragma once

#include <reflir/impl/text/fill.hpp>
#include <reflir/impl/text/node_graph.hpp>
#include <reflir/impl/text/term_printer.hpp>
#include <string>

namespace reflir::detail::text {

/// Prints one graph in one dialect.
class Printer {
 public:
  /// `type` is null for text that has to name the root's type itself.
  Printer(const ObjectRef& root, const TypeInfo* type, Dialect dialect, const TextOptions& options, bool has_comments)
      : root_(root), type_(type), dialect_(dialect), options_(options), has_comments_(has_comments) {}

  std::string Run() {
    const bool may_be_plain = type_ != nullptr && root_.defined() && !options_.header && !options_.keep_sharing;
    if (may_be_plain) Grammar::Prepared(dialect_, [&](Grammar& grammar) { FromNodes(grammar); });
    try {
      if (!is_done_) FromTerms(/*avoids_keywords=*/false);
    } catch (const Unspellable&) {
      if (dialect_.lexicon()->keywords == Keywords::kReserved) throw;
      FromTerms(/*avoids_keywords=*/true);
    }
    return std::move(text_);
  }

 private:
  /// Tries the fast way. is_done_ stays false if the graph needs more.
  void FromNodes(Grammar& grammar) {
    is_done_ = false;
    TokenWriter out(grammar);
    out.SetLanguage(grammar.LanguageFor(*type_, out.language()));
    NodeGraph graph(grammar, root_, options_.spans);
    FormWriter(graph, out, grammar).PutRoot(graph.root(), grammar.RootSlotFor(*type_));
    if (!graph.has_given_up() && out.unclosed().empty()) Take(out);
  }

  /// Prints any graph. A Lexicon has no `#( )` that could be put around a node after it was written. So each round
  /// finds the nodes that would take in the token after them, and the next round writes those in parentheses.
  void FromTerms(bool avoids_keywords) {
    constexpr int kMostRounds = 8;
    LeanVector<bool> bracketed;
    for (int round = 1; !is_done_; ++round) {
      Box<Flattener> flat;
      const std::shared_ptr<Grammar> grammar = Grammar::Prepared(dialect_, [&](Grammar& fresh) {
        flat = Box(new Flattener(root_.get(), fresh, options_));
        flat->avoids_keywords = avoids_keywords;
        if (type_ != nullptr) fresh.LanguageFor(*type_, fresh.no_language());
      });
      TokenWriter out(*grammar);
      TermPrinter(*flat, *grammar, options_, out, bracketed, has_comments_).Run(type_);
      if (out.unclosed().empty()) return Take(out);
      bracketed.resize(flat->facts.size());
      const LeanVector<bool> before = bracketed;
      for (const auto& [entry, token] : out.unclosed()) {
        if (!dialect_.lexicon()->parentheses || before[entry] || round == kMostRounds) {
          throw Unspellable(flat->facts[entry].object->GetTypeKey(),
                            StrCat("it would take in the ", Quoted(token), " after it"));
        }
        bracketed[entry] = true;
      }
    }
  }

  void Take(TokenWriter& out) {
    text_ = out.Take();
    if (options_.width != 0) text_ = Filled(text_, out.language().vocabulary, options_.width);
    if (options_.header) text_ += '\n';
    is_done_ = true;
  }

  const ObjectRef& root_;
  const TypeInfo* type_;
  Dialect dialect_;
  const TextOptions& options_;
  bool has_comments_;
  bool is_done_ = false;
  std::string text_;
};

/// Chooses the dialect and prints. If the root's type or an ancestor has TextRemarks::prepare, that runs first.
inline std::string Print(const ObjectRef& given, const TypeInfo& declared, const TextOptions& options) {
  ObjectRef root = given;
  const bool is_node = root.defined() && BuiltinOf(root.get()) == Builtin::kNone;
  bool has_comments = false;
  for (const TypeInfo* type = is_node ? &root->GetTypeInfo() : nullptr; type != nullptr; type = type->parent) {
    const std::shared_ptr<const CustomText> custom = Grammar::Current()->Describe(*type).custom;
    if (custom == nullptr || !custom->remarks.prepare) continue;
    const ObjectRef prepared = custom->remarks.prepare(root);
    has_comments = prepared.defined();
    if (has_comments) root = prepared;
    break;
  }
  const bool is_typed = declared.depth != 0 && declared.builtin == Builtin::kNone;
  const TypeInfo* type = is_typed ? &declared : (is_node && options.header ? &root->GetTypeInfo() : nullptr);
  const auto write = [&](Dialect dialect, const TextOptions& own) {
    return Printer(root, type, dialect, own, has_comments).Run();
  };
  const Dialect dialect = is_typed && !options.header ? Dialect::Of(declared) : Dialect();
  if (dialect.declared == nullptr) return write(dialect, options);
  TextOptions own = options;
  try {
    if (options.spans == WrittenSpans::kWithoutLine) own.spans = WrittenSpans::kNone;
    return WithSafeStart(write(dialect, own), /*may_have_header=*/false);
  } catch (const Unspellable&) {
    if (!dialect.lexicon()->generic_forms) throw;
  }
  own = options;
  own.header = true;
  return write({}, own);
}

}  // namespace reflir::detail::text
