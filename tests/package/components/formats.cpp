// The cheapest header that needs protozero.
#include <reflir/impl/tensor/formats/wire_proto.hpp>
