// A dense tensor in host memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <reflir/core/data_type.hpp>
#include <reflir/core/string.hpp>
#include <reflir/impl/node/arithmetic.hpp>
#include <reflir/impl/node/elements.hpp>
#include <reflir/impl/node/index_iterator.hpp>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// Row-major and contiguous. Like any node, it does not change once it is shared.
class NDArrayNode : public Object {
 public:
  /// The alignment of the memory that a tensor allocates, and of tensors in binary files.
  static constexpr std::size_t kAlignment = static_cast<std::size_t>(detail::kElementAlignment);
  static constexpr detail::Builtin kReflirBuiltin = detail::Builtin::kNDArray;
  REFLIR_DECLARE_WITH(detail::NoFields, NDArrayNode, "NDArray", Object);

  /// The number of elements. Throws a ValueError for a negative size, or a total that overflows.
  REFLIR_API static std::size_t CountElements(std::span<const std::int64_t> shape, DataType dtype);

  /// Allocates, and leaves numbers uninitialised.
  REFLIR_API NDArrayNode(std::vector<std::int64_t> shape, DataType dtype);

  REFLIR_API NDArrayNode(std::vector<std::int64_t> shape, DataType dtype, std::shared_ptr<const void> memory,
                         std::shared_ptr<detail::LateElements> late = nullptr);

  /// Copies the elements.
  NDArrayNode(const NDArrayNode& other) : NDArrayNode(other.shape_, other.dtype_) {
    if (dtype_.is_string()) {
      auto* strings = static_cast<String*>(const_cast<void*>(data()));
      for (std::size_t i = 0; i < size_; ++i) strings[i] = static_cast<const String*>(other.data())[i];
    } else if (size_ != 0) {
      std::memcpy(const_cast<void*>(data()), other.bytes().data(), nbytes());
    }
  }
  NDArrayNode& operator=(const NDArrayNode&) = delete;
  ~NDArrayNode() = default;

  /// The size of each axis, the type of the elements, and the rank.
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] DataType dtype() const { return dtype_; }
  [[nodiscard]] std::size_t ndim() const { return shape_.size(); }
  /// The count of elements.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The bytes that they take.
  [[nodiscard]] std::size_t nbytes() const { return size_ * dtype_.bytes(); }
  /// Aligned for the element type. The first call copies borrowed bytes that are not.
  [[nodiscard]] const void* data() const { return late_ == nullptr ? memory_.get() : LateData(); }
  /// They may be misaligned, so read them as bytes only.
  [[nodiscard]] std::string_view bytes() const {
    return {static_cast<const char*>(memory_ != nullptr ? memory_.get() : data()), nbytes()};
  }

  /// All elements. Throws a TypeError unless T is the element type.
  template <class T>
  [[nodiscard]] std::span<const T> values() const {
    if (dtype_ != DataType::Of<T>()) {
      throw TypeError("expected a tensor of ", DataType::Of<T>().name(), " but found one of ", dtype_.name());
    }
    return {static_cast<const T*>(data()), size_};
  }

  /// One element, by a checked index for each axis.
  template <class T>
  [[nodiscard]] const T& at(const std::vector<std::int64_t>& index) const {
    if (index.size() != ndim()) throw IndexError("a tensor of rank ", ndim(), " was given ", index.size(), " indices");
    std::size_t offset = 0;
    for (std::size_t axis = 0; axis < ndim(); ++axis) {
      detail::CheckIndex(index[axis], shape_[axis], "an axis");
      offset = offset * shape_[axis] + index[axis];
    }
    return values<T>()[offset];
  }

 private:
  friend class NDArray;

  REFLIR_API [[nodiscard]] const void* LateData() const;

  std::vector<std::int64_t> shape_;
  DataType dtype_;
  std::size_t size_;
  bool owns_ = false;
  std::shared_ptr<const void> memory_;
  std::shared_ptr<detail::LateElements> late_;  ///< Only if `memory_` is misaligned or null.
};

/// A handle to a tensor, or to none. Read through `->`.
class NDArray : public Ref<NDArrayNode> {
 public:
  using Ref::Ref;
  NDArray() = default;
  NDArray(Ref<NDArrayNode> node) : Ref(std::move(node)) {}

  /// With uninitialised numbers, for a caller that writes them all.
  REFLIR_API [[nodiscard]] static NDArray Empty(std::vector<std::int64_t> shape, DataType dtype);

  /// For a string tensor, each element is empty.
  REFLIR_API [[nodiscard]] static NDArray Zeros(std::vector<std::int64_t> shape, DataType dtype);

  /// Copies `values`, of which there must be one for each element.
  template <class T>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved.
  [[nodiscard]] static NDArray FromValues(std::vector<std::int64_t> shape, const std::vector<T>& values) {
    const DataType dtype = DataType::Of<T>();
    CheckSize(shape, dtype, values.size() * sizeof(T));
    NDArray array = Empty(std::move(shape), dtype);
    std::copy(values.begin(), values.end(), array.mutable_values<T>().begin());
    return array;
  }

  /// A tensor of rank 0.
  template <class T>
  [[nodiscard]] static NDArray Scalar(T value) {
    return FromValues<T>({}, {std::move(value)});
  }

  /// Copies numbers that are already in the machine's layout.
  REFLIR_API [[nodiscard]] static NDArray FromBytes(std::vector<std::int64_t> shape, DataType dtype,
                                                    std::string_view bytes);

  /// Uses `bytes` in place and keeps `owner` alive for as long. Misaligned bytes are copied when `data` or `values`
  /// first needs them.
  REFLIR_API [[nodiscard]] static NDArray Borrow(std::vector<std::int64_t> shape, DataType dtype,
                                                 std::string_view bytes, const std::shared_ptr<const void>& owner);

  /// A tensor of numbers that takes no memory until they are first read. `write` then gets room for all of them. It
  /// may run on any thread, and on several at once, and must give the same bytes each time.
  REFLIR_API [[nodiscard]] static NDArray Deferred(std::vector<std::int64_t> shape, DataType dtype,
                                                   std::function<void(void*)> write);

  /// The same elements under another shape, without a copy.
  REFLIR_API [[nodiscard]] NDArray Reshaped(std::vector<std::int64_t> shape) const;

  /// For writing. It first copies the elements if they are shared or borrowed.
  REFLIR_API [[nodiscard]] void* mutable_data();

  /// As `mutable_data`. Throws a TypeError unless T is the element type.
  template <class T>
  [[nodiscard]] std::span<T> mutable_values() {
    const std::size_t size = (*this)->values<T>().size();
    return {static_cast<T*>(mutable_data()), size};
  }

 private:
  REFLIR_API static NDArray Over(std::vector<std::int64_t> shape, DataType dtype, std::shared_ptr<const void> memory,
                                 std::shared_ptr<detail::LateElements> late);

  REFLIR_API static void CheckSize(const std::vector<std::int64_t>& shape, DataType dtype, std::size_t bytes);

  REFLIR_API static void CheckBytes(const std::vector<std::int64_t>& shape, DataType dtype, std::string_view bytes);
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/ndarray.ipp>
#endif
