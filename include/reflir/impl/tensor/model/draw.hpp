// A model as a Graphviz drawing, with a box for each call.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <reflir/algo/dot.hpp>
#include <reflir/formats/format.hpp>
#include <reflir/impl/io/dot_escape.hpp>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/ir/infer_type.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace reflir::detail {

/// Writes a graph in the DOT language. A constant or a weight with a single reader is *folded*: it is a line in that
/// reader's box and has no box of its own. Values that share a storage share a colour, and an in-place write has a
/// heavy arrow.
class GraphDrawer {
 public:
  explicit GraphDrawer(const GraphIndex& index) : index_(&index), weights_(FindWeights(index)) {
    for (ValueId id = 0; id < index.values().size(); ++id) ++storages_[index.StorageOf(id)].writes;
  }

  std::string Run() {
    out_ =
        "digraph model {\n  ranksep=0.25;\n"
        "  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica, fontsize=10];\n"
        "  edge [fontname=Helvetica, fontsize=9, arrowsize=0.7];\n";
    for (const GraphIndex::Step& step : index_->steps()) {
      if (IsFolded(step.values.first)) continue;
      DrawBox(step);
      for (const ValueId input : index_->InputsOf(step)) {
        if (!IsFolded(input)) DrawArrow(input, StrCat('n', step.values.first), SharesStorage(input, step.values.first));
      }
    }
    for (std::size_t i = 0; i < index_->results().size(); ++i) {
      const auto& [name, id] = index_->results()[i];
      out_ += StrCat("  out", i, " [label=\"", DotEscape(name), "\", shape=ellipse, fillcolor=\"#eeeeee\"];\n");
      DrawArrow(id, StrCat("out", i), false);
    }
    return out_ + "}\n";
  }

 private:
  struct Storage {
    std::size_t writes = 0;
    std::string_view colour;
  };

  [[nodiscard]] bool IsFolded(ValueId id) const {
    const GraphIndex::Step& step = index_->StepOf(id);
    const bool leaf = step.expr->IsInstance<ConstantNode>() || (weights_[id] && id < index_->num_params());
    return leaf && index_->UsersOf(id).size() == 1 && !index_->values()[id].is_result;
  }

  [[nodiscard]] bool SharesStorage(ValueId a, ValueId b) const {
    return !index_->StorageOf(a).empty() && index_->StorageOf(a) == index_->StorageOf(b);
  }

  [[nodiscard]] std::string Typed(ValueId id) const {
    return StrCat(DotEscape(index_->values()[id].name, 60), ": ", DotEscape(Repr(index_->TypeOfValue(id))));
  }

  /// Returns the colour of the value's storage, or an empty string if no other value has that storage.
  std::string_view ColourOf(ValueId id) {
    constexpr std::array<std::string_view, 6> kColours{"#cfe3f7", "#fde0b8", "#d3ecc9",
                                                       "#f6cfd8", "#e0d5f2", "#f7f1b5"};
    const String name = index_->StorageOf(id);
    Storage& storage = storages_[name];
    if (!name.empty() && storage.writes > 1 && storage.colour.empty())
      storage.colour = kColours[coloured_++ % kColours.size()];
    return storage.colour;
  }

  void DrawBox(const GraphIndex::Step& step) {
    constexpr std::size_t kMostLines = 8;
    const ValueId id = step.values.first;
    const bool is_input = id < index_->num_params();
    std::vector<std::string> details;
    if (step.expr->IsInstance<CallNode>()) {
      for (const auto& [name, value] : AttrsOf(step.expr, WhichAttrs::kNotDefault)) {
        details.push_back(StrCat(DotEscape(name), " = ", DotEscape(AttrText(value), 40)));
      }
    }
    for (const ValueId input : index_->InputsOf(step)) {
      if (IsFolded(input)) details.push_back("+ " + Typed(input));
    }
    if (details.size() > kMostLines + 1) {
      details[kMostLines] = StrCat("and ", details.size() - kMostLines, " more");
      details.resize(kMostLines + 1);
    }
    std::string label = StrCat(is_input ? "Input" : DotEscape(OperatorOf(step.expr)), "\\n");
    for (ValueId output = id; output - id < step.values.count; ++output) {
      label += Typed(output) + "\\n";
      if (!ColourOf(output).empty()) label += StrCat("in ", DotEscape(index_->StorageOf(output), 60), "\\n");
    }
    for (const std::string& line : details) label += line + "\\l";
    const std::string_view colour = ColourOf(id).empty() && is_input ? "#eeeeee" : ColourOf(id);
    out_ += StrCat("  n", id, " [label=\"", label, '"', colour.empty() ? "" : StrCat(", fillcolor=\"", colour, '"'),
                   OpaqueAttrsOf(step.expr) ? ", style=\"rounded,filled,dashed\"" : "", "];\n");
  }

  void DrawArrow(ValueId from, std::string_view to, bool in_place) {
    const GraphIndex::Range outputs = index_->StepOf(from).values;
    out_ += StrCat("  n", outputs.first, " -> ", to, in_place ? " [penwidth=2.5]" : "",
                   outputs.count > 1 ? StrCat(" [label=\" ", DotEscape(index_->values()[from].name, 60), "\"]") : "",
                   ";\n");
  }

  const GraphIndex* index_;
  std::vector<bool> weights_;
  std::unordered_map<String, Storage> storages_;
  std::size_t coloured_ = 0;
  std::string out_;
};

inline void SaveDrawing(const ObjectRef& root, const std::filesystem::path& path) {
  const auto module = Downcast<Module>(root);
  const GraphIndex index(InferType(module)->Lookup("main"));
  WriteFile(path, GraphDrawer(index).Run());
}

REFLIR_REGISTER_FORMAT("dot", {.extension = ".dot", .save = &SavePlainly<&SaveDrawing>});

}  // namespace reflir::detail
