# Seeded test cases for backends, which `ulna conform` and the kernel tests share. They use the
# engine's exported API alone, and whoever links them brings the engine.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ulna_conformance STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(ulna_conformance PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ulna_conformance PUBLIC ulna_fmt)
