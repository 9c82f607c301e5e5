#include "early.hpp"

REFLIR_REGISTER_NODE(Child).add_alias("early.Former");
REFLIR_REGISTER_NODE(Parent);
