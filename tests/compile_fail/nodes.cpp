// Mistakes in declaring and using nodes.
#include <reflir/algo/match.hpp>
#include <reflir/reflect/register.hpp>
#include <set>

namespace nodes {

using namespace reflir;

struct Good : Object {
  void VisitAttrs(AttrVisitor* /*v*/) {}
  REFLIR_DECLARE_NODE(Good, "Good", Object);
};
struct Plain {
  REFLIR_DECLARE_NODE(Plain, "Plain", Object);
};

#ifdef CASE_NO_DECLARATION  // expect: no declaration of its own; put REFLIR_DECLARE_NODE
struct Bad : Good {};
REFLIR_REGISTER_NODE(Bad);
const auto kBad = Make<Bad>();
const auto* const kCast = ObjectRef().as<Bad>();
#endif

#ifdef CASE_TOO_MANY_MEMBERS  // expect: more members than Boost.PFR can list
#define TEN(m) m##0, m##1, m##2, m##3, m##4, m##5, m##6, m##7, m##8, m##9
#define FIFTY(m) TEN(m##0), TEN(m##1), TEN(m##2), TEN(m##3), TEN(m##4)
struct Bad {
  int FIFTY(a), FIFTY(b), FIFTY(c), FIFTY(d), last;
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_NO_VISIT_ATTRS  // expect: needs its own public void VisitAttrs
struct Bad : Good {
  int forgotten = 0;
  REFLIR_DECLARE_NODE(Bad, "Bad", Good);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_UNRELATED_PARENT  // expect: wrong parent in REFLIR_DECLARE_NODE; name the class that this one derives from
struct Bad : Object {
  void VisitAttrs(AttrVisitor* /*v*/) {}
  REFLIR_DECLARE_NODE(Bad, "Bad", Good);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_SKIPPED_PARENT  // expect: wrong parent in REFLIR_DECLARE_NODE; name the class that this one derives from
struct Bad : Good {
  void VisitAttrs(AttrVisitor* /*v*/) {}
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_PARENT_IS_NO_NODE  // expect: wrong parent in REFLIR_DECLARE_NODE; name reflir::Object
struct Bad {
  REFLIR_DECLARE_NODE(Bad, "Bad", int);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_STRUCT_WITH_BASE  // expect: a plain struct cannot have a base class
struct Bad : Plain {
  int value = 0;
  REFLIR_DECLARE_NODE(Bad, "Bad", Plain);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_UNSUPPORTED_MEMBER  // expect: unsupported field type; specialise reflir::FieldTraits
struct Bad {
  std::vector<std::set<int>> sets;
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_UNSUPPORTED_VISIT  // expect: Use Ref<T> in place of a pointer
struct Bad : Object {
  Good* pointer = nullptr;
  void VisitAttrs(AttrVisitor* v) { v->Visit("pointer", &pointer); }
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_C_ARRAY  // expect: cannot have a C array member; use std::array
struct Bad {
  int first;
  int sizes[3];
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_BIT_FIELD  // expect: cannot have a bit-field or a packed member; make it an ordinary member
struct Bad {
  int whole;
  int part : 3;
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad);
const auto* const kCast = ObjectRef().as<Bad>();
#endif

#ifdef CASE_NESTED_BIT_FIELD  // expect: cannot have a bit-field or a packed member
struct Flags {
  bool on : 1;
};
struct Bad {
  std::vector<Flags> flags;
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_PACKED_HANDLE  // expect: cannot have a bit-field or a packed member
#pragma pack(push, 1)
struct Bad {
  char tag;
  ObjectRef child;
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
#pragma pack(pop)
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_TEMPLATE_WITHOUT_A_KEY  // expect: give any other a key of your own with REFLIR_DECLARE_NODE
template <int kSize, class T>
struct Bad {
  REFLIR_DECLARE_TEMPLATE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad<1, int>);
#endif

#ifdef CASE_MISSPELT_NOTE  // expect: kFieldNotes names something that is not a member
struct Bad {
  int value = 0;
  static constexpr FieldNote kFieldNotes[] = {{"valeu", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Bad, "Bad", Object);
};
REFLIR_REGISTER_NODE(Bad);
#endif

template <int kDepth>
struct Deep {
  using Parent = std::conditional_t<kDepth == 1, Object, Deep<kDepth - 1>>;
  REFLIR_DECLARE_NODE(Deep, std::string_view("Deep............").substr(0, kDepth), Parent);
};
REFLIR_REGISTER_NODE(Deep<kMaxTypeDepth>);
#ifdef CASE_TOO_DEEP  // expect: more than kMaxTypeDepth steps below Object
REFLIR_REGISTER_NODE(Deep<kMaxTypeDepth + 1>);
#endif

#ifdef CASE_REPEATED_CASE  // expect: two cases of this Match take the same type
const int kMatched = Match(
    Make<Good>(), [](const Good&) { return 1; }, [](const Ref<Good>&) { return 2; });
#endif

#ifdef CASE_UNRELATED_RESULTS  // expect: the cases of this Match return types that have nothing in common
const Ref<Good> kMatched = Match(
    ObjectRef(Make<Good>()), [](const Good&) { return Make<Good>(); }, [](const Plain&) { return 2; },
    [](const auto&) { return 3; });
#endif

#ifdef CASE_ONE_RESULT_MISSING  // expect: the cases of this Match return types that have nothing in common
const int kMatched = Match(
    ObjectRef(Make<Good>()), [](const Good&) {}, [](const Plain&) { return 2; });
#endif

}  // namespace nodes
