cmake_minimum_required(VERSION 3.21...4.0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
endif()
# The kernels are vectorised by hand, so -O3 would only lengthen the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a release build")

project(cxarray LANGUAGES CXX)

option(CXARRAY_WERROR "Treat compiler warnings as errors" OFF)
option(CXARRAY_HOST_ONLY "Build only this processor's fastest instruction set" OFF)
set(CXARRAY_SANITIZE OFF CACHE STRING "Sanitizers, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# Sets `variable` to what a line of Python prints. The result is not cached, since pip
# makes a new build environment each time.
function(ask_python variable code)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "${code}"
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

ask_python(nanobind_DIR "import nanobind; print(nanobind.cmake_dir())")
find_package(nanobind CONFIG REQUIRED)

# Flags

if(CXARRAY_SANITIZE)
  add_compile_options(-fsanitize=${CXARRAY_SANITIZE} -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${CXARRAY_SANITIZE})
endif()

add_library(cxarray_flags INTERFACE)
target_include_directories(cxarray_flags INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(cxarray_flags INTERFACE
  -ffp-contract=off  # A value has the same bits whether or not it is fused.
  -fno-math-errno
  -Wall -Wextra
  -Wno-psabi  # Vectors never cross from one instruction set to another.
  $<$<BOOL:${CXARRAY_WERROR}>:-Werror>
  $<$<BOOL:${NB_HAS_MTLS_GNU2}>:-mtls-dialect=gnu2>)

# Parsing these takes longer than compiling most of our files.
set(standard_headers
  <algorithm> <array> <atomic> <cmath> <complex> <functional> <map> <memory> <optional>
  <span> <sstream> <stdexcept> <string> <unordered_map> <vector>)

# Instruction sets, slowest first

set(instruction_sets baseline)
set(avx2_flags -march=x86-64-v3)
set(avx512_flags -march=x86-64-v4)

include(CheckCXXSourceRuns)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef CXARRAY_X86_64)
if(CXARRAY_X86_64 AND CXARRAY_HOST_ONLY)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx512vl\"); }"
                        CXARRAY_HOST_AVX512)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\"); }"
                        CXARRAY_HOST_AVX2)
  if(CXARRAY_HOST_AVX512)
    set(instruction_sets avx512)
  elseif(CXARRAY_HOST_AVX2)
    set(instruction_sets avx2)
  endif()
elseif(CXARRAY_X86_64)
  list(APPEND instruction_sets avx2 avx512)
endif()

# The core

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cxarray/*.cpp)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS cxarray/backend/cpu/simd/*.cpp)
list(REMOVE_ITEM core_sources ${simd_sources})

add_library(cxarray_core STATIC ${core_sources})
target_link_libraries(cxarray_core PUBLIC cxarray_flags Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(cxarray_core PRIVATE ${standard_headers})

# Metal compiles at run time, so backend/metal/prelude.cpp carries its sources as text.
file(GLOB_RECURSE metal_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     cxarray/backend/metal/kernels/*.h cxarray/backend/metal/kernels/*.metal
     cxarray/scalar/*.h)
set(embedded_dir "${PROJECT_BINARY_DIR}/embedded")
add_custom_command(
  OUTPUT "${embedded_dir}/metal_sources.inc"
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${embedded_dir}/metal_sources.inc"
          "-DFILES=${metal_sources}" -P cmake/embed.cmake
  DEPENDS ${metal_sources} cmake/embed.cmake
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  VERBATIM)
target_sources(cxarray_core PRIVATE "${embedded_dir}/metal_sources.inc")
set_property(SOURCE cxarray/backend/metal/prelude.cpp
             PROPERTY INCLUDE_DIRECTORIES "${embedded_dir}")

# GCC would copy the packs of simd/wide.h through memory, 16 bytes at a time.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(wide_flags --param=sra-max-scalarization-size-Ospeed=1024)
  if(CXARRAY_X86_64 AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    list(APPEND wide_flags -mmove-max=512 -mstore-max=512)
  endif()
  set(wide_sources ${simd_sources})
  list(FILTER wide_sources INCLUDE REGEX "/(map_[a-z]+|cast)\\.cpp$")
  set_property(SOURCE ${wide_sources} PROPERTY COMPILE_OPTIONS ${wide_flags})
endif()

# The linker keeps the first copy that it meets of an inline function. Each set is an
# archive that follows the core and the slower sets, so that copy runs anywhere.
foreach(name IN LISTS instruction_sets)
  add_library(cxarray_${name} STATIC ${simd_sources})
  target_compile_definitions(cxarray_${name} PRIVATE CX_ISA=${name})
  target_compile_options(cxarray_${name} PRIVATE ${${name}_flags})
  target_link_libraries(cxarray_${name} PRIVATE cxarray_flags)
  target_link_libraries(cxarray_core INTERFACE cxarray_${name})

  string(TOUPPER ${name} upper_name)
  set_property(SOURCE cxarray/backend/cpu/instruction_set.cpp
               APPEND PROPERTY COMPILE_DEFINITIONS CX_WITH_${upper_name})
endforeach()

# The extension module

file(GLOB binding_sources CONFIGURE_DEPENDS python/src/*.cpp)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_core PRIVATE cxarray_core)
target_precompile_headers(_core PRIVATE <nanobind/nanobind.h> ${standard_headers})
install(TARGETS _core LIBRARY DESTINATION cxarray)

# BLAS. backend/cpu/library.cpp opens it on first use. On macOS it opens Accelerate.

if(NOT APPLE)
  ask_python(openblas_dir "import scipy_openblas32 as blas; print(blas.get_lib_dir())")
  file(GLOB openblas_libraries "${openblas_dir}/*.so*")
  install(PROGRAMS ${openblas_libraries} DESTINATION cxarray/openblas)
endif()

include(cmake/licenses.cmake)
