find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(ulna_python NOMINSIZE NB_SUPPRESS_WARNINGS
                    src/arrays.cpp src/describe.cpp src/module.cpp src/signature.cpp
                    src/hooks.cpp src/memory.cpp src/runner.cpp src/scheduling.cpp)
target_link_libraries(ulna_python PRIVATE ulna ulna_text Python::NumPy)

# With this folder of the build on PYTHONPATH, the package can be imported without installing it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/ulna)
set_target_properties(ulna_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
set_target_properties(ulna_delegate PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ulna ulna/*.py ulna/*.pyi)
foreach(file IN LISTS files ITEMS py.typed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ulna/${file} ${package}/${file} SYMBOLIC)
endforeach()
