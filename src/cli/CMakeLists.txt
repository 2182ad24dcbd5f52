ulna_header_library(cli11 CLI CLI.hpp libcli11-dev)
ulna_header_library(stb stb stb_image.h libstb-dev)
ulna_header_library(minizip minizip unzip.h libminizip-dev)
# The static library comes first, so that a wheel needs only what every system has.
find_library(ULNA_MINIZIP_LIBRARY NAMES libminizip.a minizip REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp files/*.cpp)
get_target_property(shared_sources ulna_files SOURCES)
list(REMOVE_ITEM sources ${shared_sources})
add_executable(ulna_cli ${sources})
set_target_properties(ulna_cli PROPERTIES OUTPUT_NAME ulna
                                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(ulna_cli PRIVATE ulna_conformance ulna ulna_files ulna_cli11 ulna_json ulna_stb
                                       ulna_minizip ${ULNA_MINIZIP_LIBRARY} ZLIB::ZLIB)

# The page of `ulna inspect --html` is compiled in, as one string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(READ page.html page)
file(CONFIGURE OUTPUT generated/cli/page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
target_include_directories(ulna_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# These run once and take long to compile, so they are optimised least.
set_source_files_properties(main.cpp print_json.cpp compare.cpp conform.cpp
                            PROPERTIES COMPILE_OPTIONS -Og)
