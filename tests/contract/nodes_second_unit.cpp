// A second user of calc.hpp. Linking it with the first must give no duplicate symbol.
#include "calc.hpp"

reflir::Ref<calc::Term> calc::OnePlusTwo() { return reflir::Make<Add>(reflir::Make<Num>(1), reflir::Make<Num>(2)); }
