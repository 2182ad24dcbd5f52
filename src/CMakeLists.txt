# The engine is compiled once. libulna.so exports its public part; the tests link all of it.
add_library(ulna_engine OBJECT)
target_include_directories(ulna_engine PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ulna_engine PUBLIC ulna_fmt Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS
     *.cpp core/*.cpp graph/*.cpp ops/*.cpp passes/*.cpp runtime/*.cpp backends/*.cpp
     backends/reference/*.cpp)
target_sources(ulna_engine PRIVATE ${sources})
set_source_files_properties(load.cpp PROPERTIES COMPILE_DEFINITIONS ULNA_VERSION="${PROJECT_VERSION}")

add_subdirectory(formats)
add_subdirectory(backends/cpu)
add_subdirectory(conformance)

add_library(ulna SHARED)
add_library(ulna::ulna ALIAS ulna)
target_link_libraries(ulna PRIVATE ulna_engine)
target_include_directories(ulna PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ulna PUBLIC cxx_std_20)
# Worker threads outlive a dlclose, so their code must too.
target_link_options(ulna PRIVATE LINKER:-z,nodelete)
