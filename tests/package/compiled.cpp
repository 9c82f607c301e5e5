// The client, in the compiled mode.
#ifdef REFLIR_COMPILED
#include "client.cpp"  // NOLINT(bugprone-suspicious-include)
#endif
