# The installed tree: our programs in bin/, and all that they need in lib/snodo/.

set(bundle lib/snodo)
set(helpers bwrap initdb postgres)
list(TRANSFORM helpers PREPEND ${SNODO_TOOLCHAIN}/bin/)
# initdb loads these two.
set(postgres_modules dict_snowball.so plpgsql.so)
list(TRANSFORM postgres_modules PREPEND ${SNODO_TOOLCHAIN}/lib/)

install(PROGRAMS ${helpers} DESTINATION ${bundle}/bin)
install(FILES ${postgres_modules} DESTINATION ${bundle}/lib)
install(FILES LICENSE toolchain.txt deploy/Containerfile DESTINATION ${bundle})
file(GLOB postgres_data ${SNODO_TOOLCHAIN}/share/*.sql ${SNODO_TOOLCHAIN}/share/*.conf.sample)
install(FILES ${postgres_data} ${SNODO_TOOLCHAIN}/share/postgres.bki
              ${SNODO_TOOLCHAIN}/share/sql_features.txt DESTINATION ${bundle}/share)
install(DIRECTORY ${SNODO_TOOLCHAIN}/share/timezonesets ${SNODO_TOOLCHAIN}/share/tsearch_data
        DESTINATION ${bundle}/share)
install(DIRECTORY ${SNODO_TOOLCHAIN}/share/extension DESTINATION ${bundle}/share
        FILES_MATCHING PATTERN "plpgsql*")

# This build of PostgreSQL finds its files only by the toolchain's path, which is written into its
# programs. In their copies that becomes a path of the same length through descriptor 3, on which
# the supervisor passes the bundle's folder.
set(relocated /proc/self/fd/3)
string(LENGTH ${SNODO_TOOLCHAIN} length)
string(REPEAT / ${length} padding)
string(SUBSTRING ${relocated}${padding} 0 ${length} relocated)
string(REGEX REPLACE "[].*^$[|]" "\\\\\\0" pattern ${SNODO_TOOLCHAIN})
install(CODE "
  execute_process(COMMAND sed -i [=[s|${pattern}|${relocated}|g]=] initdb postgres
                  WORKING_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${bundle}/bin\"
                  COMMAND_ERROR_IS_FATAL ANY)")

# Every shared library that those programs load, except the C library's own.
install(CODE "
  cmake_policy(SET CMP0207 NEW)
  file(GET_RUNTIME_DEPENDENCIES
    EXECUTABLES $<TARGET_FILE:snodo> $<TARGET_FILE:snodo-controller> $<TARGET_FILE:snodo-worker>
                $<TARGET_FILE:snodo-runner> $<TARGET_FILE:snodo-code> $<TARGET_FILE:snop>
    MODULES ${helpers}
    DIRECTORIES ${SNODO_TOOLCHAIN}/lib
    PRE_EXCLUDE_REGEXES \"^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\\\\.so\"
    RESOLVED_DEPENDENCIES_VAR libraries
    CONFLICTING_DEPENDENCIES_PREFIX twice)
  foreach(name IN LISTS twice_FILENAMES)
    list(APPEND libraries ${SNODO_TOOLCHAIN}/lib/\${name})
  endforeach()
  file(INSTALL \${libraries} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${bundle}/lib\"
       FOLLOW_SYMLINK_CHAIN)")

install(CODE "
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/bundle_licences.sh ${SNODO_TOOLCHAIN}
                          \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${bundle}\"
                          cli11 cpp-httplib jwt-cpp nlohmann_json tomlplusplus
                  COMMAND_ERROR_IS_FATAL ANY)")

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The snodo authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Governance server for AI-written code")
set(CPACK_PACKAGE_DESCRIPTION "Every task passes a protocol's validators before and after a coder works on it.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, git (>= 1:2.31), libc6 (>= 2.34)")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_PACKAGE_FILE_NAME snodo-${PROJECT_VERSION}-linux-x86_64)
include(CPack)
