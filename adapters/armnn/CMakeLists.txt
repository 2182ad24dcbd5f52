# Arm NN's C++ API. The headers that describe layers lie beside the file format, which shares them.
set(header_folders ${CMAKE_CURRENT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src/formats/armnn/include)
# Installed, they have a folder of their own, so that they cannot clash with a real Arm NN's.
set(installed_headers ${CMAKE_INSTALL_INCLUDEDIR}/ulna-armnn)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(ulna_armnn SHARED ${sources})
add_library(ulna::armnn ALIAS ulna_armnn)
target_link_libraries(ulna_armnn PRIVATE ulna_adapter ulna_armnn_reports)
target_include_directories(ulna_armnn PUBLIC "$<BUILD_INTERFACE:${header_folders}>"
                                             $<INSTALL_INTERFACE:${installed_headers}>)
target_compile_features(ulna_armnn INTERFACE cxx_std_14)
# The engine does the work, so this is optimised little and compiles quickly.
target_compile_options(ulna_armnn PRIVATE -Og)
set_target_properties(
  ulna_armnn PROPERTIES OUTPUT_NAME ulna-armnn EXPORT_NAME armnn INSTALL_RPATH $ORIGIN
                        CXX_VISIBILITY_PRESET default VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(NOT SKBUILD)
  install(TARGETS ulna_armnn EXPORT ulna)
  list(TRANSFORM header_folders APPEND /)
  install(DIRECTORY ${header_folders} DESTINATION ${installed_headers})
else()
  set_target_properties(ulna_armnn PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_subdirectory(execute_network)
