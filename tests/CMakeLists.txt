# GoogleTest is compiled here, so that it matches cross and sanitizer builds.
find_path(ULNA_GOOGLETEST_DIR src/gtest-all.cc PATHS /usr/src/googletest/googletest
          NO_CMAKE_FIND_ROOT_PATH)
if(NOT ULNA_GOOGLETEST_DIR)
  message(FATAL_ERROR "GoogleTest's sources are missing. Run `make setup`, or install googletest.")
endif()
add_library(ulna_googletest STATIC ${ULNA_GOOGLETEST_DIR}/src/gtest-all.cc
                                   ${ULNA_GOOGLETEST_DIR}/src/gtest_main.cc)
target_include_directories(ulna_googletest SYSTEM PUBLIC ${ULNA_GOOGLETEST_DIR}/include
                                                  PRIVATE ${ULNA_GOOGLETEST_DIR})
target_compile_options(ulna_googletest PRIVATE -O0)
set_target_properties(ulna_googletest PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

function(ulna_test_executable name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE cpp ${PROJECT_SOURCE_DIR}/src/conformance)
  target_link_libraries(${name} PRIVATE ulna_engine ulna_googletest)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

ulna_test_executable(ulna_tests cpp/unit)
ulna_test_executable(ulna_embedding_tests cpp/embedding)
target_compile_options(ulna_embedding_tests PRIVATE -O0)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(ulna_embedding_tests PRIVATE ULNA_SANITIZED)
endif()
ulna_test_executable(ulna_kernel_tests cpp/kernels)
target_link_libraries(ulna_kernel_tests PRIVATE ulna_conformance)

include(${PROJECT_SOURCE_DIR}/cmake/race-tests.cmake)

foreach(plugin faulty stale)
  add_library(ulna_backend_${plugin} MODULE cpp/plugins/${plugin}.cpp)
  target_link_libraries(ulna_backend_${plugin} PRIVATE ulna)
  target_compile_options(ulna_backend_${plugin} PRIVATE -O0)
endforeach()

# These use Arm NN's API as a program does. tests/python/armnn drives the second.
add_executable(ulna_armnn_tests cpp/armnn/api_test.cpp)
add_test(NAME ulna_armnn_tests COMMAND ulna_armnn_tests --gtest_brief=1)
add_executable(ulna_one_layer cpp/armnn/one_layer.cpp)
add_executable(ulna_armnn_bench ${PROJECT_SOURCE_DIR}/bench/armnn_api.cpp)
target_link_libraries(ulna_armnn_tests PRIVATE ulna::armnn ulna ulna_googletest)
target_link_libraries(ulna_one_layer PRIVATE ulna::armnn)
target_link_libraries(ulna_armnn_bench PRIVATE ulna::armnn ulna)
set_property(TARGET ulna_armnn_tests ulna_one_layer ulna_armnn_bench
             APPEND PROPERTY COMPILE_OPTIONS -O0)

# The plug-in needs libulna.so, so these tests use the engine as any program does.
if(ULNA_BUILD_OPENCL)
  file(GLOB sources CONFIGURE_DEPENDS cpp/opencl/*.cpp)
  add_executable(ulna_opencl_tests ${sources})
  target_include_directories(ulna_opencl_tests PRIVATE cpp)
  target_link_libraries(ulna_opencl_tests PRIVATE ulna_opencl_driver ulna_googletest)
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
  add_dependencies(ulna_opencl_tests ulna_backend_opencl)
  add_test(NAME ulna_opencl_tests COMMAND ulna_opencl_tests --gtest_brief=1)
  set_tests_properties(ulna_opencl_tests PROPERTIES
                       ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)
endif()

set(page ${PROJECT_SOURCE_DIR}/docs/operators.md)
add_executable(ulna_operators_page ${PROJECT_SOURCE_DIR}/tools/operators_page.cpp)
target_link_libraries(ulna_operators_page PRIVATE ulna ulna_text)
add_custom_target(operators_page COMMAND ulna_operators_page write ${page})
add_test(NAME operators_page_is_current COMMAND ulna_operators_page check ${page})
