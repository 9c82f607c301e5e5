// The client again, for the target that has a precompiled header.
#include "client.cpp"  // NOLINT(bugprone-suspicious-include)
