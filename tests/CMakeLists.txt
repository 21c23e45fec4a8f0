# Tests are compiled without optimisation, which is quicker; the code that they test is not.
set(SNODO_OPTIMIZATION -O0)
set(SNODO_PCH test_pch)
snodo_precompiled_header(${SNODO_PCH} ${SNODO_OPTIMIZATION} ${SNODO_COMMON_HEADERS} <random> <gmock/gmock.h>)
target_link_libraries(${SNODO_PCH} PRIVATE GTest::gmock)

snodo_library(snodo_test_support support snodo_local snodo_git snodo_store snodo_net snodo_tls OpenSSL::SSL GTest::gmock)
set_source_files_properties(support/paths.cc PROPERTIES COMPILE_DEFINITIONS
    "SOURCE_FOLDER=\"${PROJECT_SOURCE_DIR}\";BUILD_FOLDER=\"${PROJECT_BINARY_DIR}\"")

function(snodo_test_program name folders)
  set(all "")
  foreach(folder IN LISTS folders)
    snodo_sources_in(${folder} sources)
    list(APPEND all ${sources})
  endforeach()
  add_executable(${name} ${all})
  target_link_libraries(${name} PRIVATE snodo_test_support ${ARGN})
  add_dependencies(${name} programs)
  snodo_configure(${name} ${all})
endfunction()

snodo_test_program(snodo-unit-tests "cli;common;controller;worker" snodo_commands snodo_panes snodo_rpc snodo_worker snodo_code_session GTest::gtest_main)
snodo_test_program(snodo-e2e-tests e2e GTest::gtest_main)
snodo_test_program(snodo-bench bench)
# AccessTest reads every service's descriptor, whether or not a test calls it.
target_sources(snodo-e2e-tests PRIVATE $<TARGET_OBJECTS:snodo_grpc>)

snodo_test_program(snodo-fuzz fuzz snodo_commands snodo_rpc snodo_worker snodo_code_session)
file(GLOB fuzzer ${SNODO_TOOLCHAIN}/lib/clang/*/lib/linux/libclang_rt.fuzzer_no_main-x86_64.a)
target_link_libraries(snodo-fuzz PRIVATE ${fuzzer})
add_test(NAME FuzzTargetsTakeTheirSeeds COMMAND snodo-fuzz)

include(GoogleTest)
foreach(program snodo-unit-tests snodo-e2e-tests)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endforeach()
