# Compiles against the environment that ./dev installed, and nothing from the system.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SNODO_TOOLCHAIN SNODO_VARIANT)

set(CMAKE_CXX_COMPILER_LAUNCHER ${SNODO_TOOLCHAIN}/bin/ccache)
set(CMAKE_PREFIX_PATH ${SNODO_TOOLCHAIN})
set(CMAKE_IGNORE_PREFIX_PATH /usr /usr/local /)
set(CMAKE_CXX_FLAGS_INIT "-isystem ${SNODO_TOOLCHAIN}/include")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-fuse-ld=mold -Wl,--as-needed -L${SNODO_TOOLCHAIN}/lib -Wl,-rpath-link,${SNODO_TOOLCHAIN}/lib")

# GCC builds the product. The variants `lint`, `address` and `thread` need Clang, for clang-tidy's
# precompiled headers and for libFuzzer.
if(SNODO_VARIANT)
  set(CMAKE_CXX_COMPILER ${SNODO_TOOLCHAIN}/bin/clang++)
  string(APPEND CMAKE_CXX_FLAGS_INIT " --no-default-config -Xclang -fno-pch-timestamp"
                " --sysroot=${SNODO_TOOLCHAIN}/x86_64-conda-linux-gnu/sysroot")
else()
  set(CMAKE_CXX_COMPILER ${SNODO_TOOLCHAIN}/bin/g++)
  # mold cannot read the linker script by which GCC adds that library.
  string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -fno-link-libatomic")
endif()
