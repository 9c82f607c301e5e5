// The same type and function as in reflir.hpp, for tvm-ffi.
#pragma once

#include <tvm/ffi/reflection/registry.h>

#include <cstdint>

namespace bench::tvm_ffi {

struct Range : tvm::ffi::Object {
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::int64_t length = 0;
  TVM_FFI_DECLARE_OBJECT_INFO_FINAL("bench.Range", Range, tvm::ffi::Object);
};

inline void Register() {
  namespace reflection = tvm::ffi::reflection;
  reflection::ObjectDef<Range>()
      .def_ro("line", &Range::line)
      .def_ro("column", &Range::column)
      .def_ro("length", &Range::length);
  reflection::GlobalDef().def("bench.add", [](std::int64_t a, std::int64_t b) { return a + b; });
}

}  // namespace bench::tvm_ffi
