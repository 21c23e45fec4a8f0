// Linked into every program of a sanitized build. Tests give programs an environment of their own,
// so options cannot come from there.
#include <absl/synchronization/mutex.h>

extern "C" {

const char* __asan_default_options() { return "log_path=" REPORTS ":detect_container_overflow=0"; }
const char* __ubsan_default_options() { return "log_path=" REPORTS ":print_stacktrace=1"; }
const char* __tsan_default_options() {
  return "log_path=" REPORTS ":ignore_noninstrumented_modules=1";
}
}

#if __has_feature(thread_sanitizer)
// Abseil's header asks for this under ThreadSanitizer, and its library was built without it.
void absl::Mutex::Dtor() {}
#endif
