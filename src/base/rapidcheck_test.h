// RapidCheck, for tests. It uses std::aligned_storage, which C++23 deprecates, and Clang warns even in a system header.
#pragma once

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <rapidcheck.h>
#pragma GCC diagnostic pop
