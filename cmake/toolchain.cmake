# Compiles against the environment that ./dev installed, and nothing from the system.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SNODO_TOOLCHAIN)

set(CMAKE_CXX_COMPILER ${SNODO_TOOLCHAIN}/bin/clang++)
set(CMAKE_CXX_COMPILER_LAUNCHER ${SNODO_TOOLCHAIN}/bin/ccache)
set(CMAKE_PREFIX_PATH ${SNODO_TOOLCHAIN})
set(CMAKE_IGNORE_PREFIX_PATH /usr /usr/local /)

# Clang's default configuration would put the environment's path into every run path.
set(CMAKE_CXX_FLAGS_INIT
    "--no-default-config --sysroot=${SNODO_TOOLCHAIN}/x86_64-conda-linux-gnu/sysroot -isystem ${SNODO_TOOLCHAIN}/include")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-fuse-ld=mold -Wl,--as-needed -L${SNODO_TOOLCHAIN}/lib -Wl,-rpath-link,${SNODO_TOOLCHAIN}/lib")
