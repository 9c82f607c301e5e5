// The base of every node's Python class, and the descriptors of fields.
//
// These are plain CPython types and not nanobind classes, because a class is made for each node type at run time,
// and because reading a field and calling a constructor are the calls that Python code makes most.
#include <algorithm>
#include <array>
#include <reflir/algo/repr.hpp>
#include <reflir/impl/node/node_builder.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/reflect/packed_func.hpp>
#include <span>
#include <vector>

#include "bindings.hpp"
#include "structmember.h"  // CPython's, which must follow Python.h.

namespace reflir::python {
namespace {

struct Handle {
  PyObject head;
  const Object* node;  ///< Null until __init__ has run.
};

struct FunctionHandle {
  Handle handle;
  vectorcallfunc call;  ///< While it is null, CPython calls through a tuple.
  PyObject* callable;   ///< The Python function that the node holds, if that is known.
};

/// The metaclass's `__instancecheck__`, and what that gives for the class of a type.
struct InstanceCheck {
  PyObject head;
  vectorcallfunc call;
  PyObject* general;  ///< In Python. It takes any class and any object.
  PyObject* cls;
  const TypeInfo* type;
};

struct Descriptor {
  PyObject head;
  const TypeInfo* owner;
  const FieldInfo* field;
  bool may_be_enum;
};

/// What a class holds as `_node_type`.
struct BoundType {
  const TypeInfo* info;
  /// The fields in the order of positional arguments: inherited ones that are ignored, such as a span, come last.
  std::vector<const FieldInfo*> positional;
};

PyTypeObject* handle_type = nullptr;
PyTypeObject* function_type = nullptr;
PyTypeObject* descriptor_type = nullptr;
PyTypeObject* check_type = nullptr;
PyObject* node_type_name = nullptr;
nb::handle bound_type;

/// The Python class of each node type, by type index. The classes are never released.
std::vector<PyTypeObject*>& Classes() {
  static auto* classes = new std::vector<PyTypeObject*>();
  return *classes;
}

[[gnu::always_inline]] inline PyTypeObject* KnownClassOf(const Object& node) {
  const std::uint32_t index = node.type_index();
  const std::vector<PyTypeObject*>& classes = Classes();
  return index < classes.size() ? classes[index] : nullptr;
}

[[gnu::noinline]] PyTypeObject* MakeClassOf(const Object& node) {
  CallPython(GetHooks().make_class, nb::make_tuple(ToPython(node.GetTypeKey())));
  if (KnownClassOf(node) == nullptr) throw TypeError("no class was made for ", node.GetTypeKey());
  return KnownClassOf(node);
}

[[gnu::always_inline]] inline PyTypeObject* ClassOf(const Object& node) {
  PyTypeObject* known = KnownClassOf(node);
  return known != nullptr ? known : MakeClassOf(node);
}

const Object*& Slot(PyObject* self) { return reinterpret_cast<Handle*>(self)->node; }

// Each read of a node makes a Python object, most of which die at once. So those of a plain class, which hold nothing
// but the node, are kept for reuse, and are not tracked by the garbage collector.
std::array<PyObject*, 256> spare_handles;
std::size_t spare_count = 0;

void DeallocatePlain(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  const bool is_plain = type->tp_dealloc == &DeallocatePlain;  // Subclasses that are not plain come here too.
  if (is_plain && type->tp_finalize != nullptr && PyObject_CallFinalizerFromDealloc(self) != 0) return;
  PyObject_GC_UnTrack(self);
  const ObjectRef dropped(detail::Adopt{}, Slot(self));
  if (!is_plain || type->tp_finalize != nullptr || spare_count == spare_handles.size()) return Free(self);
  spare_handles[spare_count++] = self;
  Py_DECREF(type);
}

bool IsPlain(const PyTypeObject* type) { return type->tp_dealloc == &DeallocatePlain; }

[[gnu::always_inline]] inline bool IsHandle(PyObject* object) {
  return IsPlain(Py_TYPE(object)) || PyObject_TypeCheck(object, handle_type);
}

/// Allocates a handle that has no node yet.
[[gnu::always_inline]] inline nb::object NewHandle(PyTypeObject* type) {
  PyObject* self =
      IsPlain(type) && spare_count != 0 ? PyObject_Init(spare_handles[--spare_count], type) : type->tp_alloc(type, 0);
  if (self == nullptr) throw nb::python_error();
  Slot(self) = nullptr;
  return nb::steal(self);
}

/// Lets a new node class reuse its handles, if they hold nothing but the node.
void Streamline(const nb::type_object& cls) {
  auto* type = reinterpret_cast<PyTypeObject*>(cls.ptr());
  if (type->tp_base == nullptr) return;
  if ((type->tp_base == handle_type || IsPlain(type->tp_base)) && PyType_IS_GC(type) &&
      type->tp_basicsize == sizeof(Handle) && type->tp_dictoffset == 0 && type->tp_weaklistoffset == 0) {
    type->tp_dealloc = &DeallocatePlain;
  }
}

/// The InstanceCheck of each class that is, or once was, the class of a node type.
detail::PointerMap<PyObject*>& InstanceChecks() {
  static auto* checks = new detail::PointerMap<PyObject*>();
  return *checks;
}

PyObject* CheckInstance(PyObject* self, PyObject* const* args, std::size_t count_and_flag, PyObject* names) {
  const InstanceCheck& check = *reinterpret_cast<InstanceCheck*>(self);
  if (check.cls == nullptr) return PyObject_Vectorcall(check.general, args, count_and_flag, names);
  if (PyVectorcall_NARGS(count_and_flag) != 1 || names != nullptr) {
    return PyErr_Format(PyExc_TypeError, "__instancecheck__ takes one argument");
  }
  if (!IsHandle(args[0])) Py_RETURN_FALSE;
  const Object* node = Slot(args[0]);
  if (node != nullptr && KnownClassOf(*node) == Py_TYPE(args[0])) {
    return Py_NewRef(node->GetTypeInfo().IsSubtypeOf(*check.type) ? Py_True : Py_False);
  }
  return PyObject_CallFunctionObjArgs(check.general, check.cls, args[0], nullptr);
}

/// Makes an InstanceCheck, which is never freed.
PyObject* NewInstanceCheck(PyObject* general, PyObject* cls, const TypeInfo* type) {
  InstanceCheck* check = PyObject_New(InstanceCheck, check_type);
  if (check == nullptr) throw nb::python_error();
  *check = {check->head, &CheckInstance, Py_NewRef(general), cls, type};
  return &check->head;
}

/// Python calls this for each `isinstance`, and each class pattern in a `match`, unless the object has exactly that
/// class.
PyObject* BindInstanceCheck(PyObject* self, PyObject* cls, PyObject* /*metaclass*/) {
  if (cls == nullptr) return Py_NewRef(self);
  PyObject** bound = InstanceChecks().Find(cls);
  return bound != nullptr ? Py_NewRef(*bound) : PyMethod_New(self, cls);
}

/// FromPython, with the commonest cases inlined.
[[gnu::always_inline]] inline Any ValueOf(PyObject* object) {
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return {detail::Adopt{}, Any::Kind::kInt, static_cast<std::uint64_t>(number)};
  }
  if (IsPlain(Py_TYPE(object)) && Slot(object) != nullptr) return detail::Share(Slot(object));
  return FromPython(object);
}

/// ToPython, with the commonest cases inlined. Returns a new reference, or null with the error set.
[[gnu::always_inline]] inline PyObject* ResultOf(const Any& value) {
  if (value.kind() == Any::Kind::kInt) return PyLong_FromLongLong(static_cast<long long>(value.bits()));
  if (const Object* node = value.object(); node != nullptr && node->GetTypeInfo().builtin != detail::Builtin::kString) {
    return WrapNode(detail::Share(node)).release().ptr();
  }
  return ToPython(value).release().ptr();
}

void SetField(detail::NodeBuilder& builder, const FieldInfo& field, nb::handle object) {
  const auto converted = [&] {
    try {
      return ValueOf(object.ptr());
    } catch (Error& error) {
      error.AddContext(builder.table().owner(), '.', field.name);
      throw;
    }
  };
  builder.Set(field, converted());
}

void SetFields(detail::NodeBuilder& builder, nb::handle keywords) {
  if (!keywords.is_valid()) return;
  for (const auto [name, value] : nb::borrow<nb::dict>(keywords)) {
    const nb::object held = nb::borrow(value);
    SetField(builder, builder.table().Get(NameFromPython(name)), held);
  }
}

/// Gives `self` its node. `set_named(builder)` sets the fields that were passed by keyword.
template <class SetNamed>
void Build(PyObject* self, Arguments args, SetNamed set_named) {
  const nb::object bound = nb::getattr(nb::handle(self).type(), nb::handle(node_type_name));
  if (!bound.type().is(bound_type)) {
    throw TypeError("this class has no node type; use reflir.node or reflir.register_object");
  }
  const auto& type = *nb::inst_ptr<BoundType>(bound);
  if (args.size() > type.positional.size()) {
    throw TypeError(type.info->key, " has ", type.positional.size(), " fields with a position but was given ",
                    args.size(), " arguments");
  }
  detail::Registry::Get().Sync();
  detail::NodeBuilder builder = detail::NodeBuilder::Blank(*type.info);
  for (std::size_t i = 0; i < args.size(); ++i) SetField(builder, *type.positional[i], args[i]);
  set_named(builder);
  builder.CheckRequiredGiven();
  ObjectRef node = builder.Finish();
  if (!node->GetTypeInfo().IsSubtypeOf(*type.info)) {  // A creator may simplify it to something else.
    if (PyObject_GenericSetAttr(self, nb::str("__class__").ptr(), reinterpret_cast<PyObject*>(ClassOf(*node))) != 0)
      throw nb::python_error();
  }
  if (Slot(self) != nullptr) throw TypeError("nodes are immutable, and this one is already initialised");
  Slot(self) = node.Detach();
}

int Initialise(PyObject* self, PyObject* args, PyObject* keywords) {
  return Guarded(-1, [&] {
    Build(self, ItemsOf(args), [&](detail::NodeBuilder& builder) { SetFields(builder, keywords); });
    return 0;
  });
}

/// Calling a class, without the tuple and the dict that __new__ and __init__ would take.
PyObject* ConstructDirectly(PyObject* cls, PyObject* const* args, std::size_t count_and_flag, PyObject* names) {
  auto* type = reinterpret_cast<PyTypeObject*>(cls);
  if (type->tp_new != &PyType_GenericNew || type->tp_init != &Initialise ||
      Py_TYPE(cls)->tp_call != PyType_Type.tp_call) {
    type->tp_vectorcall = nullptr;  // Python code has customised construction, which it may do at any time.
    return PyObject_Vectorcall(cls, args, count_and_flag, names);
  }
  return Guarded<PyObject*>(nullptr, [&] {
    nb::object self = NewHandle(type);
    const std::size_t count = PyVectorcall_NARGS(count_and_flag);
    Build(self.ptr(), {args, count}, [&](detail::NodeBuilder& builder) {
      if (names == nullptr) return;
      PyObject* const* value = args + count;
      for (PyObject* name : ItemsOf(names)) SetField(builder, builder.table().Get(NameFromPython(name)), *value++);
    });
    return self.release().ptr();
  });
}

void Deallocate(PyObject* self) {
  const ObjectRef dropped(detail::Adopt{}, Slot(self));
  Free(self);
}

void DeallocateFunction(PyObject* self) {
  PyObject_GC_UnTrack(self);
  Deallocate(self);
}

/// Reports the node's Python function to the garbage collector, but only while this object is the node's sole owner.
int TraverseFunction(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (Slot(self) != nullptr && detail::Lifetime::Count(*Slot(self)) == 1) {
    Py_VISIT(reinterpret_cast<FunctionHandle*>(self)->callable);
  }
  return 0;
}

PyObject* Represent(PyObject* self);

/// Prints a node with its class's own __repr__, so that this is used even when the node is inside another.
bool PrintInPython(const ObjectRef& node, ReprPrinter* printer) {
  if (node.as<StringNode>() != nullptr || ClassOf(*node)->tp_repr == &Represent) return false;
  printer->stream << FromPython(CallPython(WrapNode(node).attr("__repr__"), nb::tuple())).cast<String>();
  return true;
}

PyObject* Represent(PyObject* self) {
  return Guarded<PyObject*>(nullptr, [&] {
    if (Slot(self) == nullptr) return PyUnicode_FromFormat("<uninitialised %s>", Py_TYPE(self)->tp_name);
    const ObjectRef root = detail::Share(Slot(self));
    const auto printer = [&](const ObjectRef& node, ReprPrinter* p) {
      return !node.same_as(root) && PrintInPython(node, p);
    };
    return ToPython(Repr(root, {.printer = printer})).release().ptr();
  });
}

Py_hash_t Hash(PyObject* self) { return static_cast<Py_hash_t>(detail::HashAddress(Slot(self)) >> 1); }

PyObject* Compare(PyObject* self, PyObject* other, int operation) {
  if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(other, handle_type)) Py_RETURN_NOTIMPLEMENTED;
  const bool same = self == other || (Slot(self) != nullptr && Slot(self) == Slot(other));
  return PyBool_FromLong(same == (operation == Py_EQ) ? 1 : 0);
}

int RefuseAttribute(PyObject* self, PyObject* name, PyObject* /*value*/) {
  PyErr_Format(PyExc_AttributeError, "cannot set %R: this %s is immutable; reflir.with_attrs makes a changed copy",
               name, Py_TYPE(self)->tp_name);
  return -1;
}

/// The GIL is released however short the call is, since any function may wait for a thread that needs it.
template <class Values>
PyObject* CallWith(const PackedFunc& function, const Values& values) {
  const auto unlocked = [&] {
    const WithoutGil release;
    return function.CallPacked(values);
  };
  return ResultOf(unlocked());
}

PyObject* CallFunction(PyObject* self, Arguments args, bool has_keywords) {
  return Guarded<PyObject*>(nullptr, [&] {
    const Object* node = Slot(self);
    if (node == nullptr || !node->IsInstance<PackedFuncNode>()) detail::ThrowWrongValue("PackedFunc", FromPython(self));
    if (has_keywords) throw TypeError("a packed function takes no keyword arguments");
    // The caller keeps `self`, whose node never changes. Counting it would be a tenth of a short call.
    struct Borrowed {
      PackedFunc function;
      ~Borrowed() { static_cast<void>(function.Detach()); }
    } borrowed{PackedFunc(detail::Adopt{}, node)};
    const PackedFunc& function = borrowed.function;
    switch (args.size()) {
      case 1: return CallWith(function, std::array{ValueOf(args[0])});
      case 2: return CallWith(function, std::array{ValueOf(args[0]), ValueOf(args[1])});
      case 3: return CallWith(function, std::array{ValueOf(args[0]), ValueOf(args[1]), ValueOf(args[2])});
      default: break;
    }
    std::vector<Any> values;
    values.reserve(args.size());
    for (PyObject* arg : args) values.push_back(ValueOf(arg));
    return CallWith(function, values);
  });
}

PyObject* Call(PyObject* self, PyObject* args, PyObject* keywords) {
  return CallFunction(self, ItemsOf(args), keywords != nullptr && PyDict_GET_SIZE(keywords) != 0);
}

PyObject* CallDirectly(PyObject* self, PyObject* const* args, std::size_t count_and_flag, PyObject* names) {
  if (Py_TYPE(self)->tp_call != &Call) {  // The class has a __call__ of its own.
    reinterpret_cast<FunctionHandle*>(self)->call = nullptr;
    return PyObject_Vectorcall(self, args, count_and_flag, names);
  }
  const std::size_t count = PyVectorcall_NARGS(count_and_flag);
  return CallFunction(self, {args, count}, names != nullptr && PyTuple_GET_SIZE(names) != 0);
}

/// Python 3.11 gives vectorcall to no class that Python code defines, as it does not notice when __call__ is
/// replaced. ConstructDirectly and CallDirectly look for themselves.
void AllowDirectCalls(PyTypeObject* cls) {
  cls->tp_vectorcall = &ConstructDirectly;
  Py_TYPE(cls)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  if (PyType_IsSubtype(cls, function_type) != 0) cls->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

PyObject* GetField(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  if (instance == nullptr) return Py_NewRef(self);
  return Guarded<PyObject*>(nullptr, [&] {
    const Descriptor& descriptor = *reinterpret_cast<Descriptor*>(self);
    const Object* node = IsHandle(instance) ? Slot(instance) : nullptr;
    if (node == nullptr || !node->GetTypeInfo().IsSubtypeOf(*descriptor.owner)) {
      throw AttributeError("the field ", detail::Quoted(descriptor.field->name), " needs an initialised ",
                           descriptor.owner->key);
    }
    const FieldInfo& field = *descriptor.field;
    if (descriptor.may_be_enum) return FieldToPython(*field.type, field.In(node)).release().ptr();
    if (field.type->kind == FieldKind::kAny) return ResultOf(*static_cast<const Any*>(field.In(node)));
    return ResultOf(field.Read(node));
  });
}

PyObject* GetFieldDoc(PyObject* self, void* /*closure*/) {
  const std::string_view doc = reinterpret_cast<Descriptor*>(self)->field->options.doc;
  return PyUnicode_DecodeUTF8(doc.data(), std::ssize(doc), "replace");
}

BoundType BindType(const String& key) {
  BoundType type{&GetTypeInfo(key), {}};
  const FieldTable& table = FieldsOf(*type.info);
  const std::size_t inherited = type.info->parent != nullptr ? FieldsOf(*type.info->parent).size() : 0;
  for (const bool last : {false, true}) {
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (!table[i].is_cache() && !table[i].options.keyword_only && (i < inherited && table[i].options.ignored) == last)
        type.positional.push_back(&table[i]);
    }
  }
  return type;
}

void BindClasses(nb::module_& m) {
  nb::class_<BoundType>(m, "BoundType")
      .def_prop_ro("key", [](const BoundType& type) { return String(type.info->key); })
      .def_prop_ro(
          "parent",
          [](const BoundType& type) { return type.info->parent != nullptr ? Any(type.info->parent->key) : Any(); })
      .def_prop_ro("positional",
                   [](const BoundType& type) {
                     nb::list names;
                     for (const FieldInfo* field : type.positional) names.append(ToPython(field->name));
                     return nb::tuple(names);
                   })
      .def("is_subtype_of",
           [](const BoundType& type, const BoundType& base) { return type.info->IsSubtypeOf(*base.info); })
      .def("descriptors",
           [](const BoundType& type) {
             nb::dict descriptors;
             for (const FieldInfo& field : FieldsOf(*type.info)) {
               Descriptor* descriptor = PyObject_New(Descriptor, descriptor_type);
               if (descriptor == nullptr) throw nb::python_error();
               descriptor->owner = type.info;
               descriptor->field = &field;
               descriptor->may_be_enum = !field.type->enumerators.empty() || !field.type->parts.empty();
               descriptors[ToPython(field.name)] = nb::steal(&descriptor->head);
             }
             return descriptors;
           })
      .def("set_class", [](const BoundType& type, nb::type_object cls) {
        if (PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(cls.ptr()), handle_type) == 0)
          throw TypeError("the class must derive from reflir.Object");
        const std::uint32_t index = detail::RecordOf(*type.info).index;
        Classes().resize(std::max<std::size_t>(Classes().size(), index + 1));
        Classes()[index] = reinterpret_cast<PyTypeObject*>(cls.release().ptr());
        AllowDirectCalls(Classes()[index]);
        PyObject* added = &Classes()[index]->ob_base.ob_base;
        const nb::object general = nb::handle(added).type().attr("__instancecheck__");
        if (Py_TYPE(general.ptr()) != check_type) return;
        PyObject* check = NewInstanceCheck(general.ptr(), added, type.info);
        InstanceChecks()[added] = check;
      });
  bound_type = nb::type<BoundType>();
  m.def("bind_type", &BindType);
  m.def("streamline", &Streamline);
  m.def("instance_check",
        [](nb::handle general) { return nb::steal(NewInstanceCheck(general.ptr(), nullptr, nullptr)); });
}

const Binder kHandleBinder([](nb::module_& m) {
  node_type_name = PyUnicode_InternFromString("_node_type");
  handle_type = AddType(m, "reflir._core.Handle", sizeof(Handle), Py_TPFLAGS_BASETYPE,
                        {{Py_tp_new, &PyType_GenericNew},
                         {Py_tp_init, &Initialise},
                         {Py_tp_dealloc, &Deallocate},
                         {Py_tp_repr, &Represent},
                         {Py_tp_hash, &Hash},
                         {Py_tp_richcompare, &Compare},
                         {Py_tp_setattro, &RefuseAttribute}});
  static std::array<PyMemberDef, 2> call{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionHandle, call), READONLY, nullptr}}};
  function_type = AddType(m, "reflir._core.Callable", sizeof(FunctionHandle), Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                          {{Py_tp_call, &Call},
                           {Py_tp_members, call.data()},
                           {Py_tp_dealloc, &DeallocateFunction},
                           {Py_tp_traverse, &TraverseFunction}},
                          handle_type);
  static std::array<PyMemberDef, 2> check{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(InstanceCheck, call), READONLY, nullptr}}};
  check_type =
      AddType(m, "reflir._core.InstanceCheck", sizeof(InstanceCheck),
              Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_VECTORCALL,
              {{Py_tp_descr_get, &BindInstanceCheck}, {Py_tp_call, &PyVectorcall_Call}, {Py_tp_members, check.data()}});
  static std::array<PyGetSetDef, 2> doc{{{"__doc__", &GetFieldDoc, nullptr, nullptr, nullptr}}};
  descriptor_type = AddType(m, "reflir._core.Field", sizeof(Descriptor), Py_TPFLAGS_DISALLOW_INSTANTIATION,
                            {{Py_tp_descr_get, &GetField}, {Py_tp_dealloc, &Free}, {Py_tp_getset, doc.data()}});
  // The core's own objects have no registration, and join the table of types here.
  for (const TypeInfo* type :
       {&TypeInfoOf<ArrayNode>(), &TypeInfoOf<MapNode>(), &TypeInfoOf<NDArrayNode>(), &TypeInfoOf<PackedFuncNode>()}) {
    detail::RecordOf(*type);
  }
  BindClasses(m);

  m.def("type_key", [](const ObjectRef& node) { return String(node->GetTypeKey()); });
  m.def("make_node", [](const String& key, const nb::dict& fields) {
    detail::NodeBuilder builder = detail::NodeBuilder::Blank(GetTypeInfo(key));
    SetFields(builder, fields);
    builder.CheckRequiredGiven();
    return builder.Finish();
  });
  m.def("with_attrs", [](const ObjectRef& node, const nb::dict& fields) {
    detail::Registry::Get().Sync();
    detail::NodeBuilder builder(detail::Lifetime::NewCopy(*node));
    SetFields(builder, fields);
    return builder.Finish();
  });
});

}  // namespace

void Free(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyTypeObject* AddType(nb::module_& m, const char* name, int size, unsigned flags, std::initializer_list<TypeSlot> slots,
                      PyTypeObject* base) {
  std::vector<PyType_Slot> list;
  for (const TypeSlot& slot : slots) list.push_back(slot.slot);
  list.push_back({0, nullptr});
  PyType_Spec spec{name, size, 0, flags | static_cast<unsigned>(Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE),
                   list.data()};
  PyObject* type = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(base));
  if (type == nullptr) throw nb::python_error();
  m.attr(std::strrchr(name, '.') + 1) = nb::handle(type);
  return reinterpret_cast<PyTypeObject*>(type);
}

nb::object WrapNode(ObjectRef node) {
  PyTypeObject* type = ClassOf(*node);
  nb::object self = NewHandle(type);
  if (type->tp_call == &Call && PyType_IsSubtype(type, function_type) != 0)
    reinterpret_cast<FunctionHandle*>(self.ptr())->call = &CallDirectly;
  Slot(self.ptr()) = node.Detach();
  return self;
}

void ShowCallable(nb::handle wrapper, nb::handle callable) {
  if (PyObject_TypeCheck(wrapper.ptr(), function_type))
    reinterpret_cast<FunctionHandle*>(wrapper.ptr())->callable = callable.ptr();
}

ObjectRef CallOnNode(nb::handle function, const Object* node) {
  const nb::object wrapped = WrapNode(detail::Share(node));
  const nb::object result = CallPython(function, std::array{wrapped.ptr()});
  if (result.is_none()) return nullptr;
  const Object* replacement = UnwrapNode(result);
  return replacement != nullptr ? detail::Share(replacement) : FromPython(result).cast<ObjectRef>();
}

const Object* UnwrapNode(nb::handle object) {
  if (!IsHandle(object.ptr())) return nullptr;
  if (Slot(object.ptr()) == nullptr)
    throw ValueError("this ", Py_TYPE(object.ptr())->tp_name, " was never initialised");
  return Slot(object.ptr());
}

}  // namespace reflir::python
