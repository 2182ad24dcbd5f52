# The tests of threads under ThreadSanitizer. The engine is compiled once more, unoptimised and with
# precompiled headers, which is quickest. The kernels and GoogleTest synchronise nothing here, so
# this links the build's own.
get_target_property(sources ulna_engine SOURCES)
add_executable(ulna_race_tests EXCLUDE_FROM_ALL ${sources}
               cpp/embedding/scheduler_test.cpp cpp/embedding/threads_test.cpp)
add_dependencies(ulna_race_tests ulna_schemas)
get_target_property(libraries ulna_engine LINK_LIBRARIES)
target_link_libraries(ulna_race_tests PRIVATE ${libraries} ulna_googletest)
target_include_directories(ulna_race_tests PRIVATE cpp $<TARGET_PROPERTY:ulna_engine,INCLUDE_DIRECTORIES>
                           ${PROJECT_SOURCE_DIR}/src/formats/armnn/include)
target_compile_definitions(ulna_race_tests PRIVATE ULNA_SANITIZED ULNA_VERSION="${PROJECT_VERSION}"
                           $<TARGET_PROPERTY:ulna_engine,COMPILE_DEFINITIONS>)
target_compile_options(ulna_race_tests PRIVATE -fsanitize=thread -O0 -g1)
target_link_options(ulna_race_tests PRIVATE -fsanitize=thread)
target_precompile_headers(ulna_race_tests PRIVATE <cmath> <numeric> <ranges> <unordered_map>
                          <fmt/core.h> <ulna/ulna.h>)
set_target_properties(ulna_race_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF CXX_COMPILER_LAUNCHER "")
