# What every adapter links: the engine, its message helpers, and armnn_options.h.
add_library(ulna_adapter INTERFACE)
target_include_directories(ulna_adapter INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ulna_adapter INTERFACE ulna ulna_text)

add_subdirectory(litert)
