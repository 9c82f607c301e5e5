// Tensors to and from other libraries through DLPack, without a copy.
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <utility>
#include <vector>

#include "bindings.hpp"

namespace reflir::python {
namespace {

using Foreign = nb::ndarray<nb::ro, nb::device::cpu>;

bool IsContiguous(const Foreign& source) {
  std::int64_t expected = 1;
  for (std::size_t axis = source.ndim(); axis-- > 0; expected *= source.shape_ptr()[axis]) {
    if (source.shape(axis) != 1 && source.stride(axis) != expected) return source.size() == 0;
  }
  return true;
}

/// The elements in row-major order.
std::string Gathered(const Foreign& source) {
  const auto width = static_cast<std::int64_t>(source.itemsize());
  std::string bytes;
  bytes.reserve(source.nbytes());
  std::vector<std::int64_t> index(source.ndim());
  for (std::int64_t offset = 0; bytes.size() < source.nbytes();) {
    bytes.append(static_cast<const char*>(source.data()) + offset * width, width);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      offset += source.stride(axis);
      if (++index[axis] < source.shape_ptr()[axis]) break;
      offset -= std::exchange(index[axis], 0) * source.stride(axis);
    }
  }
  return bytes;
}

/// With a `dtype`, the source holds those elements under another type of the same width.
NDArray Import(const Foreign& source, const Any& dtype) {
  const nb::dlpack::dtype found = source.dtype();
  const DataType type = dtype.defined() ? dtype.cast<DataType>()
                                        : DataType(static_cast<DataType::Code>(found.code), found.bits, found.lanes);
  std::vector<std::int64_t> shape(source.shape_ptr(), source.shape_ptr() + source.ndim());
  if (!IsContiguous(source)) return NDArray::FromBytes(std::move(shape), type, Gathered(source));
  const auto owner = OwnedByPython(new Foreign(source), [](void* array) { delete static_cast<Foreign*>(array); });
  return NDArray::Borrow(std::move(shape), type, {static_cast<const char*>(source.data()), source.nbytes()}, owner);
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

/// Tells the consumer that it alone has this tensor, and may write to it. A capsule from before DLPack 1.0 cannot.
void MarkCopied(const nb::capsule& capsule) {
  struct Versioned {
    std::uint32_t major, minor;
    void* context;
    void (*deleter)(Versioned*);
    std::uint64_t flags;
  };
  constexpr std::uint64_t kIsCopied = 2;
  if (std::string_view(capsule.name()) == "dltensor_versioned")
    static_cast<Versioned*>(capsule.data())->flags = kIsCopied;
}

const Binder kTensorBinder([](nb::module_& m) {
  m.def("mark_copied", &MarkCopied);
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
