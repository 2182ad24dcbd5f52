cmake_minimum_required(VERSION 3.25)
project(ulna VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Runs trained neural networks on edge devices")

option(ULNA_BUILD_CLI "Build the ulna command" ON)
option(ULNA_BUILD_OPENCL "Build the opencl backend" ON)
option(ULNA_BUILD_PYTHON "Build the Python module" OFF)
option(ULNA_BUILD_TESTS "Build the C++ tests, examples and benchmarks" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Contraction would make integer results depend on the instruction set.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wno-missing-field-initializers)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_subdirectory(src)

# The command and the Python module use the engine's public API alone. They format their messages
# with its helpers, which it does not export, and so link their own copy.
add_library(ulna_text STATIC EXCLUDE_FROM_ALL src/core/text.cpp)
target_include_directories(ulna_text PUBLIC include src)
target_link_libraries(ulna_text PUBLIC ulna_fmt)

# What the command shares with ExecuteNetwork.
set(shared_sources files/file.cpp files/npy.cpp files/text.cpp graphviz.cpp numbers.cpp terminal.cpp)
list(TRANSFORM shared_sources PREPEND ${PROJECT_SOURCE_DIR}/src/cli/)
add_library(ulna_files STATIC EXCLUDE_FROM_ALL ${shared_sources})
target_link_libraries(ulna_files PUBLIC ulna ulna_text)

if(ULNA_BUILD_OPENCL)
  add_subdirectory(src/backends/opencl)
endif()
if(ULNA_BUILD_CLI)
  add_subdirectory(src/cli)
endif()
add_subdirectory(adapters)
if(ULNA_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(ULNA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(bench)
  endif()
endif()

if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()
