// Ends what implementing.hpp starts, so that the registrations which follow in the same file keep their order.

#undef REFLIR_REGISTRATION_ORDER
#define REFLIR_REGISTRATION_ORDER
