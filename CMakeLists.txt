# Configured by ./dev, which supplies SNODO_TOOLCHAIN and SNODO_VARIANT.
cmake_minimum_required(VERSION 4.4)
project(snodo VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "snodo needs GCC 16 or later; ./dev installs it")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH ${SNODO_TOOLCHAIN}/lib)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(CURL MODULE REQUIRED)
foreach(package absl protobuf gRPC re2 yaml-cpp libgit2 libpqxx prometheus-cpp opentelemetry-cpp ftxui
                GTest)
  find_package(${package} CONFIG REQUIRED)
endforeach()

# Abseil was built with NDEBUG, and its layout depends on it. Assert with CHECK.
add_compile_definitions(NDEBUG)
# A precompiled header serves only files that agree with it on this.
add_compile_definitions(PROTOBUF_USE_DLLS)
add_compile_options(-fstack-protector-strong)
include_directories(${PROJECT_SOURCE_DIR})

# The build tree has the layout of an installed one, with the toolchain as its bundle.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK ${SNODO_TOOLCHAIN} ${PROJECT_BINARY_DIR}/lib/snodo SYMBOLIC)

include(cmake/targets.cmake)
add_custom_target(programs)
set(SNODO_OPTIMIZATION -O2)
include(cmake/sanitizer.cmake)
set(SNODO_PCH proto_pch)
set(SNODO_COMMON_HEADERS
    <algorithm> <filesystem> <functional> <map> <set> <thread>
    <absl/log/check.h> <absl/log/log.h> <absl/status/status_macros.h> <absl/status/statusor.h>
    <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_split.h>
    <google/protobuf/generated_message_reflection.h> <google/protobuf/map_field.h>
    <google/protobuf/timestamp.pb.h> <grpcpp/grpcpp.h> <nlohmann/json.hpp>)
snodo_precompiled_header(${SNODO_PCH} ${SNODO_OPTIMIZATION} ${SNODO_COMMON_HEADERS})

add_subdirectory(proto)

# Parsing the generated API takes longer than compiling most files that use it.
list(APPEND SNODO_COMMON_HEADERS ${SNODO_API_HEADERS} <absl/cleanup/cleanup.h> <absl/strings/match.h>
     <absl/strings/str_replace.h> <absl/time/clock.h> <re2/re2.h>)
set(SNODO_PCH product_pch)
snodo_precompiled_header(${SNODO_PCH} ${SNODO_OPTIMIZATION} ${SNODO_COMMON_HEADERS})

add_subdirectory(common)
add_subdirectory(controller)
add_subdirectory(worker)
add_subdirectory(cli)
enable_testing()
add_subdirectory(tests)
include(cmake/layers.cmake)
if(SNODO_VARIANT STREQUAL lint)
  include(cmake/tidy.cmake)
endif()
include(cmake/package.cmake)
