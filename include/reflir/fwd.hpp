// The names of the node system's classes, for a header that only mentions them. It includes nothing.
#pragma once

namespace reflir {

class Any;
class AttrVisitor;
class DataType;
class Diagnostics;
class FieldTable;
class NDArray;
class Object;
class PackedFunc;
class ReprPrinter;
class String;
struct FieldInfo;
struct FieldOptions;
struct FieldType;
struct Lexicon;
struct Syntax;
struct TypeInfo;

template <class T>
class Array;
template <class T>
class Cache;
template <class T>
struct FieldTraits;
template <class K, class V>
class Map;
template <class T>
class Node;
template <class Signature>
class NodeFunctor;
template <class T>
class Ref;
template <>
class Ref<Object>;

/// A handle to a node of any type, or to none.
using ObjectRef = Ref<Object>;

}  // namespace reflir
