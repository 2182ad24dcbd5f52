file(GLOB sources CONFIGURE_DEPENDS *.cpp layers/*.cpp rewrites/*.cpp)
target_sources(ulna_engine PRIVATE ${sources})

# Compiles kernel sources for one instruction set, into the namespace of that name.
# They are optimised in every build type: unoptimised, the register tiles are too slow to test.
function(ulna_add_kernels isa highway_target)
  cmake_parse_arguments(PARSE_ARGV 2 "" "" "" "SOURCES;FLAGS")
  list(TRANSFORM _SOURCES PREPEND kernels/)
  set(target ulna_kernels_${isa})
  add_library(${target} STATIC ${_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE ulna_highway)
  target_compile_options(${target} PRIVATE -O2 ${_FLAGS})
  # Highway's assertions would need its library.
  target_compile_definitions(${target} PRIVATE HWY_IS_DEBUG_BUILD=0)
  # The last two stop Highway from asking for AES, which no kernel uses and a Raspberry Pi 4 lacks.
  target_compile_definitions(${target} PRIVATE ULNA_ISA=${isa} ULNA_HWY_TARGET=${highway_target}
                             HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES TOOLCHAIN_MISS_SYS_AUXV_H)
  target_link_libraries(ulna_engine PUBLIC ${target})
endfunction()

set(integer_kernels integer_products.cpp)
set(all_kernels ${integer_kernels} float_products.cpp vector_kernels.cpp cell_kernels.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mf16c -mtune=haswell)
  set(avx512 ${avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw -mtune=skylake-avx512
      -mprefer-vector-width=512)
  ulna_add_kernels(ssse3 HWY_SSSE3 SOURCES ${all_kernels} FLAGS -mssse3)
  ulna_add_kernels(avx2 HWY_AVX2 SOURCES ${all_kernels} FLAGS ${avx2})
  ulna_add_kernels(avx2_vnni HWY_AVX2 SOURCES ${integer_kernels} FLAGS ${avx2} -mavxvnni)
  ulna_add_kernels(avx512 HWY_AVX3 SOURCES ${all_kernels} FLAGS ${avx512})
  ulna_add_kernels(avx512_vnni HWY_AVX3 SOURCES ${integer_kernels} FLAGS ${avx512} -mavx512vnni)
  ulna_add_kernels(avx512_bf16 HWY_AVX3 SOURCES bfloat16_products.cpp table_kernel.cpp
                   FLAGS ${avx512} -mavx512bf16 -mavx512vbmi)
  ulna_add_kernels(avx512_zen HWY_AVX3 SOURCES crossed_kernels.cpp FLAGS ${avx512})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(dot -march=armv8.2-a+dotprod+fp16)
  ulna_add_kernels(neon HWY_NEON SOURCES ${all_kernels} FLAGS -mtune=cortex-a53)
  ulna_add_kernels(neon_dot HWY_NEON SOURCES ${integer_kernels} float16_products.cpp
                   FLAGS ${dot} -mtune=cortex-a55)
  ulna_add_kernels(neon_i8mm HWY_NEON SOURCES ${integer_kernels} bfloat16_products.cpp
                   FLAGS ${dot}+i8mm+bf16)
else()
  message(FATAL_ERROR "Ulna runs on x86-64 and AArch64, not on ${CMAKE_SYSTEM_PROCESSOR}.")
endif()
