// Tensors to and from other libraries through DLPack, without a copy.
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "bindings.hpp"

namespace reflir::python {
namespace {

using Foreign = nb::ndarray<nb::ro, nb::device::cpu, nb::c_contig>;

/// With a `dtype`, the source holds those elements under another type of the same width.
NDArray Import(const Foreign& source, const Any& dtype) {
  const nb::dlpack::dtype found = source.dtype();
  const DataType type = dtype.defined() ? dtype.cast<DataType>()
                                        : DataType(static_cast<DataType::Code>(found.code), found.bits, found.lanes);
  const auto owner = OwnedByPython(new Foreign(source), [](void* array) { delete static_cast<Foreign*>(array); });
  return NDArray::Borrow({source.shape_ptr(), source.shape_ptr() + source.ndim()}, type,
                         {static_cast<const char*>(source.data()), source.nbytes()}, owner);
}

/// An object with `__dlpack__`, marked read-only. With `as_integers`, its elements are unsigned ones of the same width.
nb::ndarray<nb::array_api, nb::ro> Export(const NDArray& tensor, bool as_integers) {
  const DataType type = as_integers ? DataType::UInt(static_cast<int>(8 * tensor->dtype().bytes())) : tensor->dtype();
  if (tensor->dtype().is_string() || type.bits() % 8 != 0) {
    PyErr_Format(PyExc_BufferError, "DLPack cannot hold a tensor of %s; use its numpy()",
                 tensor->dtype().name().c_str());
    throw nb::python_error();
  }
  const std::vector<std::size_t> shape(tensor->shape().begin(), tensor->shape().end());
  const nb::capsule owner(new NDArray(tensor), [](void* held) noexcept { delete static_cast<NDArray*>(held); });
  const nb::dlpack::dtype element{static_cast<std::uint8_t>(type.code()), static_cast<std::uint8_t>(type.bits()),
                                  static_cast<std::uint16_t>(type.lanes())};
  return {tensor->data(), shape.size(), shape.data(), owner, nullptr, element, nb::device::cpu::value};
}

const Binder kBinder([](nb::module_& m) {
  m.def("tensor_import", &Import, nb::arg("source"), nb::arg("dtype").none());
  m.def("tensor_export", &Export, nb::rv_policy::reference);
  m.def("tensor_from_strings", [](const std::vector<std::int64_t>& shape, const Array<String>& strings) {
    return NDArray::FromValues<String>(shape, {strings.begin(), strings.end()});
  });
  m.def("tensor_strings", [](const NDArray& tensor) {
    return Array<String>(tensor->values<String>().begin(), tensor->values<String>().end());
  });
  m.def("tensor_shape", [](const NDArray& tensor) { return tensor->shape(); });
  m.def("tensor_dtype", [](const NDArray& tensor) { return tensor->dtype(); });
});

}  // namespace
}  // namespace reflir::python
