// The Caffe2 importer: the table of the operators that it translates, and the conversion of a pair of nets.
//
// A Caffe2 net is a list of operators that read and overwrite named tensors, called blobs. A model has two nets that
// share their blobs. The init net runs once and fills in the weights, and the predict net runs on each input. The
// importer turns both into one function, in which each value is written once. This is SSA renaming of straight-line
// code: it goes through the operators in order, and remembers the current value of each blob.
//
//     Net      Operator                Value that it makes
//     init     GivenTensorFill -> w    w = a constant
//     predict  FC(x, w) -> y           y@1 = Dense(x, w), where `x` becomes a parameter, since nothing has written it
//     predict  Relu(y) -> y            y = Relu(y@1)
//
// The last write of a blob keeps the blob's name, so the writes are counted in a first pass. Each call records the blob
// that it writes as its `storage`. The work is divided like this:
//
//     net.hpp      Reads a file into a Net.
//     aliases.hpp  Inserts operators that make writes through an Alias explicit.
//     blobs.hpp    Tracks the current value of each blob, names values, and assembles the function.
//     builder.hpp  Gives a translation the operator's inputs and arguments, and makes its calls.
//     layers.hpp, tensors.hpp and fills.hpp have the translations, which use ONNX's operators.
//
// An operator without a translation becomes an opaque call that keeps its arguments. Nets inside its arguments are not
// translated, but the blobs that they use become further inputs and outputs of the call, so that no dependency is lost.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <reflir/impl/tensor/caffe2/aliases.hpp>
#include <reflir/impl/tensor/caffe2/fills.hpp>
#include <reflir/ir/parts.hpp>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::caffe2 {

/// How to translate one type of operator. An operator whose number of inputs or outputs is outside these bounds becomes
/// an opaque call.
struct Translation {
  void (*translate)(Builder&);
  std::size_t min_inputs = 1;
  std::size_t max_inputs = 1;
  std::size_t max_outputs = 1;
};

inline void Unary(Builder& b, std::string_view op, std::vector<NamedValue> attrs = {}) {
  b.Write({op, {b.input()}, std::move(attrs), b.RankOf(b.input())});
}

inline std::map<std::string, Translation, std::less<>> MakeTranslations() {
  constexpr std::size_t kMany = SIZE_MAX;
  std::map<std::string, Translation, std::less<>> table;
  const auto add = [&](std::initializer_list<const char*> names, Translation translation) {
    for (const char* name : names) table.emplace(name, translation);
  };
  add({"Conv", "Conv1D", "Conv2D", "Conv3D", "ConvRelu"}, {&Conv, 2, 3});
  add({"MaxPool", "MaxPool1D", "MaxPool2D", "MaxPool3D"}, {&Pool});
  add({"AveragePool", "AveragePool1D", "AveragePool2D", "AveragePool3D"}, {&Pool});
  add({"FC", "FCTransposed"}, {&FullyConnected, 2, 3});
  add({"MatMul"}, {&MatMul, 2, 2});
  add({"BatchMatMul"}, {&BatchMatMul, 2, 2});
  add({"Softmax"}, {&Softmax});
  add({"SpatialBN"}, {&SpatialBN, 5, 5, 5});
  add({"LRN"}, {&LocalResponseNorm, 1, 1, 2});
  add({"RMSNorm"}, {&RmsNorm, 3, 3, 2});
  add({"ResizeNearest"}, {&ResizeNearest, 1, 2});

  add({"Relu", "Sigmoid", "Tanh", "Abs", "Exp", "Log", "Sqrt"}, {&Same});
  add({"Sum", "Mean", "Max", "Min"}, {&Same, 1, kMany});
  add({"Add", "Sub", "Mul", "Div"}, {&Arithmetic, 2, 2});
  add({"Negative"}, {[](Builder& b) { Unary(b, "Neg"); }});
  add({"Copy", "Alias", "StopGradient"}, {[](Builder& b) { Unary(b, "Identity"); }});
  // The alias gets the new elements, but keeps its own shape.
  add({Aliases::kUpdate}, {[](Builder& b) {
                             const bool is_alike =
                                 StructuralEqual(InferType(b.input(0)), InferType(b.input(1))) && b.RankOf(b.input());
                             if (is_alike) {
                               Unary(b, "Identity");
                             } else {
                               b.Write(b.ReshapeLike(b.input(0), b.input(1)));
                             }
                           },
                           2, 2});
  add({"LeakyRelu"}, {[](Builder& b) { Unary(b, "LeakyRelu", {{"alpha", b.Arg("alpha", 0.01F)}}); }});
  add({"Sqr"}, {[](Builder& b) { b.Write({"Mul", {b.input(), b.input()}, {}, b.RankOf(b.input())}); }});
  add({"Scale"}, {[](Builder& b) {
        b.Write({"Mul", {b.input(), b.Number(b.Arg("scale", 1.0F), b.input(), "scale")}});
      }});
  add({"PRelu"}, {&PRelu, 2, 2});
  add({"Clip"}, {&Clip});
  add({"ReplaceNaN"}, {&ReplaceNaN});
  add({"Dropout"}, {&Dropout, 1, 1, 2});
  add({"Bucketize"}, {&Bucketize});
  add({"Cast"}, {&Cast});
  add({"ReduceBackSum", "ReduceBackMean", "ReduceFrontSum", "ReduceFrontMean"}, {&ReduceEnd});

  add({"Concat", "DepthConcat"}, {&Concat, 1, kMany, 2});
  add({"Split", "DepthSplit"}, {&Split, 1, 2, kMany});
  add({"Reshape"}, {&Reshape, 1, 2, 2});
  add({"Flatten"}, {[](Builder& b) { b.Write({"Flatten", {b.input()}, {{"axis", b.Int("axis", 1)}}, 2}); }});
  add({"FlattenToVec"}, {[](Builder& b) { b.Write(b.Reshape(b.input(), {-1})); }});
  add({"Transpose"}, {[](Builder& b) { Unary(b, "Transpose", {{"perm", b.Arg<Ints>("axes", {})}}); }});
  add({"ExpandDims", "Squeeze"}, {&ChangeRank});
  add({"ChannelShuffle"}, {&ChannelShuffle});
  add({"NCHW2NHWC"},
      {[](Builder& b) { b.Write(Builder::ToChannelsLast(b.input(), b.RankOf(b.input()).value_or(kImageRank))); }});
  add({"NHWC2NCHW"},
      {[](Builder& b) { b.Write(Builder::ToChannelsFirst(b.input(), b.RankOf(b.input()).value_or(kImageRank))); }});

  add({"GivenTensorFill", "GivenTensorDoubleFill", "GivenTensorIntFill", "GivenTensorInt16Fill", "GivenTensorInt64Fill",
       "GivenTensorBoolFill", "GivenTensorStringFill"},
      {&GivenTensorFill, 0, 1});
  add({"GivenTensorByteStringToUInt8Fill"}, {&GivenBytesFill, 0, 0});
  add({"ConstantFill"}, {&ConstantFill, 0, 2});
  add({"GaussianFill"}, {&GaussianFill, 0, 1});
  add({"UniformFill"}, {&UniformFill, 0, 3});
  add({"UniformIntFill"}, {&UniformIntFill, 0, 1});
  add({"XavierFill", "MSRAFill"}, {&ScaledFill, 0, 1});
  return table;
}

struct Translations {
  static constexpr std::string_view kStateName = "reflir.caffe2";
  const decltype(MakeTranslations()) table = MakeTranslations();
};

/// The translation for `op`. Null if its type has none, or if the translation does not cover its inputs and outputs.
inline const Translation* FindTranslation(const Operator& op) {
  const auto& table = ProcessWide<Translations>().table;
  const auto found = table.find(op.type);
  if (found == table.end()) return nullptr;
  const Translation& entry = found->second;
  const bool fits = op.inputs.size() >= entry.min_inputs && op.inputs.size() <= entry.max_inputs &&
                    !op.outputs.empty() && op.outputs.size() <= entry.max_outputs;
  return fits ? &entry : nullptr;
}

/// The blobs that are used by the nets in an operator's arguments, at any depth. Each is listed once, in the order in
/// which it is found, unless the operator already lists it itself.
struct NestedBlobs {
  std::vector<std::string> mentioned;  ///< The blobs whose values the operator may need.
  std::vector<std::string> written;    ///< The blobs that it may overwrite in the outer workspace.

  explicit NestedBlobs(const Operator& op) {
    std::unordered_set<std::string_view> met(op.inputs.begin(), op.inputs.end());
    std::unordered_set<std::string_view> met_written(op.outputs.begin(), op.outputs.end());
    // Only If and While let their nets write to the outer workspace. Other operators give them a workspace of their
    // own.
    const bool writes_outside = op.type == "If" || op.type == "While";
    std::vector<const Operator*> ops{&op};
    for (std::size_t i = 0; i < ops.size(); ++i) {
      for (const Argument& arg : ops[i]->args) {
        for (const Net& net : arg.nets) {
          for (const Operator& inner : net.ops) ops.push_back(&inner);
        }
      }
      for (const std::string& name : ops[i]->inputs) {
        if (met.insert(name).second) mentioned.push_back(name);
      }
      if (i == 0 || !writes_outside) continue;
      for (const std::string& name : ops[i]->outputs) {
        if (met.insert(name).second) mentioned.push_back(name);  // A branch that is not taken leaves the old value.
        if (met_written.insert(name).second) written.push_back(name);
      }
    }
  }
};

/// Converts an init net and a predict net into a module. The predict net must have at least one operator.
class Converter {
 public:
  struct Source {
    Net net;
    /// The file's name, for spans.
    String name;
  };

  Converter(Source init, Source predict, InputTypes types)
      : init_(std::move(init)), predict_(std::move(predict)), blobs_(predict_.net, Declare(std::move(types))) {}

  Module Run() {
    Aliases aliases;
    for (Source* source : {&init_, &predict_}) aliases.AddUpdates(source->net.ops);
    for (const Source* source : {&init_, &predict_}) {
      for (const Operator& op : source->net.ops) blobs_.Announce(op);
    }
    for (const std::string& name : overridden_) blobs_.Reserve(name);
    for (Source* source : {&init_, &predict_}) {
      for (Operator& op : source->net.ops) AddNestedWrites(op);
    }
    try {
      AddOperators(init_);
    } catch (Error& error) {
      error.AddContext("the init net ", Quoted(init_.name));
      throw;
    }
    blobs_.StartPredictNet();
    AddOperators(predict_);
    return blobs_.Finish();
  }

 private:
  /// Whether `fill` is only a stand-in for the input image. Tools that convert models to Caffe2 make the init net fill
  /// the image with a single number, only so that the blob exists. The image is recognised as the first input of the
  /// predict net's first operator, which must be a convolution or a change of layout.
  [[nodiscard]] bool IsPlaceholder(const Operator& fill) const {
    const std::vector<std::string>& first_reads = predict_.net.ops.front().inputs;
    const auto is_single = [](const Argument& arg) {
      return arg.name == "shape" && !arg.ints.empty() && std::ranges::all_of(arg.ints, [](auto n) { return n == 1; });
    };
    const std::string& reader = predict_.net.ops.front().type;
    return (fill.type == "ConstantFill" || fill.type == "GivenTensorFill") && fill.outputs.size() == 1 &&
           (reader.starts_with("Conv") || reader == "NCHW2NHWC" || reader == "NHWC2NCHW") && !first_reads.empty() &&
           first_reads[0] == fill.outputs[0] && std::ranges::any_of(fill.args, is_single);
  }

  /// Returns `types` with any placeholder added as an input without a type. A declared input overrides the init net, so
  /// this also drops the fills of those blobs, and records the blobs in `overridden_`.
  InputTypes Declare(InputTypes types) {
    std::erase_if(init_.net.ops, [&](const Operator& op) {
      if (IsPlaceholder(op) && !types.contains(op.outputs[0])) types.Set(op.outputs[0], nullptr);
      for (const std::string& name : op.outputs) {
        if (types.contains(name)) overridden_.push_back(name);
      }
      return op.inputs.empty() && op.outputs.size() == 1 && types.contains(op.outputs[0]);
    });
    return types;
  }

  static bool HasNets(const Operator& op) {
    return std::ranges::any_of(op.args, [](const Argument& arg) { return !arg.nets.empty(); });
  }

  /// Adds to the operator's outputs each blob that its nested nets write and that an outer net also mentions.
  void AddNestedWrites(Operator& op) {
    if (!HasNets(op)) return;
    for (const std::string& name : NestedBlobs(op).written) {
      if (!blobs_.IsMentioned(name)) continue;
      blobs_.AnnounceWrite(name);
      op.outputs.push_back(name);
    }
  }

  void AddOperators(Source& source) {
    for (Operator& op : source.net.ops) {
      try {
        AddOperator(op, MakeSpan(source.name, op.line));
      } catch (Error& error) {
        error.AddContext(op.line > 0 ? StrCat("line ", op.line) : StrCat("op ", &op - source.net.ops.data()), ": ",
                         Printable(op.type));
        throw;
      }
      op.args = {};  // Frees the parsed weights, which the constants now hold.
    }
  }

  /// Translates one operator. Without a translation, it calls the operator that a user has registered for this type in
  /// the domain "caffe2", or else makes an opaque call.
  void AddOperator(Operator& op, Span span) {
    const Translation* translation = FindTranslation(op);
    if (translation == nullptr && HasNets(op)) {
      for (const std::string& name : NestedBlobs(op).mentioned) {
        if (blobs_.IsAvailable(name)) op.inputs.push_back(name);
      }
    }
    // The update of an alias is not in the source net, so it must not change which blobs count as the net's results.
    const std::vector<bool> were_results =
        op.type == Aliases::kUpdate ? blobs_.AreResults(op.inputs) : std::vector<bool>();
    Builder builder(blobs_, ranks_, op, std::move(span));
    if (translation == nullptr) {
      const Map<String, Any> arguments = ArgumentsOf(op);
      const Op own = FindOpOfDomain("caffe2", op.type);
      std::vector<NamedValue> attrs;
      for (const MapNode::Entry& entry : arguments.entries())
        attrs.push_back({entry.key.cast<std::string_view>(), entry.value});
      if (!own.defined()) attrs = {{"op_type", op.type}, {"domain", "caffe2"}, {"attrs", arguments}};
      return builder.WriteAll({own.defined() ? own->name.view() : "Opaque", builder.inputs(), attrs}, op.outputs);
    }
    translation->translate(builder);
    if (!op.type.ends_with("Split")) builder.MarkByProducts();
    for (std::size_t i = 0; i < were_results.size(); ++i) blobs_.SetResult(op.inputs[i], were_results[i]);
  }

  Source init_;
  Source predict_;
  /// The declared inputs that the init net also writes. It must precede `blobs_`, whose initialiser fills it.
  std::vector<std::string> overridden_;
  Blobs blobs_;
  RankHints ranks_;
};

}  // namespace reflir::detail::caffe2
