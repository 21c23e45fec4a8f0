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

# Builds and lints the plug-in that every clang-tidy run loads. `./dev lint` supplies its headers.
set(SNODO_TIDY_PLUGIN ${PROJECT_BINARY_DIR}/tidy_scope.so)
block()
  set(source ${PROJECT_SOURCE_DIR}/scripts/tidy_scope.cc)
  set(options -std=c++20 -DNDEBUG -Wall -Wextra -Werror -isystem ${PROJECT_BINARY_DIR}/lint/include)
  add_custom_command(
    OUTPUT ${SNODO_TIDY_PLUGIN}
    COMMAND ${CMAKE_CXX_COMPILER} ${options} -shared -fPIC ${source} -o ${SNODO_TIDY_PLUGIN}
    COMMAND clang-tidy --quiet --load ${SNODO_TIDY_PLUGIN} ${source} -- ${options}
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/scripts/lint.txt
    VERBATIM)
  add_custom_target(tidy_plugin DEPENDS ${SNODO_TIDY_PLUGIN})
endblock()

# Gives `target` the options of its folder, and a clang-tidy run for each source. A run depends
# on the source's object file, so it is repeated only when the source or a header has changed.
function(snodo_configure target)
  target_compile_options(${target} PRIVATE ${SNODO_OPTIMIZATION} -Wall -Wextra -Wshadow -Werror
                                           -Wno-missing-field-initializers)
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_precompile_headers(${target} REUSE_FROM ${SNODO_PCH})
  set_property(GLOBAL APPEND PROPERTY SNODO_TARGETS ${target})
  set(stamps "")
  foreach(source IN LISTS ARGN)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/${source}.o)
    add_custom_command(
      OUTPUT ${object}.tidy
      COMMAND clang-tidy --quiet --load ${SNODO_TIDY_PLUGIN} -p ${PROJECT_BINARY_DIR}
              ${CMAKE_CURRENT_SOURCE_DIR}/${source}
      COMMAND ${CMAKE_COMMAND} -E touch ${object}.tidy
      DEPENDS ${object} ${PROJECT_SOURCE_DIR}/.clang-tidy
      COMMENT "clang-tidy ${source}"
      VERBATIM)
    list(APPEND stamps ${object}.tidy)
  endforeach()
  add_custom_target(${target}_tidy DEPENDS ${stamps})
  add_dependencies(${target}_tidy ${target} tidy_plugin)
  add_dependencies(tidy ${target}_tidy)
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

# Makes the build fail if a file includes a header of a folder that its target does not link.
function(snodo_check_layers)
  get_property(targets GLOBAL PROPERTY SNODO_TARGETS)
  set(table "")
  set(files "")
  foreach(target IN LISTS targets)
    get_target_property(folder ${target} SNODO_FOLDER)
    if(NOT folder OR folder MATCHES ^${PROJECT_SOURCE_DIR}/tests/)
      continue()
    endif()
    file(GLOB own CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.h)
    list(APPEND files ${own})
    set(pending ${target})
    set(seen "")
    while(pending)
      list(POP_FRONT pending next)
      if(NOT next IN_LIST targets OR next IN_LIST seen)
        continue()
      endif()
      list(APPEND seen ${next})
      get_target_property(linked ${next} LINK_LIBRARIES)
      list(APPEND pending ${linked})
      get_target_property(used ${next} SNODO_FOLDER)
      cmake_path(RELATIVE_PATH used BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(APPEND table "${used} ")
    endwhile()
    string(APPEND table "\n")
  endforeach()
  file(CONFIGURE OUTPUT layers.txt CONTENT "${table}")
  set(script ${PROJECT_SOURCE_DIR}/scripts/check_layers.sh)
  add_custom_command(
    OUTPUT layers.checked
    COMMAND ${script} ${PROJECT_SOURCE_DIR} layers.txt
    COMMAND ${CMAKE_COMMAND} -E touch layers.checked
    DEPENDS ${files} ${script} ${PROJECT_BINARY_DIR}/layers.txt
    COMMENT "Checking which folders use which"
    VERBATIM)
  add_custom_target(layers ALL DEPENDS layers.checked)
  add_dependencies(programs layers)
endfunction()
