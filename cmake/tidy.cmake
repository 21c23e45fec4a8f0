# The target `tidy`: a clang-tidy run for each source, repeated only when what it read has changed.
# `./dev lint` supplies the headers for the plug-in that every run loads.
block()
  set(plugin ${PROJECT_BINARY_DIR}/tidy_scope.so)
  set(source ${PROJECT_SOURCE_DIR}/scripts/tidy_scope.cc)
  set(options -std=c++23 -DNDEBUG -Wall -Wextra -Werror -isystem ${PROJECT_BINARY_DIR}/llvm/include)
  add_custom_command(
    OUTPUT ${plugin}
    COMMAND ${CMAKE_CXX_COMPILER} ${options} -shared -fPIC ${source} -o ${plugin}
    COMMAND clang-tidy --quiet --load ${plugin} ${source} -- ${options}
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/scripts/lint.txt
    VERBATIM)

  get_property(sources GLOBAL PROPERTY SNODO_SOURCES)
  set(stamps "")
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    string(REPLACE / - stamp ${name})
    set(stamp ${PROJECT_BINARY_DIR}/tidied/${stamp})
    add_custom_command(
      OUTPUT ${stamp}
      COMMAND clang-tidy --quiet --load ${plugin} -p ${PROJECT_BINARY_DIR} ${source}
              --extra-arg=-Wp,-dependency-file,${stamp}.d,-MT,${stamp}
      COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
      DEPENDS ${source} ${plugin} ${PROJECT_SOURCE_DIR}/.clang-tidy
      DEPFILE ${stamp}.d
      COMMENT "clang-tidy ${name}"
      VERBATIM)
    list(APPEND stamps ${stamp})
  endforeach()
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tidied)
  add_custom_target(tidy DEPENDS ${stamps})
  add_dependencies(tidy product_pch test_pch snodo_link_generated)
endblock()
