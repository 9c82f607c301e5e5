// The cheapest header that needs protozero.
#include <reflir/formats/detail/wire_proto.hpp>
