# Debian's cross compiler for 64-bit Arm, with qemu-user to run what it builds.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

# scripts/unpack-arm64 puts the target's libraries here.
get_filename_component(ULNA_ARM64_ROOT ${CMAKE_CURRENT_LIST_DIR}/../build/arm64-root ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH ${ULNA_ARM64_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${ULNA_ARM64_ROOT})

# GCC would remark on each function whose arguments it passed differently before version 10.1.
# Python's headers are the host's, and include the target's pyconfig.h.
set(CMAKE_CXX_FLAGS_INIT "-Wno-psabi -idirafter \"${ULNA_ARM64_ROOT}/usr/include\"")
