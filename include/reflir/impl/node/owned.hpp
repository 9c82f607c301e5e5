// The sole owner of a value of any type.
#pragma once

namespace reflir::detail {

template <class T>
void DeleteAs(void* value) {
  delete static_cast<T*>(value);
}

/// It spares a header of declarations <memory>, which is a tenth of its time.
class Owned {
 public:
  Owned() = default;
  Owned(void* value, void (*destroy)(void*)) : value_(value), destroy_(destroy) {}
  /// Takes the result of `new`.
  template <class T>
  explicit Owned(T* value) : Owned(value, &DeleteAs<T>) {}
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
  [[nodiscard]] T* get() const {
    return static_cast<T*>(value_);
  }

  /// To a std::shared_ptr<void>, in which programs keep what FieldType::encode gives.
  template <class Shared>
    requires requires { typename Shared::weak_type; }
  operator Shared() && {
    return Shared(Release(), destroy_);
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

}  // namespace reflir::detail
