// A dense tensor in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <reflir/core/data_type.hpp>
#include <reflir/core/string.hpp>
#include <reflir/impl/node/arithmetic.hpp>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/node/elements.hpp>
#include <reflir/impl/node/index_iterator.hpp>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// A tensor's shape, element type and elements, which are row-major and contiguous. Like any node, it does not change
/// once it is shared.
class NDArrayNode : public Object {
 public:
  /// The alignment of the memory that a tensor allocates, and of tensors in binary files.
  static constexpr std::size_t kAlignment = static_cast<std::size_t>(detail::kElementAlignment);
  static constexpr detail::Builtin kReflirBuiltin = detail::Builtin::kNDArray;
  REFLIR_DECLARE_WITH(detail::NoFields, NDArrayNode, "NDArray", Object);

  /// Returns the number of elements in a shape. Throws a ValueError for a negative dimension, or a total that
  /// overflows.
  REFLIR_API static std::size_t CountElements(std::span<const std::int64_t> shape, DataType dtype);

  /// Allocates the elements, and leaves numbers uninitialised.
  REFLIR_API NDArrayNode(std::vector<std::int64_t> shape, DataType dtype);

  /// Uses existing memory without copying it. NDArray::Borrow, Deferred and Reshaped are built on this.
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
  /// The size of all elements together, in bytes.
  [[nodiscard]] std::size_t nbytes() const { return size_ * dtype_.bytes(); }
  /// Returns the elements, aligned for their type. If they are borrowed and misaligned, the first call copies them.
  [[nodiscard]] const void* data() const { return late_ == nullptr ? memory_.get() : LateData(); }
  /// Returns the elements as raw bytes. These may be misaligned, so do not cast them to the element type.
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
  bool owns_ = false;  ///< Whether this node allocated `memory_`. Only then may it be written in place.
  std::shared_ptr<const void> memory_;
  std::shared_ptr<detail::LateElements> late_;  ///< Set only if `memory_` is misaligned or null.
};

/// A handle to a tensor, or null. Read the tensor through `->`.
///
///     const NDArray matrix = NDArray::FromValues<float>({2, 2}, {1, 2, 3, 4});
///     matrix->at<float>({1, 0});  // 3
class NDArray : public Ref<NDArrayNode> {
 public:
  using Ref::Ref;
  NDArray() = default;
  NDArray(Ref<NDArrayNode> node) : Ref(std::move(node)) {}

  /// Makes a tensor whose numbers are uninitialised, for a caller that writes them all.
  REFLIR_API [[nodiscard]] static NDArray Empty(std::vector<std::int64_t> shape, DataType dtype);

  /// Makes a tensor of zeros. In a string tensor, each element is the empty string.
  REFLIR_API [[nodiscard]] static NDArray Zeros(std::vector<std::int64_t> shape, DataType dtype);

  /// Copies `values`, of which there must be one for each element.
  template <class T>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved.
  [[nodiscard]] static NDArray FromValues(std::vector<std::int64_t> shape, const std::vector<T>& values) {
    const DataType dtype = DataType::Of<T>();
    CheckSize(shape, dtype, values.size() * sizeof(T));
    NDArray array = Empty(std::move(shape), dtype);
    T* element = array.mutable_values<T>().data();
    for (const T& value : values) *element++ = value;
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

  /// Makes a tensor that uses `bytes` in place, and keeps `owner` alive for as long as it does. Misaligned bytes are
  /// copied when `data` or `values` first needs them.
  REFLIR_API [[nodiscard]] static NDArray Borrow(std::vector<std::int64_t> shape, DataType dtype,
                                                 std::string_view bytes, const std::shared_ptr<const void>& owner);

  /// Makes a tensor of numbers that takes no memory until it is first read. `write` is then called with a buffer to
  /// fill with all the elements. It may run on any thread, and on several at once, and must write the same bytes each
  /// time.
  REFLIR_API [[nodiscard]] static NDArray Deferred(std::vector<std::int64_t> shape, DataType dtype,
                                                   detail::Closure<void(void*)> write);

  /// The same elements under another shape, without a copy.
  REFLIR_API [[nodiscard]] NDArray Reshaped(std::vector<std::int64_t> shape) const;

  /// Returns the elements for writing. They are copied first if they are shared or borrowed.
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

  /// Throws a ValueError unless a tensor of this shape and type takes exactly `bytes` bytes.
  REFLIR_API static void CheckSize(const std::vector<std::int64_t>& shape, DataType dtype, std::size_t bytes);

  /// Does what CheckSize does, and also refuses a string tensor, and a bool that is neither 0 nor 1.
  REFLIR_API static void CheckBytes(const std::vector<std::int64_t>& shape, DataType dtype, std::string_view bytes);
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/ndarray.ipp>
#endif
