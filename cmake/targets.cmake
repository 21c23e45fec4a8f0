# How every folder declares its targets.

# Makes a precompiled header that targets built at `optimization` can share.
function(snodo_precompiled_header name optimization)
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_compile_options(${name} PRIVATE ${optimization})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  target_precompile_headers(${name} PRIVATE ${ARGN})
  if(TARGET snodo_generated)
    add_dependencies(${name} snodo_generated)
    target_include_directories(${name} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/proto)
  endif()
endfunction()

# Gives `target` the options of its folder. Each run of the compiler costs seconds before it reads any
# of our code, so files are compiled in batches: names in the unnamed namespaces of one folder must
# differ. clang-tidy reads each file alone.
function(snodo_configure target)
  target_compile_options(
    ${target} PRIVATE ${SNODO_OPTIMIZATION} -Wall -Wextra -Werror -Wno-missing-field-initializers
                      "$<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local;-Wno-dangling-else,-Wshadow>")
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_precompile_headers(${target} REUSE_FROM ${SNODO_PCH})
  if(NOT SNODO_VARIANT STREQUAL lint)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  endif()
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  set_property(GLOBAL APPEND PROPERTY SNODO_TARGETS ${target})
  set_property(GLOBAL APPEND PROPERTY SNODO_SOURCES ${sources})
endfunction()

function(snodo_sources_in folder result)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cc)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# A library of the sources in `folder`, which may use only the libraries that follow.
function(snodo_library name folder)
  snodo_sources_in(${folder} sources)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  set_target_properties(${name} PROPERTIES SNODO_FOLDER ${folder})
  snodo_configure(${name} ${sources})
endfunction()

# A program that users run, made of this folder's sources and the libraries that follow.
function(snodo_program name)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES
    SNODO_FOLDER ${CMAKE_CURRENT_SOURCE_DIR}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH $ORIGIN/../lib/snodo/lib)
  snodo_configure(${name} ${sources})
  add_dependencies(programs ${name})
  install(TARGETS ${name})
  # The toolchain's GCC adds its own folder to every run path.
  install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/${name}\"
                     NEW_RPATH $ORIGIN/../lib/snodo/lib)")
endfunction()

# Compiles the files that match `pattern` into `target`, as `snodo::name()`.
function(snodo_embed target name pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DOUTPUT=${output} "-DFILES=${files}" -P ${script}
    DEPENDS ${files} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
