// The sole owner of a value of any type.
#pragma once

#include <reflir/impl/node/config.hpp>

namespace reflir::detail {

template <class T>
void DeleteAs(void* value) {
  delete static_cast<T*>(value);
}

/// A type-erased std::unique_ptr. With it, a header of node declarations needs no <memory>, which would be a tenth of
/// that header's compile time.
class Owned {
 public:
  Owned() = default;
  Owned(void* value, void (*destroy)(void*)) : value_(value), destroy_(destroy) {}
  /// Takes the result of `new`.
  template <class T>
  REFLIR_THIN explicit Owned(T* value) : Owned(value, &DeleteAs<T>) {}
  Owned(Owned&& other) noexcept : destroy_(other.destroy_) { value_ = other.Release(); }
  Owned& operator=(Owned&& other) noexcept {
    const Owned old(Release(), destroy_);
    destroy_ = other.destroy_;
    value_ = other.Release();
    return *this;
  }
  ~Owned() {
    if (value_ != nullptr) destroy_(value_);
  }

  template <class T = void>
  [[nodiscard]] REFLIR_THIN T* get() const {
    return static_cast<T*>(value_);
  }

  void* Release() {
    void* value = value_;
    value_ = nullptr;
    return value;
  }

 private:
  void* value_ = nullptr;
  void (*destroy_)(void*) = nullptr;
};

/// An Owned whose type is known. A std::unique_ptr would be some forty functions to compile for each type.
template <class T>
class Box {
 public:
  Box() = default;
  Box(decltype(nullptr) /*null*/) {}
  /// Takes the result of `new`.
  REFLIR_THIN explicit Box(T* value) : owned_(value) {}

  [[nodiscard]] REFLIR_THIN T* get() const { return owned_.get<T>(); }
  REFLIR_THIN T* operator->() const { return get(); }
  REFLIR_THIN T& operator*() const { return *get(); }
  REFLIR_THIN explicit operator bool() const { return owned_.get() != nullptr; }
  REFLIR_THIN bool operator==(decltype(nullptr) /*null*/) const { return owned_.get() == nullptr; }
  T* Release() { return static_cast<T*>(owned_.Release()); }

 private:
  Owned owned_;
};

}  // namespace reflir::detail
