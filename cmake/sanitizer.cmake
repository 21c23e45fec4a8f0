# In the variant `address` or `thread`, every program is built under that sanitizer,
# and writes what it finds into reports/ in the build folder.
if(NOT SNODO_VARIANT MATCHES "^(address|thread)$")
  return()
endif()

set(SNODO_OPTIMIZATION -O1)
if(SNODO_VARIANT STREQUAL address)
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
add_compile_options(-gline-tables-only -fno-omit-frame-pointer)
# Abseil and protobuf were built with no sanitizer, and their layouts depend on that.
add_compile_definitions(NDEBUG_SANITIZER)

add_library(sanitizer_defaults OBJECT tests/sanitizer/defaults.cc)
target_compile_definitions(sanitizer_defaults PRIVATE REPORTS="${PROJECT_BINARY_DIR}/reports/report")
link_libraries($<TARGET_OBJECTS:sanitizer_defaults>)
