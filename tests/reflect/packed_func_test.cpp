#include <reflir/reflect/global_func.hpp>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::packed_func_test {

REFLIR_REGISTER_FUNC("packed_func_test.scale",
                     [](const test::Num& num, double factor) { return static_cast<double>(num.value) * factor; });

TEST_CASE("a packed call checks its arguments and names the function") {
  const PackedFunc scale = GetGlobalFunc("packed_func_test.scale");
  CHECK(scale(test::N(3), 2) == 6.0);
  CHECK_ERROR(TypeError, scale(test::N(3)), "packed_func_test.scale", "2 arguments", "1");
  CHECK_ERROR(TypeError, scale(nullptr, 2), "packed_func_test.scale", "argument 0", "test.Num");
  CHECK_ERROR(KeyError, GetGlobalFunc("packed_func_test.scal"), "did you mean 'packed_func_test.scale'");
  CHECK_ERROR(ValueError, PackedFunc()(), "null");
}

TEST_CASE("functions take any number of arguments, keep state and travel as values") {
  const PackedFunc count = [calls = 0](PackedArgs args) mutable { return 100 * ++calls + args.size(); };
  const PackedFunc apply = [](const PackedFunc& function) { return function("a", 2.5); };
  CHECK(count() == 100);
  CHECK(apply(count) == 202);
  CHECK_ERROR(IndexError, PackedFunc([](PackedArgs args) { return args[1]; })(0), "index 1");
}

TEST_CASE("a name is taken once, unless it is replaced on purpose") {
  RegisterGlobalFunc("packed_func_test.version", [] { return 1; });
  CHECK_ERROR(ValueError, RegisterGlobalFunc("packed_func_test.version", [] { return 2; }), "already registered");
  RegisterGlobalFunc("packed_func_test.version", [] { return 3; }, {.replace = true});
  CHECK(GetGlobalFunc("packed_func_test.version")() == 3);
}

TEST_CASE("reflection is in the global table") {
  const Any node = GetGlobalFunc("node.MakeNode")("test.Num", "value", 4);
  CHECK(GetGlobalFunc("node.NodeGetAttr")(node, "value") == 4);
  CHECK(GetGlobalFunc("node.NodeListAttrNames")(node).cast<Array<String>>() == Array<String>{"value"});
  CHECK_ERROR(TypeError, GetGlobalFunc("node.MakeNode")("test.Num", "value"), "pairs");
}

TEST_CASE("a result may refer to an argument") {
  const std::string text(40, 'x');
  const PackedFunc longer(
      [](const std::string& a, const std::string& b) -> const std::string& { return a.size() > b.size() ? a : b; });
  CHECK(longer(text, "y").cast<std::string>() == text);
  CHECK(PackedFunc([](const std::string& s) { return s.c_str(); })(text).cast<std::string>() == text);
  const PackedFunc stem([](const std::string& s) { return std::string_view(s).substr(0, 30); });
  CHECK(stem(text).cast<std::string>() == text.substr(0, 30));
}

}  // namespace reflir::packed_func_test
