// Switches on the compiled mode in a source file that holds engines.
#pragma once

#ifndef REFLIR_COMPILED
#ifdef REFLIR_API
#error \
    "reflir: compile this file with -DREFLIR_COMPILED, or include the implementation before any other header of reflir"
#endif
#define REFLIR_COMPILED
#endif
