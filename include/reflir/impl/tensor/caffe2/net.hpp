// Reading the parts of Caffe2's NetDef message that the importer needs, from text or binary.
//
// Each function is a template over the reader, which is a TextProtoReader or a WireProtoReader. The calls of `Is` are
// the schema: each gives a field's name for the text format, and its number for the binary one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <reflir/core/array.hpp>
#include <reflir/core/map.hpp>
#include <reflir/impl/tensor/formats/text_proto.hpp>
#include <reflir/impl/tensor/formats/wire_proto.hpp>
#include <reflir/serial/file.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::caffe2 {

/// TensorProto.DataType, by number.
inline constexpr std::array<std::string_view, 16> kTensorTypes{"UNDEFINED",
                                                               "FLOAT",
                                                               "INT32",
                                                               "BYTE",
                                                               "STRING",
                                                               "BOOL",
                                                               "UINT8",
                                                               "INT8",
                                                               "UINT16",
                                                               "INT16",
                                                               "INT64",
                                                               "<none>",
                                                               "FLOAT16",
                                                               "DOUBLE",
                                                               "ZERO_COLLISION_HASH",
                                                               "REBATCHING_BUFFER"};

struct Net;

/// A named attribute of an operator. A well-formed one sets only one kind of value.
struct Argument {
  std::string name;
  /// The value, if it is one number, string or tensor.
  Any single;
  /// Lists of numbers. An init net's weights pass through these, so their elements are not boxed in an Any.
  std::vector<float> floats;
  std::vector<std::int64_t> ints;
  /// A long list of floats that is left in the file, in place of `floats`. `owner` keeps the file's bytes alive.
  EncodedFloats weights;
  std::shared_ptr<const void> owner;
  /// A list of strings or of tensors.
  Array<Any> others;
  std::vector<Net> nets;
  bool has_one_net = false;  ///< The net came from the field `n`, and not from the list `nets`.

  [[nodiscard]] std::vector<float> AllFloats() const {
    std::vector<float> all = floats;
    weights.AppendTo(all);
    return all;
  }
};

struct Operator {
  std::string type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Argument> args;
  /// The operator's line in a text file, or 0 in a binary one.
  std::int32_t line = 0;
};

struct Net {
  std::string name;
  std::vector<Operator> ops;
  std::vector<std::string> external_inputs;
  std::vector<std::string> external_outputs;
};

/// Reads a TensorProto into a Map of the fields that it has.
template <class Reader>
Any ReadTensor(Reader& in) {
  Map<String, Any> tensor;
  std::array<std::vector<std::int64_t>, 3> integers;
  std::vector<float> floats;
  std::vector<double> doubles;
  Array<String> strings;
  in.ReadMessage([&] {
    if (in.Is("dims", 1)) return in.Append(integers[0]);
    if (in.Is("data_type", 2)) return tensor.Set("data_type", in.ReadEnum(kTensorTypes));
    if (in.Is("float_data", 3)) return in.Append(floats);
    if (in.Is("int32_data", 4)) return in.Append(integers[1]);
    if (in.Is("byte_data", 5)) return tensor.Set("byte_data", in.ReadString());
    if (in.Is("string_data", 6)) return strings.push_back(in.ReadString());
    if (in.Is("name", 7)) return tensor.Set("name", in.ReadString());
    if (in.Is("double_data", 9)) return in.Append(doubles);
    if (in.Is("int64_data", 10)) return in.Append(integers[2]);
    if (in.Is("raw_data", 13)) return tensor.Set("raw_data", in.ReadString());
    in.Skip();
  });
  const auto keep = [&](const char* name, const Array<Any>& values) {
    if (!values.empty()) tensor.Set(name, values);
  };
  keep("dims", Array<std::int64_t>(integers[0]));
  keep("float_data", Array<float>(floats));
  keep("int32_data", Array<std::int64_t>(integers[1]));
  keep("string_data", strings);
  keep("double_data", Array<double>(doubles));
  keep("int64_data", Array<std::int64_t>(integers[2]));
  return tensor;
}

template <class Reader>
void ReadNetField(Reader& in, Net& net);

/// Reads the next values of the field `floats`. A list stays in the file only if it is one long run, so an earlier run
/// is copied out when more values follow.
template <class Reader>
void ReadFloats(Reader& in, Argument& arg) {
  std::exchange(arg.weights, {}).AppendTo(arg.floats);
  if (arg.floats.empty()) arg.weights = in.ReadFloatRun();
  if (arg.weights.count == 0) in.Append(arg.floats);
}

/// Reads an Argument. This recurses for nested nets, whose depth the reader limits.
template <class Reader>
Argument ReadArgument(Reader& in) {
  Argument arg;
  in.ReadMessage([&] {
    if (in.Is("floats", 5)) return ReadFloats(in, arg);
    if (in.Is("ints", 6)) return in.Append(arg.ints);
    if (in.Is("name", 1)) return void(arg.name = in.ReadString());
    if (in.Is("f", 2)) return void(arg.single = in.ReadFloat());
    if (in.Is("i", 3)) return void(arg.single = in.ReadInteger());
    if (in.Is("s", 4)) return void(arg.single = in.ReadString());
    if (in.Is("strings", 7)) return arg.others.push_back(in.ReadString());
    if (in.Is("t", 10)) return void(arg.single = ReadTensor(in));
    if (in.Is("tensors", 11)) return arg.others.push_back(ReadTensor(in));
    if (in.Is("qtensors", 12)) in.Fail("arguments that hold quantised tensors are not supported");
    if (!in.Is("n", 8) && !in.Is("nets", 9)) return in.Skip();
    arg.has_one_net = in.Is("n", 8);
    Net& net = arg.nets.emplace_back();
    in.ReadMessage([&] { ReadNetField(in, net); });
  });
  return arg;
}

template <class Reader>
Operator ReadOperator(Reader& in) {
  Operator op;
  op.line = in.line();
  in.ReadMessage([&] {
    if (in.Is("input", 1)) return op.inputs.push_back(in.ReadString());
    if (in.Is("output", 2)) return op.outputs.push_back(in.ReadString());
    if (in.Is("type", 4)) return void(op.type = in.ReadString());
    if (in.Is("arg", 5)) return op.args.push_back(ReadArgument(in));
    in.Skip();
  });
  if (op.type.empty()) in.Fail("the op that ends here has no type");
  return op;
}

template <class Reader>
void ReadNetField(Reader& in, Net& net) {
  if (in.Is("name", 1)) return void(net.name = in.ReadString());
  if (in.Is("op", 2)) return net.ops.push_back(ReadOperator(in));
  if (in.Is("external_input", 7)) return net.external_inputs.push_back(in.ReadString());
  if (in.Is("external_output", 8)) return net.external_outputs.push_back(in.ReadString());
  in.Skip();
}

/// Whether a net is in the binary format. Such a net starts with the tag of its name or of its first operator. The
/// name's tag is also a line feed, which could start a text. In that case this looks further for the operator's tag or
/// another control character, which text does not hold.
inline bool IsBinaryNet(std::string_view bytes) {
  constexpr char kOpTag = 0x12;
  if (!bytes.starts_with('\n')) return bytes.starts_with(kOpTag);
  return std::ranges::any_of(bytes.substr(0, 1024), [](char c) { return c == kOpTag || (c > 0 && c < '\t'); });
}

/// Parses a net in either format. Its long lists of floats point into the file's bytes.
inline Net ParseNet(const FileBytes& file) {
  const std::string_view bytes = file.bytes;
  Net net;
  const auto read = [&](auto&& in) { in.ReadFile([&] { ReadNetField(in, net); }); };
  if (IsBinaryNet(bytes)) {
    read(WireProtoReader(bytes));
  } else {
    read(TextProtoReader(bytes));
  }
  for (Operator& op : net.ops) {
    for (Argument& arg : op.args) arg.owner = file.owner;
  }
  return net;
}

inline Map<String, Any> ArgumentsOf(const Operator& op);

/// A nested net as maps and arrays, under the message's field names, for the attributes of an opaque call.
inline Any DataOf(const Net& net) {
  const auto list = [](const std::vector<std::string>& names) { return Array<std::string>(names); };
  Array<Any> ops;
  for (const Operator& op : net.ops) {
    ops.push_back(Map<String, Any>{
        {"type", op.type}, {"input", list(op.inputs)}, {"output", list(op.outputs)}, {"arg", ArgumentsOf(op)}});
  }
  return Map<String, Any>{{"name", net.name},
                          {"op", ops},
                          {"external_input", list(net.external_inputs)},
                          {"external_output", list(net.external_outputs)}};
}

/// The argument's value, whichever kind it has. An argument with no value gives an empty Array.
inline Any ValueOf(const Argument& arg) {
  if (arg.single.defined()) return arg.single;
  if (arg.has_one_net) return DataOf(arg.nets.back());
  if (!arg.floats.empty() || arg.weights.count != 0) return Array<float>(arg.AllFloats());
  if (!arg.ints.empty()) return Array<std::int64_t>(arg.ints);
  Array<Any> items = arg.others;
  for (const Net& net : arg.nets) items.push_back(DataOf(net));
  return items;
}

inline Map<String, Any> ArgumentsOf(const Operator& op) {
  Map<String, Any> args;
  for (const Argument& arg : op.args) args.Set(arg.name, ValueOf(arg));
  return args;
}

}  // namespace reflir::detail::caffe2
