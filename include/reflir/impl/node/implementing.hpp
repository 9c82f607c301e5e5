// Starts a part of <reflir/implementation.hpp> or of the tensor IR's implementation. implemented.hpp ends it.

#ifndef REFLIR_COMPILED
#ifdef REFLIR_API
#error "reflir: compile this file with -DREFLIR_COMPILED, or include the implementation before any other header"
#endif
#define REFLIR_COMPILED
#endif

#include <reflir/impl/node/config.hpp>

// In the header-only mode, a header's registrations run before the variables of the file that includes it are
// initialised. In the compiled mode they are in another source file, so they need an init_priority to keep that order.
#undef REFLIR_REGISTRATION_ORDER
#define REFLIR_REGISTRATION_ORDER REFLIR_INITIALISED_FIRST
