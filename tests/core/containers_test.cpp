#include <cmath>
#include <reflir/core/array.hpp>
#include <reflir/core/map.hpp>
#include <reflir/core/ndarray.hpp>
#include <unordered_set>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::containers_test {

static_assert(sizeof(Any) <= 16 && sizeof(String) == sizeof(void*) && sizeof(Array<int>) == sizeof(void*));
static_assert(std::random_access_iterator<Array<int>::iterator>);

TEST_CASE("Any converts only where nothing is lost") {
  CHECK(Any(7).cast<double>() == 7.0);
  CHECK(Any(UINT64_MAX).cast<std::uint64_t>() == UINT64_MAX);
  CHECK(Any(std::uint64_t{5}) == Any(std::int8_t{5}));
  CHECK(Any("int8").cast<DataType>() == DataType::Int(8));
  CHECK(Any(std::string()).cast<String>().empty());
  CHECK(Any(std::nan("1")) == Any(std::nan("2")));
  CHECK(Any(0.0) != Any(-0.0));
  CHECK_ERROR(ValueError, Any(1LL << 40).cast<std::int32_t>(), "1099511627776", "int32");
  CHECK_ERROR(ValueError, Any(-1).cast<std::uint64_t>(), "-1", "uint64");
  CHECK_ERROR(ValueError, Any(UINT64_MAX).cast<std::int64_t>(), "int64");
  CHECK_ERROR(ValueError, Any(1e300).cast<float>(), "float32");
  CHECK_ERROR(TypeError, Any(1.5).cast<int>(), "int32", "1.5");
  CHECK_ERROR(TypeError, Any(1).cast<bool>(), "bool");
  CHECK_ERROR(TypeError, Any().cast<std::string>(), "String", "null");
  CHECK_ERROR(TypeError, Any(test::N(1)).cast<Ref<test::Add>>(), "test.Add", "test.Num");
}

TEST_CASE("String holds any bytes") {
  const String text(std::string("a\0b", 3));
  CHECK(text.size() == 3);
  CHECK(text != "a");
  CHECK(String("a") < text);
  CHECK(String().c_str()[0] == '\0');
  CHECK_ERROR(IndexError, text[3], "3");
}

TEST_CASE("Array is a value") {
  Array<int> numbers{1, 2, 3};
  const Array<int> before = numbers;
  numbers.Set(0, 9);
  numbers.insert(3, 4);
  numbers.erase(1);
  CHECK(std::vector<int>(numbers.begin(), numbers.end()) == std::vector{9, 3, 4});
  CHECK(before == Array<int>{1, 2, 3});
  CHECK_ERROR(IndexError, numbers[3], "index 3", "size 3");
  CHECK_ERROR(IndexError, numbers[-1], "index -1");
  CHECK_ERROR(IndexError, *numbers.end(), "index 3");
  CHECK_ERROR(IndexError, Array<int>().pop_back(), "size 0");
  CHECK_ERROR(IndexError, numbers.insert(5, 0), "index 5");
}

TEST_CASE("a cast to an Array checks and converts each item") {
  const Any mixed = Array<Any>{1, 2.5};
  CHECK(mixed.cast<Array<double>>().items()[0].is<double>());
  CHECK_ERROR(TypeError, mixed.cast<Array<int>>(), "item 1");
  const Array<Ref<test::Num>> narrow{Make<test::Num>(1)};
  const Array<Ref<test::Term>> wide = narrow;
  CHECK(ObjectRef(wide).same_as(narrow));
}

TEST_CASE("Map keeps the order of insertion at any size") {
  Map<String, int> map;
  for (int i = 100; i > 0; --i) map.Set(StrCat('k', i), i);
  const Map<String, int> before = map;
  map.Set("k100", -1);
  map.erase("k99");
  CHECK(map.size() == 99);
  CHECK(map.begin()->second == -1);
  CHECK(map.begin()[1].first == "k98");
  for (int i = 1; i < 99; ++i) CHECK(map[StrCat('k', i)] == i);
  CHECK(map.find("k99") == map.end());
  CHECK(before.at("k99") == 99);
  CHECK_ERROR(KeyError, map.at("k99"), "k99");
}

TEST_CASE("Map finds nodes by identity") {
  const ObjectRef one = test::N(1);
  const Map<ObjectRef, int> map{{one, 1}};
  CHECK(map.contains(one));
  CHECK_FALSE(map.Get(test::N(1)).has_value());
}

TEST_CASE("dtype names round-trip") {
  for (const char* name : {"bool", "int4", "uint64", "float16x4", "bfloat16", "complex64", "complex128x2",
                           "float8_e4m3fn", "string", "void"}) {
    CHECK(DataType::Parse(name).name() == name);
  }
  CHECK(DataType::Parse("float32x4").bytes() == 16);
  CHECK_ERROR(ValueError, DataType::Parse("double"), "float64");
  for (const char* name : {"", "int", "int0", "int65", "float32x0", "float32x", "float24"})
    CHECK_ERROR(ValueError, DataType::Parse(name), "unknown");
  CHECK_ERROR(ValueError, DataType::Float(24), "24 bits");
}

TEST_CASE("NDArray checks shapes, types and indices") {
  const NDArray array = NDArray::FromValues<float>({2, 2}, {1, 2, 3, 4});
  CHECK(array->at<float>({1, 0}) == 3);
  CHECK(NDArray::Zeros({0, 5}, DataType::Int(8))->size() == 0);
  CHECK_ERROR(IndexError, array->at<float>({0, 2}), "index 2");
  CHECK_ERROR(IndexError, array->at<float>({0}), "rank 2");
  CHECK_ERROR(TypeError, array->values<double>(), "float64", "float32");
  CHECK_ERROR(ValueError, array.Reshaped({3}), "[3]");
  CHECK_ERROR(ValueError, NDArray::Zeros({-1}, DataType::Bool()), "negative");
  CHECK_ERROR(ValueError, NDArray::Zeros({1LL << 40, 1LL << 40}, DataType::Bool()), "too large");
  CHECK_ERROR(ValueError, NDArray::FromBytes({1}, DataType::Bool(), "\2"), "other than 0 and 1");
}

TEST_CASE("misaligned bytes stay in place, and views share one aligned copy") {
  const auto owner = std::make_shared<std::vector<std::int32_t>>(3, 0x07070707);
  const std::string_view bytes(reinterpret_cast<const char*>(owner->data()) + 1, 8);
  const NDArray borrowed = NDArray::Borrow({2}, DataType::Int(32), bytes, owner);
  const NDArray view = borrowed.Reshaped({1, 2});
  CHECK(view->values<std::int32_t>()[1] == 0x07070707);
  CHECK(reinterpret_cast<std::uintptr_t>(view->data()) % 4 == 0);
  CHECK(borrowed->data() == view->data());
  CHECK(static_cast<const void*>(borrowed->bytes().data()) == bytes.data());
}

TEST_CASE("a deferred tensor is written once, when it is first read") {
  int writes = 0;
  const NDArray tensor = NDArray::Deferred({1}, DataType::Int(8), [&](void* to) {
    *static_cast<char*>(to) = 'a';
    ++writes;
  });
  NDArray view = tensor.Reshaped({});
  CHECK(writes == 0);
  view.mutable_values<std::int8_t>()[0] = 'b';
  CHECK(tensor->bytes() == "a");
  CHECK(writes == 1);
}

TEST_CASE("writing to a tensor never shows through another handle, view or borrowed buffer") {
  const auto owner = std::make_shared<std::vector<std::int32_t>>(1, 7);
  const NDArray borrowed =
      NDArray::Borrow({1}, DataType::Int(32), {reinterpret_cast<const char*>(owner->data()), 4}, owner);
  CHECK(borrowed->data() == owner->data());
  for (NDArray array : {borrowed, borrowed.Reshaped({})}) {
    array.mutable_values<std::int32_t>()[0] = 8;
    const NDArray view = array.Reshaped({1, 1});
    array.mutable_values<std::int32_t>()[0] = 9;
    CHECK(view->values<std::int32_t>()[0] == 8);
  }
  CHECK(owner->front() == 7);
}

TEST_CASE("names in messages are safe on a terminal") {
  CHECK(detail::Quoted("a\x1B[0m\xFF中") == "'a\\x1b[0m\\xff中'");
  CHECK(detail::Suggestion("Add", {"calc.Add", "calc.Num"}) == " (did you mean 'calc.Add'?)");
  CHECK(detail::Suggestion("zebra", {"calc.Add"}).empty());
}

TEST_CASE("maps compare by their entries in any order, and every handle hashes") {
  using Table = Map<String, int>;
  CHECK((Table{{"a", 1}, {"b", 2}} == Table{{"b", 2}, {"a", 1}}));
  CHECK((Table{{"a", 1}} != Table{{"a", 2}}));
  CHECK((Table{{"a", 1}} != Table{{"b", 1}}));
  CHECK((Table{{"a", 1}} != Table{{"a", 1}, {"b", 2}}));
  const NDArray tensor = NDArray::Scalar(1);
  CHECK(std::unordered_set<NDArray>{tensor, tensor, NDArray::Scalar(1)}.size() == 2);
}

}  // namespace reflir::containers_test
