// Defines what <reflir/algo/dot.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/dot.hpp>
#include <reflir/impl/io/dot_escape.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/node_table.hpp>
#include <reflir/impl/structure/value_text.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir {
namespace detail {

/// Draws a box for each entry of the NodeTable, with a line of text for each field. ValueWriter writes that text
/// through Text and Child. A child appears in it as `@0`, `@1` and so on, and gets an edge with the same label.
REFLIR_LAZY
class DotWriter {
 public:
  explicit DotWriter(const Object* root) : table_(root) {}

  std::string Run() {
    out_ =
        "digraph reflir {\n  ordering=out;\n  node [shape=box, style=rounded, fontname=Helvetica, fontsize=10];\n"
        "  edge [fontname=Helvetica, fontsize=9];\n";
    table_.ForEachEntry([&](const Lazily<NodeTable<>, Late>::Vertex& vertex) { Draw(vertex); });
    return out_ + "}\n";
  }

  void Text(std::string_view text) { line_ += text; }

  void Child(const Object* /*node*/) {
    const auto& child = cursor_.Next();
    if (child.in_place()) {
      const auto outer = detail::Exchange(cursor_, {table_, child});
      ValueWriter(*this).WriteBuiltin(child.node);
      cursor_ = outer;
    } else {
      line_ += StrCat('@', targets_.size());
      targets_.push_back(child.id);
    }
  }

 private:
  void Draw(const Lazily<NodeTable<>, Late>::Vertex& vertex) {
    cursor_ = {table_, vertex};
    std::string label = DotEscape(vertex.node->GetTypeKey()) + "\\n";
    std::string edges;
    // A field that is just one node, or a list of them, shows as edges alone.
    const auto finish = [&](std::string_view name) {
      std::size_t commas = 0;
      for (const char c : line_) commas += c == ',' ? 1 : 0;
      const bool only_edges = !targets_.empty() && line_.find_first_not_of("[]@0123456789, ") == std::string::npos &&
                              commas + 1 == targets_.size();
      if (!only_edges) label += StrCat(DotEscape(name), name.empty() ? "" : " = ", DotEscape(line_), "\\l");
      for (std::size_t i = 0; i < targets_.size(); ++i) {
        const std::string suffix = only_edges ? (line_[0] == '[' ? StrCat('[', i, ']') : "") : StrCat(" @", i);
        edges += StrCat("  n", vertex.id, " -> n", targets_[i], " [label=\"", DotEscape(name), suffix, "\"];\n");
      }
      line_.clear();
      targets_.clear();
    };
    if (BuiltinOf(vertex.node) != Builtin::kNone) {
      ValueWriter(*this).WriteBuiltin(vertex.node);
      finish("");
    }
    for (const FieldInfo& field : FieldsOf(vertex.node->GetTypeInfo()).stored()) {
      ValueWriter(*this).Write(*field.type, field.In(vertex.node));
      finish(field.name);
    }
    out_ += StrCat("  n", vertex.id, " [label=\"", label, "\"];\n", edges);
  }

  Lazily<NodeTable<>, Late> table_;
  Lazily<NodeTable<>, Late>::Cursor cursor_;
  std::string line_;  ///< The text of the current field.
  /// The ids of the children that `line_` mentions.
  Lazily<LeanVector<std::uint32_t>, Late> targets_;
  std::string out_;
};

}  // namespace detail

REFLIR_ENGINE std::string ToDot(const ObjectRef& root) { return detail::DotWriter<Late>(root.get()).Run(); }

}  // namespace reflir
