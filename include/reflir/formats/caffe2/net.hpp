// The parts of Caffe2's NetDef message that matter to an importer.
#pragma once

#include <cstdint>
#include <reflir/core/array.hpp>
#include <reflir/core/map.hpp>
#include <reflir/formats/detail/text_proto.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::caffe2 {

struct Operator {
  std::string type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// A number, a string or an Array of them. An argument with no value is an empty Array.
  Map<String, Any> args;
  std::int32_t line = 0;
};

struct Net {
  std::string name;
  std::vector<Operator> ops;
  std::vector<std::string> external_inputs;
  std::vector<std::string> external_outputs;
};

template <class Reader>
void ReadArgument(Reader& in, Map<String, Any>& args) {
  std::string name;
  Any single;
  Array<Any> list;
  in.ReadMessage([&] {
    if (in.Is("name", 1)) return void(name = in.ReadString());
    if (in.Is("f", 2)) return void(single = in.ReadFloat());
    if (in.Is("i", 3)) return void(single = in.ReadInteger());
    if (in.Is("s", 4)) return void(single = in.ReadString());
    if (in.Is("floats", 5)) return list.push_back(in.ReadFloat());
    if (in.Is("ints", 6)) return list.push_back(in.ReadInteger());
    if (in.Is("strings", 7)) return list.push_back(in.ReadString());
    if (in.Is("n", 8) || in.Is("nets", 9) || in.Is("t", 10) || in.Is("tensors", 11)) {
      in.Fail("arguments that hold nets or tensors are not supported");
    }
    in.Skip();
  });
  args.Set(name, single.defined() ? single : Any(list));
}

template <class Reader>
Operator ReadOperator(Reader& in) {
  Operator op;
  op.line = in.line();
  in.ReadMessage([&] {
    if (in.Is("input", 1)) return op.inputs.push_back(in.ReadString());
    if (in.Is("output", 2)) return op.outputs.push_back(in.ReadString());
    if (in.Is("type", 4)) return void(op.type = in.ReadString());
    if (in.Is("arg", 5)) return ReadArgument(in, op.args);
    in.Skip();
  });
  if (op.type.empty()) throw ValueError("line ", op.line, ": this op has no type");
  return op;
}

inline Net ParseTextNet(std::string_view text) {
  TextProtoReader in(text);
  Net net;
  in.ReadFile([&] {
    if (in.Is("name", 1)) return void(net.name = in.ReadString());
    if (in.Is("op", 2)) return net.ops.push_back(ReadOperator(in));
    if (in.Is("external_input", 7)) return net.external_inputs.push_back(in.ReadString());
    if (in.Is("external_output", 8)) return net.external_outputs.push_back(in.ReadString());
    in.Skip();
  });
  return net;
}

}  // namespace reflir::detail::caffe2
