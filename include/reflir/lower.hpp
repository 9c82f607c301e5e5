// From one IR to the next: lowering, the languages of a compiler's stages, folds, and the free variables of subterms.
#pragma once

#include <reflir/analysis/free_variables.hpp>
#include <reflir/rewrite/fold.hpp>
#include <reflir/rewrite/language.hpp>
#include <reflir/rewrite/lower.hpp>
