# What every adapter links: the engine, its message helpers, and armnn_options.h.
add_library(ulna_adapter INTERFACE)
target_include_directories(ulna_adapter INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ulna_adapter INTERFACE ulna ulna_text)

add_library(ulna_armnn_reports STATIC armnn_reports.cpp)
target_link_libraries(ulna_armnn_reports PUBLIC ulna_adapter PRIVATE ulna_json)
target_compile_options(ulna_armnn_reports PRIVATE -O0)

add_subdirectory(armnn)
add_subdirectory(litert)
