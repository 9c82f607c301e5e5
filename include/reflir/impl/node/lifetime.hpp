// Allocating, counting and freeing nodes, and the TypeInfo that lets generic code do so.
//
// A node has an intrusive reference count in its header (core/object.hpp). Lifetime::New takes memory from the pool
// (pool.hpp), runs the constructor, and then writes the type and a count of 1 into the header. When Release drops the
// last reference, the node is destroyed through its TypeInfo, since Object has no virtual destructor.
//
// A destructor releases the node's children, so freeing a long chain would overflow the stack. Destroy therefore lets
// only 24 destructors nest, and defers deeper nodes. In a chain of 100 nodes, the destructors of nodes 1 to 24 nest,
// and node 25 goes on the thread's waiting list. When those destructors have returned, the outermost Destroy takes node
// 25 from the list and continues in the same way.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/core/object.hpp>
#include <reflir/impl/node/block_cache.hpp>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define REFLIR_SINGLE_THREADED() (__libc_single_threaded != 0)
#else
#define REFLIR_SINGLE_THREADED() false
#endif

namespace reflir::detail {

/// The base of a string's node, whose allocation has `tail_size` more bytes than its type.
class WithTail : public Object {
 protected:
  friend struct Lifetime;
  explicit WithTail(std::size_t size) : tail_size(size) {}

  std::size_t tail_size;
};

[[noreturn]] REFLIR_COLD inline void ThrowAbout(const TypeInfo& type, const char* problem) {
  throw TypeError(type.key, problem);
}

struct Lifetime {
  /// Runs `construct` on fresh memory and returns the node with one owner. Leaks nothing if it throws.
  template <class Construct>
  static Object* New(const TypeInfo& type, std::size_t size, std::size_t alignment, Construct construct) {
    if (!type.settled.load(std::memory_order_acquire)) [[unlikely]] {
      CastKeys::Settle(type);
    }
    struct Guard {
      void* memory;
      std::size_t size;
      std::size_t alignment;
      ~Guard() {
        if (memory != nullptr) Deallocate(memory, size, alignment);
      }
    } guard{Allocate(size, alignment), size, alignment};
    const std::uint16_t index = type.index.load(std::memory_order_relaxed);
    Object* node = construct(guard.memory);
    guard.memory = nullptr;
    node->reflir_type_ = &type;
    // No other thread has the node yet, so the atomics can be constructed anew. Unlike atomic stores, that lets the
    // optimiser drop the stores of Object's constructor.
    ::new (&node->reflir_count_) std::atomic<std::uint32_t>(1);
    ::new (&node->reflir_index_) std::atomic<std::uint16_t>(index);
    return node;
  }

  static Object* NewDefault(const TypeInfo& type) {
    if (type.construct == nullptr) ThrowAbout(type, " cannot be made: it has no public default constructor");
    return New(type, type.size, type.alignment, [&](void* memory) { return type.construct(type, memory); });
  }

  static Object* NewCopy(const Object& node) {
    const TypeInfo& type = node.GetTypeInfo();
    if (type.copy == nullptr) ThrowAbout(type, " cannot be copied");
    return New(type, type.size, type.alignment, [&](void* memory) { return type.copy(type, memory, node); });
  }

  static std::uint32_t Count(const Object& node) { return node.reflir_count_.load(std::memory_order_acquire); }

  /// The type's index, or 0 if this node has not looked it up yet.
  static std::uint32_t CachedIndex(const Object& node) { return node.reflir_index_.load(std::memory_order_relaxed); }

  /// The bits of the `carry_over` fields that were set explicitly. See stated.hpp.
  static unsigned Stated(const Object& node) { return node.reflir_stated_.load(std::memory_order_relaxed); }
  static void SetStated(const Object& node, unsigned bits) {
    node.reflir_stated_.store(static_cast<std::uint8_t>(bits), std::memory_order_relaxed);
  }

  /// The node's level for cycle detection. See cache_cell.hpp.
  static std::atomic<std::uint8_t>& Level(const Object& node) { return node.reflir_level_; }

  REFLIR_INLINE static void Retain(const Object* node) noexcept {
    std::atomic<std::uint32_t>& count = node->reflir_count_;
    if (REFLIR_SINGLE_THREADED()) {
      count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    } else {
      count.fetch_add(1, std::memory_order_relaxed);
    }
  }

  static void Release(const Object* node) noexcept {
    std::atomic<std::uint32_t>& count = node->reflir_count_;
    const std::uint32_t owners = count.load(std::memory_order_acquire);
    if (owners != 1) {  // A sole owner races with nobody, and needs no atomic write.
      if (REFLIR_SINGLE_THREADED()) return count.store(owners - 1, std::memory_order_relaxed);
      if (count.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    }
    Destroy(const_cast<Object*>(node));
  }

 private:
  /// Frees a node that has lost its last owner, or puts it on the waiting list if destructors are nested too deep. That
  /// list is linked through the last eight bytes of each header, which a dead node no longer needs, so freeing never
  /// allocates.
  REFLIR_API REFLIR_NOINLINE static void Destroy(Object* node) noexcept;

  /// How many destructors are running on this thread, and the head of its waiting list.
  struct Nesting {
    int depth;
    Object* waiting;
  };

  static Nesting& ThisThread() {
    static thread_local constinit Nesting nesting{0, nullptr};
    return nesting;
  }

  REFLIR_API REFLIR_NOINLINE static void FreeWaiting(Nesting& nesting) noexcept;

  REFLIR_INLINE static void Free(Object* node) noexcept {
    const TypeInfo& type = node->GetTypeInfo();
    node->reflir_count_.store(0, std::memory_order_relaxed);  // So that GetRef in a destructor is refused.
    if (type.size_class == 0) return FreeOfOtherSize(type, node);
    void* memory = type.destruct(type, node);
    BlockCache::Get().Put(memory, type.size_class);
  }

  /// Frees a node whose type has no size class: a string, or a node that is too large or too aligned for the pool.
  REFLIR_API REFLIR_NOINLINE static void FreeOfOtherSize(const TypeInfo& type, Object* node) noexcept;
};

template <class T>
constexpr const TypeInfo* TypeInfoPointer();

/// Whether a node of type T can be copied bytewise and needs no destructor. All such types share CopyBytes and
/// DestructBytes, and so are quicker to compile.
template <class T>
consteval bool IsTriviallyCopyableNode() {
  if constexpr (kIsClassNode<T>) {
    return std::same_as<T, Object>;
  } else {
    return std::is_trivially_copyable_v<T> && requires(const T& value) { T(value); } &&
           IsTriviallyCopyableNode<typename T::ReflirParent>();
  }
}

inline Object* CopyBytes(const TypeInfo& self, void* memory, const Object& from) {
  Object* node = ::new (memory) Object();
  Lifetime::SetStated(*node, kAllStated);
  for (std::size_t at = sizeof(Object); at < self.size; at += alignof(Object)) {
    std::memcpy(static_cast<char*>(memory) + at, reinterpret_cast<const char*>(&from) + at, alignof(Object));
  }
  return node;
}

inline void* DestructBytes(const TypeInfo& /*self*/, Object* node) { return node; }

/// Holds this module's TypeInfo for T, which Build computes at compile time.
template <class T>
struct REFLIR_LOCAL TypeInfoHolder {
  using Held = NodeOf<T>;

  static Object* Construct(const TypeInfo& /*self*/, void* memory) { return ::new (memory) Held(); }
  static Object* Copy(const TypeInfo& /*self*/, void* memory, const Object& from) {
    const NodeCopy copying(memory, sizeof(Held));
    return ::new (memory) Held(static_cast<const Held&>(from));
  }
  static void* Destruct(const TypeInfo& /*self*/, Object* node) {
    Held* held = static_cast<Held*>(node);
    held->~Held();
    return held;
  }

  static constexpr decltype(TypeInfo::lineage) Lineage() {
    decltype(TypeInfo::lineage) lineage{HashKey("Object")};
    if constexpr (DepthOf<T>() > 1) lineage = TypeInfoHolder<typename T::ReflirParent>::Lineage();
    lineage[DepthOf<T>()] = kFirstHash<T>;
    return lineage;
  }

  static constexpr TypeInfo Build() {
    decltype(TypeInfo::construct) construct = nullptr;
    decltype(TypeInfo::copy) copy = nullptr;
    decltype(TypeInfo::destruct) destruct = nullptr;
    Builtin builtin = Builtin::kNone;
    if constexpr (DefaultConstructible<T>) construct = &Construct;
    if constexpr (IsTriviallyCopyableNode<T>() && KindOf<T>() != NodeKind::kSingleton) {
      copy = &CopyBytes;
      destruct = &DestructBytes;
    } else {
      if constexpr (requires(const Held& held) { Held(held); } && KindOf<T>() != NodeKind::kSingleton) copy = &Copy;
      if constexpr (requires(Held& held) { held.~Held(); }) destruct = &Destruct;
    }
    if constexpr (requires { T::kReflirBuiltin; }) builtin = T::kReflirBuiltin;
    TypeFunctions reflected;
    T::ReflirReflection::template Complete<T>(reflected);
    return {.lineage = Lineage(),
            .own_hash = kFirstHash<T>,
            .key = kTypeKey<T>,
            .parent = TypeInfoPointer<typename T::ReflirParent>(),
            .depth = DepthOf<T>(),
            .size = sizeof(Held),
            .alignment = alignof(Held),
            .kind = KindOf<T>(),
            .builtin = builtin,
            .size_class = static_cast<std::uint8_t>(
                builtin != Builtin::kString && IsPooled(sizeof(Held), alignof(Held)) ? Pool::ClassOf(sizeof(Held)) : 0),
            .construct = construct,
            .copy = copy,
            .destruct = destruct,
            .describe = reflected.describe,
            .visit = reflected.visit,
            .structural_key = reflected.structural_key,
            .verify = reflected.verify,
            .effects = reflected.effects,
            .syntax = reflected.syntax,
            .lexicon = reflected.lexicon,
            .hooks = reflected.hooks,
            .cast_key = &CastKeyOf<T>::key,
            .settled{!kIsListed<T>}};
  }

  static TypeInfo info;
  static inline const bool kListed = CastKeys::List(CastKeyOf<T>::key, &info);
};

template <class T>
constinit TypeInfo TypeInfoHolder<T>::info = Build();

template <class T>
constexpr const TypeInfo* TypeInfoPointer() {
  if constexpr (!kWellDeclared<T> || std::same_as<T, Object>) {
    return &root_type;
  } else {
    // Taking the address instantiates the initialiser that lists T at start-up. See cast_keys.hpp.
    if constexpr (kIsListed<T>) static_cast<void>(&TypeInfoHolder<T>::kListed);
    return &TypeInfoHolder<T>::info;
  }
}

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/lifetime.ipp>
#endif
