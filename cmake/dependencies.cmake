find_package(Threads REQUIRED)

# Makes the target ulna_NAME for a header-only library. Such headers suit any architecture, so a
# cross build takes the host's. Only the library's own folder is exposed, through a link, because
# the rest of the host's include folder would shadow the target's C library.
function(ulna_header_library name folder header package)
  find_path(ULNA_${name}_INCLUDE_DIR ${folder}/${header} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH)
  if(NOT ULNA_${name}_INCLUDE_DIR)
    message(FATAL_ERROR "${folder}/${header} is missing. Run `make setup`, or install ${package}.")
  endif()
  set(root ${PROJECT_BINARY_DIR}/dependencies)
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${ULNA_${name}_INCLUDE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  add_library(ulna_${name} INTERFACE)
  target_include_directories(ulna_${name} SYSTEM INTERFACE ${root})
endfunction()

ulna_header_library(fmt fmt core.h libfmt-dev)
ulna_header_library(json nlohmann json.hpp nlohmann-json3-dev)
ulna_header_library(highway hwy highway.h libhwy-dev)
ulna_header_library(protozero protozero pbf_reader.hpp libprotozero-dev)
ulna_header_library(flatbuffers flatbuffers flatbuffers.h libflatbuffers-dev)
target_compile_definitions(ulna_flatbuffers INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)
