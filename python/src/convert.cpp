// Values from Python to C++ and back, and the Python view of arrays, maps and functions.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/reflect/global_func.hpp>
#include <unordered_map>

#include "bindings.hpp"

namespace reflir::python {
namespace {

nb::object Checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

/// Bytes that are not UTF-8 become lone surrogates, as in file names, and come back unchanged.
nb::object TextToPython(std::string_view text) {
  return Checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::string_view BytesOf(nb::handle bytes) {
  return {PyBytes_AS_STRING(bytes.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

Any TextFromPython(nb::handle text) {
  if (!PyUnicode_CheckExact(text.ptr()) && nb::isinstance(text, GetHooks().data_type))
    return DataType::Parse(NameFromPython(text));
  if (PyUnicode_IS_ASCII(text.ptr())) return NameFromPython(text);
  return BytesOf(Checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
}

Any IntegerFromPython(nb::handle number) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return value;
  const unsigned long long large = PyLong_AsUnsignedLongLong(number.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  throw ValueError("the integer does not fit in 64 bits");
}

PackedFunc FunctionFromPython(nb::handle callable) {
  const std::shared_ptr<void> owner = OwnedByPython(callable.inc_ref().ptr(), [](void* object) { Py_DECREF(object); });
  return [owner](PackedArgs args) {
    const WithGil gil;
    nb::list converted;
    for (const Any& arg : args) converted.append(ToPython(arg));
    return FromPython(CallPython(static_cast<PyObject*>(owner.get()), nb::tuple(converted)));
  };
}

class ContainerConverter {
 public:
  Any Convert(nb::handle object) {
    if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr()) && !PyDict_Check(object.ptr()))
      return FromPython(object);
    if (const auto known = converted_.find(object.ptr()); known != converted_.end()) return known->second.second;
    // Python's own limit can be raised until the stack overflows.
    static thread_local int depth = 0;
    const std::unique_ptr<int, void (*)(int*)> level(&++depth, [](int* counter) { --*counter; });
    if (depth > kMaxDepth)
      throw ValueError("lists or dicts are nested more than ", kMaxDepth, " deep, or contain themselves");
    Any value = PyDict_Check(object.ptr()) ? FromDict(object) : FromSequence(object);
    if (depth > 1) converted_.try_emplace(object.ptr(), nb::borrow(object), value);
    return value;
  }

 private:
  static constexpr int kMaxDepth = 200;

  // Both work on a copy, since converting an item can run Python code that changes the container.

  Any FromSequence(nb::handle sequence) {
    const auto items = nb::steal<nb::tuple>(Checked(PySequence_Tuple(sequence.ptr())).release());
    Array<Any> array;
    array.reserve(items.size());
    for (const nb::handle item : items) array.push_back(Convert(item));
    return array;
  }

  Any FromDict(nb::handle dict) {
    Map<Any, Any> map;
    for (const nb::handle entry : Checked(PyMapping_Items(dict.ptr()))) {
      Any key = Convert(nb::object(entry[0]));
      if (map.contains(key)) throw ValueError("two keys of the dict both become ", detail::Brief(key));
      map.Set(std::move(key), Convert(nb::object(entry[1])));
    }
    return map;
  }

  /// The containers that have been converted, so that a shared list is converted once and stays shared.
  std::unordered_map<PyObject*, std::pair<nb::object, Any>> converted_;
};

/// Converts the objects that C++ knows. Returns nothing for an object that the package's Python code must convert.
std::optional<Any> FromKnownObject(nb::handle object) {
  PyObject* raw = object.ptr();
  if (raw == Py_None) return Any();
  if (PyBool_Check(raw)) return Any(raw == Py_True);
  if (PyLong_Check(raw)) return IntegerFromPython(object);
  if (PyUnicode_Check(raw)) return TextFromPython(object);
  if (const Object* node = UnwrapNode(object)) return Any(detail::Share(node));
  if (PyFloat_Check(raw)) return Any(PyFloat_AS_DOUBLE(raw));
  if (PyBytes_Check(raw)) return Any(BytesOf(object));
  if (PyList_Check(raw) || PyTuple_Check(raw) || PyDict_Check(raw)) return ContainerConverter().Convert(object);
  return std::nullopt;
}

nb::handle EnumListClass(const FieldType& type) {
  static auto* classes = new std::unordered_map<const FieldType*, nb::object>();  // They are never released.
  if (const auto known = classes->find(&type); known != classes->end()) return known->second;
  Map<String, Any> values;
  for (const Enumerator& one : type.enumerators) values.Set(one.name, detail::ValueOf(type, one));
  const nb::object made = CallPython(GetHooks().make_enum, nb::make_tuple(String(type.enum_name), values));
  return classes->try_emplace(&type, made).first->second;
}

const Binder kConvertBinder([](nb::module_& m) {
  m.def(
      "convert", [](const Any& value) { return value; }, nb::arg("value").none());
  m.def("wrap_function", [](const nb::callable& callable) {
    nb::object wrapper = WrapNode(FunctionFromPython(callable));
    ShowCallable(wrapper, callable);
    return wrapper;
  });

  m.def("array_size", [](const Ref<ArrayNode>& array) { return array->items.size(); });
  m.def("array_item", [](const Ref<ArrayNode>& array, std::ptrdiff_t index) {
    const std::size_t size = array->items.size();
    const std::size_t position = index < 0 ? index + size : index;
    if (position >= size) detail::ThrowIndex(index, size, "an Array");
    return array->items[position];
  });
  m.def("array_items",
        [](const Ref<ArrayNode>& array) { return std::vector<Any>(array->items.begin(), array->items.end()); });
  m.def("map_size", [](const Ref<MapNode>& map) { return map->entries().size(); });
  m.def("map_keys", [](const Ref<MapNode>& map) {
    nb::list keys;
    for (const MapNode::Entry& entry : map->entries()) keys.append(ToPython(entry.key));
    return keys;
  });
  m.def(
      "map_item",
      [](const Ref<MapNode>& map, const Any& key) {
        const MapNode::Entry* entry = map->Find(key);
        if (entry == nullptr) throw KeyError("the Map has no key ", detail::Brief(key));
        return entry->value;
      },
      nb::arg("map"), nb::arg("key").none());

  m.def("get_global_func", [](const String& name) { return GetGlobalFunc(name); });
  m.def("list_global_funcs", &ListGlobalFuncs);
  m.def("register_func", [](const String& name, const PackedFunc& function, bool replace) {
    RegisterGlobalFunc(name.str(), function, {.replace = replace});
  });
});

}  // namespace

std::string_view NameFromPython(nb::handle name) {
  if (!PyUnicode_Check(name.ptr())) throw TypeError("expected a str but found ", Py_TYPE(name.ptr())->tp_name);
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(name.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

Any FromPython(nb::handle object) {
  if (std::optional<Any> value = FromKnownObject(object)) return std::move(*value);
  if (std::optional<Any> value = FromKnownObject(CallPython(GetHooks().convert, nb::make_tuple(object))))
    return std::move(*value);
  throw TypeError("cannot convert a ", Py_TYPE(object.ptr())->tp_name, " to a reflir value");
}

nb::object ToPython(const Any& value) {
  switch (value.kind()) {
    case Any::Kind::kNull: return nb::none();
    case Any::Kind::kBool: return nb::bool_(value.cast<bool>());
    case Any::Kind::kInt: return Checked(PyLong_FromLongLong(static_cast<long long>(value.bits())));
    case Any::Kind::kUInt: return Checked(PyLong_FromUnsignedLongLong(value.bits()));
    case Any::Kind::kFloat: return Checked(PyFloat_FromDouble(value.cast<double>()));
    case Any::Kind::kDataType: return GetHooks().data_type(TextToPython(detail::Brief(value)));
    case Any::Kind::kObject: break;
  }
  const StringNode* text = value.as<StringNode>();
  return text != nullptr ? TextToPython(text->view()) : WrapNode(detail::Share(value.object()));
}

nb::object FieldToPython(const FieldType& type, const void* field) {
  if (type.kind == FieldKind::kOptional || type.kind == FieldKind::kVariant) {
    const FieldType::Contents held = type.open(field);
    const std::size_t part = type.kind == FieldKind::kVariant ? held.count : 0;
    if (held.data != nullptr) return FieldToPython(*type.parts[part], held.data);
  }
  nb::object value = ToPython(type.get(field));
  if (!type.enumerators.empty()) return EnumListClass(type).attr("members").attr("get")(value, value);
  const bool is_list = type.kind == FieldKind::kSequence || type.kind == FieldKind::kArray;
  if (is_list && !type.parts[0]->enumerators.empty() &&
      PyObject_GenericSetAttr(value.ptr(), nb::str("__class__").ptr(), EnumListClass(*type.parts[0]).ptr()) != 0) {
    throw nb::python_error();
  }
  return value;
}

}  // namespace reflir::python
