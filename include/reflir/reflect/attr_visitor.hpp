// The visitor that a class's VisitAttrs shows its fields to.
#pragma once

#include <cstdint>
#include <reflir/impl/node/describe.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// A field of any type.
struct FieldRef {
  const FieldType* type;
  const void* address;
  /// False in a node that others may hold.
  bool is_writable = true;

  /// The field's value.
  [[nodiscard]] Any Get() const { return type->get(address); }
  /// Converts and checks as Any::cast does. Throws a TypeError unless the field is writable.
  void Set(const Any& value) const {
    if (!is_writable) throw TypeError("a visitor cannot change a const or shared node; visit *ref.CopyOnWrite()");
    type->set(const_cast<void*>(address), value);
  }
};

/// To write a visitor, override the Visit overloads that you care about, as in TVM. Fields of any other type,
/// and those of overloads that you leave alone, go to VisitOther. Overriding that alone shows every field.
class AttrVisitor {
 public:
  AttrVisitor() = default;
  AttrVisitor(const AttrVisitor&) = default;
  AttrVisitor& operator=(const AttrVisitor&) = default;
  virtual ~AttrVisitor() = default;

  template <class T>
  void Visit(const char* name, T* field, const FieldOptions& options = {}) {
    VisitField(name, {&detail::Described<T>::kType, field}, options);
  }

  virtual void Visit(const char* name, bool* field) { Other(name, field); }
  virtual void Visit(const char* name, int* field) { Other(name, field); }
  virtual void Visit(const char* name, std::int64_t* field) { Other(name, field); }
  virtual void Visit(const char* name, std::uint64_t* field) { Other(name, field); }
  virtual void Visit(const char* name, double* field) { Other(name, field); }
  virtual void Visit(const char* name, std::string* field) { Other(name, field); }
  virtual void Visit(const char* name, DataType* field) { Other(name, field); }
  /// Any Ref. A node of the wrong type written here is refused with a TypeError.
  virtual void Visit(const char* name, ObjectRef* field) { Other(name, field); }

  /// Gets each field that no other overload has taken. By default it does nothing.
  virtual void VisitOther(const char* /*name*/, FieldRef /*field*/) {}

  /// Picks the overload for a field whose type is known only at run time.
  virtual void VisitField(const char* name, FieldRef field, const FieldOptions& /*options*/) {
    const std::uint32_t size = field.type->size;
    switch (field.type->kind) {
      case FieldKind::kBool: return VisitCopy<bool>(name, field);
      case FieldKind::kInt:
        if (size < 4) break;
        return size == 4 ? VisitCopy<int>(name, field) : VisitCopy<std::int64_t>(name, field);
      case FieldKind::kUInt:
        if (size < 8) break;
        return VisitCopy<std::uint64_t>(name, field);
      case FieldKind::kFloat:
        if (size < 8) break;
        return VisitCopy<double>(name, field);
      case FieldKind::kStdString: return VisitString(name, field);
      case FieldKind::kDataType: return VisitCopy<DataType>(name, field);
      case FieldKind::kRef: return VisitCopy<ObjectRef>(name, field);
      default: break;
    }
    VisitOther(name, field);
  }

 private:
  template <class T>
  void Other(const char* name, T* field) {
    VisitOther(name, {&detail::Described<T>::kType, field});
  }

  /// Visits a copy, since the field may be an enum or a narrower Ref, and writes back only a change.
  template <class T>
  void VisitCopy(const char* name, FieldRef field) {
    const Any before = field.Get();
    T value = before.cast<T>();
    Visit(name, &value);
    if (Any(value) != before) field.Set(value);
  }

  /// Visits the string itself, since a visitor may keep a view of it. A change that is not allowed is taken back.
  void VisitString(const char* name, FieldRef field) {
    auto* text = static_cast<std::string*>(const_cast<void*>(field.address));
    if (field.is_writable) return Visit(name, text);
    struct Original {
      std::string* place;
      std::string text;
      ~Original() {
        if (*place != text) place->swap(text);
      }
    } original{text, *text};
    Visit(name, text);
    if (*text != original.text) field.Set(*text);
  }
};

}  // namespace reflir
