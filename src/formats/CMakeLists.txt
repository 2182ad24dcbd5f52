# flatc runs during the build, so a cross build takes the host's too.
find_program(ULNA_FLATC flatc NO_CMAKE_FIND_ROOT_PATH)
if(NOT ULNA_FLATC)
  message(FATAL_ERROR "flatc is missing. Run `make setup`, or install flatbuffers-compiler.")
endif()

# Each NAME.fbs becomes NAME_generated.h, which is included as if it lay beside its schema.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.fbs)
foreach(schema IN LISTS schemas)
  string(REPLACE ".fbs" "_generated.h" header ${generated}/formats/${schema})
  cmake_path(GET header PARENT_PATH folder)
  add_custom_command(OUTPUT ${header} DEPENDS ${schema}
                     COMMAND ${ULNA_FLATC} --cpp --scoped-enums -o ${folder}
                             ${CMAKE_CURRENT_SOURCE_DIR}/${schema})
  list(APPEND headers ${header})
endforeach()
add_custom_target(ulna_schemas DEPENDS ${headers})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(ulna_engine PRIVATE ${sources})
target_include_directories(ulna_engine SYSTEM PRIVATE ${generated})
target_link_libraries(ulna_engine PRIVATE ulna_flatbuffers ulna_protozero)
# The headers of Arm NN's API that describe layers serve its file format too. Naming the folder only
# where it is needed keeps a real Arm NN's headers and these apart.
file(GLOB_RECURSE armnn_sources CONFIGURE_DEPENDS armnn/*.cpp)
set_property(SOURCE ${armnn_sources} ../convert.cpp ../load.cpp TARGET_DIRECTORY ulna_engine
             APPEND PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/armnn/include)
# Tracing a network of layers is brief, so these are optimised little and compile quickly.
set_property(SOURCE ${armnn_sources} TARGET_DIRECTORY ulna_engine
             APPEND PROPERTY COMPILE_OPTIONS -Og)
add_dependencies(ulna_engine ulna_schemas)
