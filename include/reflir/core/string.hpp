// An immutable, reference-counted string of any bytes.
#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <iosfwd>
#include <reflir/core/ref.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// The storage that a String points at. The bytes and a final NUL follow the object in the same allocation.
class StringNode : public detail::WithTail {
 public:
  static constexpr detail::Builtin kReflirBuiltin = detail::Builtin::kString;
  REFLIR_DECLARE_WITH(detail::NoFields, StringNode, "String", Object);

  StringNode(const StringNode&) = delete;
  StringNode& operator=(const StringNode&) = delete;
  ~StringNode() = default;

  /// The bytes, without the final NUL.
  [[nodiscard]] std::string_view view() const { return {reinterpret_cast<const char*>(this + 1), tail_size - 1}; }

  /// Makes a node with a copy of `text`.
  static Ref<StringNode> New(std::string_view text) {
    const auto construct = [&](void* memory) -> Object* {
      char* bytes = static_cast<char*>(memory) + sizeof(StringNode);
      bytes[text.copy(bytes, text.size())] = '\0';
      return ::new (memory) StringNode(text.size());
    };
    return {detail::Adopt{}, detail::Lifetime::New(TypeInfoOf<StringNode>(), sizeof(StringNode) + text.size() + 1,
                                                   alignof(StringNode), construct)};
  }

 private:
  explicit StringNode(std::size_t size) : WithTail(size + 1) {}
};

/// An immutable string that is one pointer wide. Copying it shares the bytes. A String is never null, and an empty one
/// allocates nothing.
class String {
 public:
  String() = default;
  String(std::string_view text) : node_(text.empty() ? nullptr : StringNode::New(text)) {}
  String(const std::string& text) : String(std::string_view(text)) {}
  String(const char* text) : String(text != nullptr ? std::string_view(text) : std::string_view()) {}

  /// Implements Downcast<String>. Throws a TypeError unless the object is a string.
  static String FromObject(const ObjectRef& object) {
    if (object.as<StringNode>() == nullptr) detail::ThrowWrongNode("String", object.get());
    String text;
    text.node_ = detail::Share<Ref<StringNode>>(object.get());
    return text;
  }

  /// `view` is valid for as long as the String or a copy of it lives. `str` copies the bytes.
  [[nodiscard]] std::string_view view() const { return node_.defined() ? node_.get()->view() : ""; }
  [[nodiscard]] std::string str() const { return std::string(view()); }
  operator std::string_view() const { return view(); }
  operator ObjectRef() const { return node_.defined() ? node_ : StringNode::New(""); }

  [[nodiscard]] const char* c_str() const { return view().data(); }
  [[nodiscard]] const char* data() const { return view().data(); }
  [[nodiscard]] std::size_t size() const { return view().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const char* begin() const { return data(); }
  [[nodiscard]] const char* end() const { return data() + size(); }
  char operator[](std::size_t index) const {
    detail::CheckIndex(index, size(), "a String");
    return data()[index];
  }

  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& other) const {
    return view() == std::string_view(other);
  }
  bool operator==(const String& other) const { return view() == other.view(); }
  template <std::convertible_to<std::string_view> Text>
  std::strong_ordering operator<=>(const Text& other) const {
    return view() <=> std::string_view(other);
  }
  std::strong_ordering operator<=>(const String& other) const { return view() <=> other.view(); }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const String& text) {
    return out << text.view();
  }

 private:
  Ref<StringNode> node_;
};

}  // namespace reflir

template <>
struct std::hash<reflir::String> {
  std::size_t operator()(const reflir::String& text) const noexcept { return reflir::detail::HashBytes(text); }
};
