// Arguments: steps such as load=PATH, dlopen=PATH, and use=NAME, which checks a plugin built from plugin.cpp.
// A load that fails prints its error, and the program goes on.
#ifdef _WIN32
#include <windows.h>
#endif

#include <cstdio>
#include <reflir/abi/plugin.hpp>
#include <reflir/algo/equal.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/serial/binary.hpp>

#include "nodes.hpp"

namespace {

using namespace reflir;

struct HostShape {
  REFLIR_DECLARE_NODE(HostShape, "host.Shape", common::Shape);
};
REFLIR_REGISTER_NODE(HostShape);
REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<HostShape>([](const HostShape& /*node*/, ReprPrinter* p) {
  p->stream << "host";
});

/// Prints what the plugin and the host make of each other's nodes, printers, operators and errors.
void Use(const std::string& name) {
  const auto function = [&](const char* suffix) { return GetGlobalFunc(name + suffix); };
  const auto group = function(".wrap")(function(".make")("host.Shape")).cast<Ref<common::Group>>();
  const ObjectRef loaded = LoadBinary(SaveBinary(group));
  std::string caught;
  try {
    function(".make")("no.Such");
  } catch (const KeyError&) {
    caught = "KeyError";
  }
  const PackedFunc thrower = [] { throw IndexError("IndexError"); };
  std::puts(
      StrCat(Repr(group->members), ' ', function(".repr")(group->members).cast<String>(), ' ',
             StructuralEqual(loaded, group) && loaded->type_index() == group->type_index() ? "equal " : "unequal ",
             Repr(GetOp(name + ".Op")), ' ', caught, ' ', function(".catch")(thrower).cast<String>())
          .c_str());
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    const std::string argument = step.substr(step.find('=') + 1);
    try {
      if (step.starts_with("load=")) LoadPlugin(argument);
#ifdef _WIN32
      if (step.starts_with("dlopen=")) FreeLibrary(LoadLibraryA(argument.c_str()));
#else
      if (step.starts_with("dlopen=")) dlclose(dlopen(argument.c_str(), RTLD_NOW | RTLD_LOCAL));
#endif
      if (step.starts_with("use=")) Use(argument);
    } catch (const Error& error) {
      std::puts(error.what());
    }
  }
  std::puts(Repr(MakeNode("common.Group")).c_str());
}
