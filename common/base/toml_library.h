// Include toml++ through this. Under NDEBUG it tells Clang to assume conditions that a malformed
// table header breaks, although it goes on to report that error properly.
#pragma once

#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")
