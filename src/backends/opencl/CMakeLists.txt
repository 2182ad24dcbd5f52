# A plug-in. It needs only Khronos's headers to build, and opens the system's loader at run time.
ulna_header_library(opencl_headers CL cl.h opencl-c-headers)

# The kernels are embedded without their comments, which spares the cache and the driver.
file(GLOB kernel_files CONFIGURE_DEPENDS kernels/*.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
foreach(path IN LISTS kernel_files)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
  string(APPEND lookups "  if (name == \"${name}\") return R\"cl(${text})cl\";\n")
endforeach()
configure_file(kernel_files.cpp.in kernel_files.cpp @ONLY)

# The tests and the benchmark also open devices through this.
file(GLOB sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(ulna_opencl_driver STATIC ${sources})
target_link_libraries(ulna_opencl_driver PUBLIC ulna ulna_text ulna_opencl_headers ${CMAKE_DL_LIBS})
target_compile_definitions(ulna_opencl_driver PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_compile_options(ulna_opencl_driver PUBLIC -Og)  # None of the host's code is hot.

file(GLOB sources CONFIGURE_DEPENDS *.cpp layers/*.cpp)
add_library(ulna_backend_opencl MODULE ${sources} ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cpp)
target_link_libraries(ulna_backend_opencl PRIVATE ulna_opencl_driver)
target_link_options(ulna_backend_opencl PRIVATE LINKER:--no-undefined)
set_target_properties(ulna_backend_opencl PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:ulna>/ulna-backends
                      INSTALL_RPATH $ORIGIN/..)

find_library(ULNA_CLBLAST_LIBRARY clblast)
if(ULNA_BUILD_TESTS AND ULNA_CLBLAST_LIBRARY)
  add_executable(ulna_bench_clblast EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/clblast.cpp)
  target_link_libraries(ulna_bench_clblast PRIVATE ulna_opencl_driver ${ULNA_CLBLAST_LIBRARY})
  set_target_properties(ulna_bench_clblast PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(ulna_bench_clblast ulna_backend_opencl)
endif()
