// The library that the Python benchmarks load into tvm-ffi.
#include "tvm_ffi.hpp"

TVM_FFI_STATIC_INIT_BLOCK() { bench::tvm_ffi::Register(); }
