// Misuses of patterns.
#include <reflir/transform/call_pattern.hpp>

using namespace reflir;
using namespace reflir::pattern;

struct Line {
  String source;
  int number = 0;
  REFLIR_DECLARE_NODE(Line, "Line", Object);
};

void Patterns() {
  const Capture<Expr> expr;
  const Capture<std::int32_t> index;
  const Capture<Type> type;
  static_cast<void>(
      Is<TupleGetItemNode>(Field(&TupleGetItemNode::tuple, expr), Field(&TupleGetItemNode::index, index)));
  static_cast<void>(CallOf("Relu", expr & HasType(type)));

#ifdef CASE_MISSPELT_FIELD  // expect: indx
  static_cast<void>(Field(&TupleGetItemNode::indx, index));
#endif
#ifdef CASE_NODE_CAPTURE_ON_A_NUMBER  // expect: can never match here
  static_cast<void>(Field(&TupleGetItemNode::index, expr));
#endif
#ifdef CASE_NUMBER_CAPTURE_OF_ANOTHER_TYPE  // expect: can never match here
  static_cast<void>(Field(&TupleGetItemNode::index, Capture<double>()));
#endif
#ifdef CASE_UNRELATED_NODE_CAPTURE  // expect: can never match here
  static_cast<void>(Field(&TupleGetItemNode::tuple, type));
#endif
#ifdef CASE_FIELD_OF_ANOTHER_TYPE  // expect: can never match here
  static_cast<void>(Is<CallNode>(Field(&TupleGetItemNode::index, index)));
#endif
#ifdef CASE_OPERAND_THAT_IS_NO_EXPRESSION  // expect: can never match here
  static_cast<void>(CallOf("Relu", type));
#endif
#ifdef CASE_CAPTURE_OF_ANOTHER_PATTERN  // expect: can never match here
  static_cast<void>(Capture<Constant>() & CallOf("Relu"));
#endif
#ifdef CASE_POSITION_OF_ANOTHER_TYPE  // expect: can never match here
  static_cast<void>(Of<Line>("file", expr));
#endif
#ifdef CASE_VALUE_OF_ANOTHER_TYPE  // expect: neither a pattern nor a value of the field's type
  static_cast<void>(Field(&TupleGetItemNode::index, "first"));
#endif
}
