// The visitor that a class's VisitAttrs shows its fields to.
#pragma once

#include <cstdint>
#include <reflir/impl/node/describe.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// A type-erased reference to one field of a node.
struct FieldRef {
  const FieldType* type;
  const void* address;
  /// False if the node is const or shared.
  bool is_writable = true;

  /// The field's value.
  [[nodiscard]] Any Get() const { return type->get(address); }
  /// Assigns the field, converting and checking as Any::cast does. Throws a TypeError unless the field is writable.
  void Set(const Any& value) const {
    if (!is_writable) throw TypeError("a visitor cannot change a const or shared node; visit *ref.CopyOnWrite()");
    type->set(const_cast<void*>(address), value);
  }
};

/// Receives a node's fields one by one. To write a visitor, override the Visit overloads that you care about, as in
/// TVM. Fields of any other type, and those of the overloads that you leave alone, go to VisitOther. So overriding that
/// alone shows every field:
///
///     struct Lister : AttrVisitor {
///       void VisitOther(const char* name, FieldRef field) override { std::cout << name << '\n'; }
///     } lister;
///     VisitAttrs(*node, &lister);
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
  /// Receives a Ref of any type. Storing a node of the wrong type in it throws a TypeError.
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

  /// Visits a copy of the field as a T, since the field itself may be an enum or a Ref to a subtype. The copy is
  /// written back only if the visitor changed it.
  template <class T>
  void VisitCopy(const char* name, FieldRef field) {
    const Any before = field.Get();
    T value = before.cast<T>();
    Visit(name, &value);
    if (Any(value) != before) field.Set(value);
  }

  /// Visits the string itself and not a copy, since a visitor may keep a view of it. If the field is not writable and
  /// the visitor changes it, the old text is restored and this throws a TypeError.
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
