// Lox as a plugin, for `reflir lsp --plugin liblox_plugin.so --root lox.Program`.
#include <reflir/plugin.hpp>

#include "lox.hpp"

REFLIR_PLUGIN();
