// A file of any format keeps its meaning when its types change. The types "one.*" and "two.*" stand for two releases.
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <reflir/impl/io/binary_writer.hpp>
#include <reflir/reflir.hpp>
#include <reflir/text.hpp>
#include <string>
#include <variant>
#include <vector>

#include "support/check.hpp"
#include "support/paths.hpp"

namespace reflir::lasting_files_test {

enum class OldOp : std::int64_t { kAdd, kMul, kGone };
enum class NewOp : std::int64_t { kSub, kMul = 5, kAdd };
enum class OldAccess : std::uint8_t { kRead = 1, kWrite = 2 };
enum class NewAccess : std::uint8_t { kRun = 1, kRead = 2, kWrite = 4 };

template <class Op>
struct Step {
  Op op = Op::kAdd;
  ObjectRef next{};
};

template <class Op, class Access>
struct Enums {
  Op op = Op::kAdd;
  Access access = Access::kRead;
  std::vector<Op> list{};
  std::optional<Op> maybe{};
  std::variant<std::string, int, Op> either{};
  std::map<Op, Op> sorted{};
  Step<Op> step{};
  Array<Op> array{}, same_array{};
  Array<Any> numbers{};
  Map<Op, Array<Op>> map{};
  Array<Step<Op>> steps{};
  static constexpr const char* kKey = std::is_same_v<Op, OldOp> ? "one.Enums" : "two.Enums";
  REFLIR_DECLARE_NODE(Enums, kKey, Object);
};
using OldEnums = Enums<OldOp, OldAccess>;
using NewEnums = Enums<NewOp, NewAccess>;

struct Leaf {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Leaf, "lasting.Leaf", Object);
};

template <bool kIsOld>
struct Loop {
  int start = 0;
  int step = kIsOld ? 1 : 2;
  float scale = kIsOld ? 0.1F : 0.2F;
  std::string name = kIsOld ? "old" : "new";
  std::vector<int> sizes = std::vector<int>(kIsOld ? 0 : 2);
  std::optional<bool> unroll = kIsOld ? std::nullopt : std::optional(true);
  std::variant<int, double> limit = kIsOld ? std::variant<int, double>(1.0) : std::variant<int, double>(1);
  DataType dtype = DataType::Int(kIsOld ? 8 : 16);
  Ref<Leaf> leaf = Make<Leaf>(kIsOld ? 1 : 2);
  static constexpr Syntax kSyntax = Syntax{"loop $start $(by $step)? $*"};
  REFLIR_DECLARE_NODE(Loop, kIsOld ? "one.Loop" : "two.Loop", Object);
};

struct OldDelay {
  std::int64_t seconds = 2;
  REFLIR_DECLARE_NODE(OldDelay, "one.Delay", Object);
};
struct OldSleep {
  REFLIR_DECLARE_NODE(OldSleep, "one.Sleep", OldDelay);
};
struct OldNap {
  REFLIR_DECLARE_NODE(OldNap, "one.Nap", OldSleep);
};
struct Delay {
  std::int64_t millis = 0;
  REFLIR_DECLARE_NODE(Delay, "two.Delay", Object);
};
struct Sleep {
  REFLIR_DECLARE_NODE(Sleep, "two.Sleep", Delay);
};
struct Nap {
  bool is_long = false;
  REFLIR_DECLARE_NODE(Nap, "two.Nap", Sleep);
};

struct Range {
  int low = 0;
  static constexpr FieldNote kFieldNotes[] = {{"low", {.min = 0}}};
};
struct Bounded {
  int step = 1;
  std::vector<Range> ranges{};
  bool is_refused = false;
  static constexpr FieldNote kFieldNotes[] = {{"step", {.min = 1}}};
  REFLIR_DECLARE_NODE(Bounded, "lasting.Bounded", Object);
};
struct Reals {
  double wide = 0;
  float narrow = 0;
  Any any{};
  REFLIR_DECLARE_NODE(Reals, "lasting.Reals", Object);
};

REFLIR_REGISTER_NODES(OldEnums, NewEnums, Leaf, Loop<true>, Loop<false>, OldDelay, OldSleep, OldNap, Sleep, Reals);
REFLIR_REGISTER_NODE(Delay).set_version(1, [](Map<String, Any>& fields, std::uint32_t /*saved*/) {
  fields.Set("millis", 1000 * fields["seconds"].cast<std::int64_t>());
  fields.erase("seconds");
});
REFLIR_REGISTER_NODE(Nap).set_version(1, [](Map<String, Any>& fields, std::uint32_t /*saved*/) {
  fields.Set("is_long", fields["millis"].cast<std::int64_t>() > 1000);
});
REFLIR_REGISTER_NODE(Bounded).set_creator([](const Ref<Bounded>& draft) {
  if (draft->is_refused) throw ValueError("not this one");
  return draft;
});

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// For a binary file whose table has been changed in place.
std::string WithChecksum(std::string bytes) {
  const std::uint32_t checksum = detail::Crc32(std::string_view(bytes).substr(detail::kChecksumStart));
  std::memcpy(&bytes[offsetof(detail::BinaryHeader, checksum)], &checksum, sizeof checksum);
  return bytes;
}

enum class Format : std::uint8_t { kJson, kBinary, kText };
constexpr std::array kFormats{Format::kJson, Format::kBinary, Format::kText};

/// Saves the graph, and loads it with the types of the second release.
ObjectRef InNextRelease(const ObjectRef& root, Format format) {
  if (format == Format::kJson) return LoadJSON(Replaced(SaveJSON(root), "one.", "two."));
  if (format == Format::kBinary) return LoadBinary(WithChecksum(Replaced(SaveBinary(root), "one.", "two.")));
  return ParseText(Replaced(ToText(root, {.header = true}), "one.", "two."));
}

template <class Op, class Access>
auto EveryEnum() {
  const Array<Op> many(40, Op::kMul);
  const auto both = static_cast<Access>(static_cast<int>(Access::kRead) | static_cast<int>(Access::kWrite));
  const ObjectRef leaf = Make<Leaf>(3);
  return Enums<Op, Access>{.access = both,
                           .list = {Op::kMul, Op::kAdd},
                           .maybe = Op::kMul,
                           .either = Op::kMul,
                           .sorted = {{Op::kAdd, Op::kMul}},
                           .step = {Op::kMul, leaf},
                           .array = many,
                           .same_array = many,
                           .map = {{Op::kMul, {Op::kAdd}}, {Op::kAdd, many}},
                           .steps = {{Op::kMul, leaf}, {Op::kAdd}}};
}

TEST_CASE("enumerators keep their names wherever they stand") {
  OldEnums old = EveryEnum<OldOp, OldAccess>();
  old.numbers = old.array;
  NewEnums expected = EveryEnum<NewOp, NewAccess>();
  expected.numbers = old.numbers;
  for (const Format format : kFormats) {
    CAPTURE(format);
    const auto loaded = Downcast<NewEnums>(InNextRelease(Make(old), format));
    CHECK(Repr(loaded) == Repr(LoadJSON(SaveJSON(loaded))));
    CHECK(StructuralEqual(loaded, Make(expected)));
    CHECK(loaded->array.same_as(loaded->same_array));
    CHECK_ERROR(Error, InNextRelease(Make<OldEnums>(OldOp::kGone), format), "kGone", "kSub");
  }
}

TEST_CASE("a file keeps the defaults that it was saved with") {
  const Ref<Loop<true>> old = Make<Loop<true>>(7);
  for (const Format format : kFormats) {
    CHECK(Repr(InNextRelease(old, format)) == Replaced(Repr(old), "one.", "two."));
  }
  CHECK(ToText(old) == "loop 7");
  CHECK(ParseText<Loop<false>>(R"(#reflir(2, "two.Loop", "two.Loop"(name="x",)) loop 7)")->step == 2);
}

TEST_CASE("a faulty default in a header is an error") {
  const auto parse = [](std::string_view defaults, bool skip = false) {
    return ParseText(StrCat(R"(#reflir(2, "two.Loop", "two.Loop"()", defaults, ")) loop 7"),
                     {.load = {.skip_unknown_fields = skip}});
  };
  CHECK_ERROR(ParseError, parse("gone=1"), "no field 'gone'");
  CHECK(parse("gone=1", true).defined());
  CHECK_ERROR(ParseError, parse("step=1, step=1"), "twice");
  CHECK_ERROR(ParseError, parse(R"(step="x")"), "two.Loop.step");
  CHECK_ERROR(ParseError, parse("leaf=#lasting.Leaf()"), "cannot hold a node");
}

TEST_CASE("an ancestor's upgrade runs once for each subtype, before that one's own") {
  for (const Format format : kFormats) {
    CAPTURE(format);
    CHECK(Downcast<Sleep>(InNextRelease(Make<OldSleep>(), format))->millis == 2000);
    const auto nap = Downcast<Nap>(InNextRelease(Make<OldNap>(OldDelay{3}), format));
    CHECK((nap->millis == 3000 && nap->is_long));
    const Array<ObjectRef> current{nap, Make<Sleep>(Delay{5}), Make<Sleep>(Delay{6})};
    CHECK(StructuralEqual(InNextRelease(current, format), current));
  }
  CHECK_ERROR(ValueError, LoadJSON(Replaced(SaveJSON(Make<Sleep>()), R"(Delay": 1)", R"(Delay": 2)")), "two.Delay",
              "2");
}

TEST_CASE("a file of version 1 tells an ancestor's version by its other nodes, or is refused") {
  const auto json = [](const ObjectRef& root) {
    const std::string text = Replaced(SaveJSON(root), R"(, "ancestors": {"two.Delay": 1})", "");
    return Replaced(Replaced(text, R"("reflir", "version": 2)", R"("reflir", "version": 1)"), "one.", "two.");
  };
  const auto first = [](const ObjectRef& list) { return Downcast<Array<Ref<Delay>>>(list)[0]->millis; };
  CHECK(first(LoadJSON(json(Array<ObjectRef>{Make<OldSleep>(), Make<OldSleep>(), Make<OldDelay>()}))) == 2000);
  CHECK(first(LoadJSON(json(Array<ObjectRef>{Make<Sleep>(Delay{5}), Make<Delay>()}))) == 5);
  CHECK(first(LoadJSON(json(Array<ObjectRef>{Make<Nap>(Delay{5})}))) == 5);
  CHECK(first(ParseText(R"(#reflir(1, "Object") [#two.Sleep(seconds=2), #two.Delay(seconds=1)])")) == 2000);
  CHECK(first(ParseText(R"(#reflir(1, "Object", "two.Delay" = 1) [#two.Sleep(millis=5), #two.Delay()])")) == 5);

  const std::string alone = json(Array<ObjectRef>{Make<OldSleep>()});
  const std::string_view text = R"(#reflir(1, "Object") [#two.Sleep(seconds=2)])";
  const Map<String, std::uint32_t> versions{{"two.Delay", 0}};
  const LoadOptions told{.ancestor_versions = &versions};
  CHECK_ERROR(ValueError, LoadJSON(alone), "two.Sleep", "two.Delay", "ancestor_versions");
  CHECK_ERROR(ValueError, ParseText(text), "two.Sleep", "two.Delay", "ancestor_versions");
  CHECK(first(LoadJSON(alone, told)) == 2000);
  CHECK(first(ParseText(text, {.load = told})) == 2000);
  // Saved by release cde8795: a Sleep of 2 seconds, and then a Delay.
  CHECK(first(LoadBinaryFile(test::SourcePath("tests/serial/files/subtype1.rfl"))) == 2000);
}

TEST_CASE("a save refuses what no loader would open, and leaves the old file") {
  const test::Scratch scratch;
  const std::filesystem::path path = scratch.path() / "graph";
  for (const auto save : {&SaveJSONFile, &SaveBinaryFile, &SaveTextFile}) {
    save(Make<Bounded>(), path);
    const FileBytes before = ReadFile(path);
    CHECK_ERROR(ValueError, save(Make<Bounded>(0), path), "lasting.Bounded.step", "at least 1");
    CHECK_ERROR(ValueError, save(Make(Bounded{.ranges = {{-1}}}), path), "'low'", "at least 0");
    CHECK_ERROR(ValueError, save(Make(Bounded{.is_refused = true}), path), "lasting.Bounded", "not this one");
    CHECK(ReadFile(path).bytes == before.bytes);
  }
  CHECK_ERROR(ValueError, SaveJSON(Make<Bounded>(0)), "step");
  CHECK(ToText(Make<Bounded>(0)) == "#lasting.Bounded(step=0)");
}

TEST_CASE("a NaN keeps its sign, which counts in equality and hashing") {
  const double plus = std::copysign(std::numeric_limits<double>::quiet_NaN(), 1.0);
  const double minus = std::copysign(plus, -1.0);
  const Ref<Reals> node = Make<Reals>(minus, static_cast<float>(minus), minus);
  for (const Format format : kFormats) {
    const auto loaded = Downcast<Reals>(InNextRelease(node, format));
    CHECK((std::signbit(loaded->wide) && std::signbit(loaded->narrow) && std::signbit(loaded->any.cast<double>())));
    CHECK(StructuralEqual(loaded, node));
  }
  const auto tensor = [](double value) { return NDArray::FromValues({1}, std::vector{value}); };
  const auto other_payload = std::bit_cast<double>(std::bit_cast<std::uint64_t>(minus) + 1);
  CHECK(!StructuralEqual(Make<Reals>(plus), Make<Reals>(minus)));
  CHECK(!StructuralEqual(tensor(plus), tensor(minus)));
  CHECK(StructuralEqual(Make<Reals>(other_payload), Make<Reals>(minus)));
  CHECK(StructuralEqual(tensor(other_payload), tensor(minus)));
  CHECK(StructuralHash(Make<Reals>(other_payload)) == StructuralHash(Make<Reals>(minus)));
  CHECK(StructuralHash(Make<Reals>(plus)) != StructuralHash(Make<Reals>(minus)));
}

}  // namespace reflir::lasting_files_test
