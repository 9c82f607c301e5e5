// Drawing any node graph with Graphviz.
#pragma once

#include <cstddef>
#include <reflir/impl/structure/node_table.hpp>
#include <reflir/impl/structure/value_text.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

namespace detail {

/// `text` as one line inside a quoted DOT label, cut to about `longest` bytes. Whatever it holds stays text.
template <class = void>
[[nodiscard]] std::string DotEscape(std::string_view text, std::size_t longest = 100) {
  std::size_t length = std::min(text.size(), longest);
  while (length < text.size() && length < longest + 3 && (text[length] & 0xC0) == 0x80) ++length;
  std::string escaped;
  for (const char c : Printable(text.substr(0, length))) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? "&amp;" : std::string(1, c);  // Graphviz reads entities even in plain labels.
  }
  return length < text.size() ? escaped + "..." : escaped;
}

template <class Late = void>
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
      const auto outer = std::exchange(cursor_, {table_, child});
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
      const bool only_edges =
          !targets_.empty() && line_.find_first_not_of("[]@0123456789, ") == std::string::npos &&
          static_cast<std::size_t>(std::count(line_.begin(), line_.end(), ',')) + 1 == targets_.size();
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
  std::string line_;
  Lazily<std::vector<std::uint32_t>, Late> targets_;
  std::string out_;
};

}  // namespace detail

/// A box for each distinct node, with its plain fields inside and an arrow to each child. Long values and tensors
/// are summarised. The text is the same on every run.
template <class Late = void>
[[nodiscard]] std::string ToDot(const ObjectRef& root) {
  return detail::DotWriter<Late>(root.get()).Run();
}

}  // namespace reflir
