// Defines what <reflir/core/ndarray.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <reflir/core/data_type.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/core/string.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/arithmetic.hpp>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/node/index_iterator.hpp>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_ENGINE std::size_t NDArrayNode::CountElements(std::span<const std::int64_t> shape, DataType dtype) {
  if (dtype.is_void() || (dtype.is_string() && dtype.lanes() != 1)) {
    throw ValueError("a tensor cannot have the dtype ", dtype.name());
  }
  auto bytes = static_cast<std::int64_t>(dtype.bytes());
  bool empty = false;
  bool overflows = false;
  for (const std::int64_t size : shape) {
    if (size < 0) throw ValueError("the shape [", StrJoin(shape), "] has a negative size");
    empty = empty || size == 0;
    if (size == 0) continue;
    overflows = overflows || detail::ProductOverflows(bytes, size);
    if (!overflows) bytes *= size;
  }
  if (overflows || (!empty && bytes > PTRDIFF_MAX)) throw ValueError("the shape [", StrJoin(shape), "] is too large");
  return empty ? 0 : static_cast<std::size_t>(bytes) / dtype.bytes();
}

REFLIR_ENGINE NDArrayNode::NDArrayNode(std::vector<std::int64_t> shape, DataType dtype)
    : shape_(std::move(shape)),
      dtype_(dtype),
      size_(CountElements({shape_.data(), shape_.size()}, dtype)),
      owns_(true) {
  if (dtype.is_string()) {
    memory_ = detail::Shared(new String[size_], [](void* strings) { delete[] static_cast<String*>(strings); });
  } else {
    memory_ = detail::Shared(detail::NewElements(nbytes()), &detail::DeleteElements);
  }
}

REFLIR_ENGINE NDArrayNode::NDArrayNode(std::vector<std::int64_t> shape, DataType dtype,
                                       std::shared_ptr<const void> memory, std::shared_ptr<detail::LateElements> late)
    : shape_(std::move(shape)),
      dtype_(dtype),
      size_(CountElements({shape_.data(), shape_.size()}, dtype)),
      memory_(std::move(memory)),
      late_(std::move(late)) {}

REFLIR_ENGINE const void* NDArrayNode::LateData() const { return late_->Get(nbytes()); }

REFLIR_ENGINE NDArray NDArray::Empty(std::vector<std::int64_t> shape, DataType dtype) {
  return Make<NDArrayNode>(std::move(shape), dtype);
}

REFLIR_ENGINE NDArray NDArray::Zeros(std::vector<std::int64_t> shape, DataType dtype) {
  NDArray array = Empty(std::move(shape), dtype);
  if (!dtype.is_string()) std::memset(array.mutable_data(), 0, array->nbytes());
  return array;
}

REFLIR_ENGINE NDArray NDArray::FromBytes(std::vector<std::int64_t> shape, DataType dtype, std::string_view bytes) {
  CheckBytes(shape, dtype, bytes);
  NDArray array = Empty(std::move(shape), dtype);
  bytes.copy(static_cast<char*>(array.mutable_data()), bytes.size());
  return array;
}

REFLIR_ENGINE NDArray NDArray::Borrow(std::vector<std::int64_t> shape, DataType dtype, std::string_view bytes,
                                      const std::shared_ptr<const void>& owner) {
  CheckBytes(shape, dtype, bytes);
  const std::size_t alignment = detail::Min<std::size_t>((dtype.bits() + 7) / 8, 8);
  if (bytes.empty()) return FromBytes(std::move(shape), dtype, bytes);
  std::shared_ptr<detail::LateElements> late;
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignment != 0) {
    late = detail::LateElements::New([bytes](void* to) { std::memcpy(to, bytes.data(), bytes.size()); });
  }
  return Over(std::move(shape), dtype, {owner, bytes.data()}, std::move(late));
}

REFLIR_ENGINE NDArray NDArray::Deferred(std::vector<std::int64_t> shape, DataType dtype,
                                        detail::Closure<void(void*)> write) {
  if (dtype.is_string()) throw TypeError("a string tensor cannot be deferred; use FromValues");
  if (!write) throw ValueError("a deferred tensor needs a function that writes it");
  return Over(std::move(shape), dtype, nullptr, detail::LateElements::New(std::move(write)));
}

REFLIR_ENGINE NDArray NDArray::Reshaped(std::vector<std::int64_t> shape) const {
  CheckSize(shape, (*this)->dtype(), (*this)->nbytes());
  return Over(std::move(shape), (*this)->dtype(), (*this)->memory_, (*this)->late_);
}

REFLIR_ENGINE void* NDArray::mutable_data() {
  if (!unique() || !(*this)->owns_ || (*this)->memory_.use_count() != 1)
    *this = NDArray(detail::Adopt{}, detail::Lifetime::NewCopy(**this));
  return const_cast<void*>((*this)->data());
}

REFLIR_ENGINE NDArray NDArray::Over(std::vector<std::int64_t> shape, DataType dtype, std::shared_ptr<const void> memory,
                                    std::shared_ptr<detail::LateElements> late) {
  return Make<NDArrayNode>(std::move(shape), dtype, std::move(memory), std::move(late));
}

REFLIR_ENGINE void NDArray::CheckSize(const std::vector<std::int64_t>& shape, DataType dtype, std::size_t bytes) {
  const std::size_t count = NDArrayNode::CountElements({shape.data(), shape.size()}, dtype);
  if (count * dtype.bytes() != bytes) {
    throw ValueError("a ", dtype.name(), " tensor of shape [", StrJoin(shape), "] needs ", count, " elements (",
                     count * dtype.bytes(), " bytes) but was given ", bytes / dtype.bytes(), " (", bytes, " bytes)");
  }
}

REFLIR_ENGINE void NDArray::CheckBytes(const std::vector<std::int64_t>& shape, DataType dtype, std::string_view bytes) {
  if (dtype.is_string()) throw TypeError("a string tensor cannot be made from bytes; use FromValues");
  CheckSize(shape, dtype, bytes.size());
  if (dtype.is_bool() && !detail::AllOf(bytes, [](char c) { return (c & ~1) == 0; })) {
    throw ValueError("a bool tensor holds a byte other than 0 and 1");
  }
}

}  // namespace reflir
