cmake_minimum_required(VERSION 3.20)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(rbfnet VERSION ${version} LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(RBFNET_PYTHON "Build the Python extension" OFF)
set(RBFNET_AVX_OPTIONS "" CACHE STRING "More compiler options for the AVX2 and AVX-512 kernels, as a list")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Only the FMAs that the source spells out are fused, so equal inputs round equally wherever they are inlined.
add_compile_options(-Wall -Wextra -Wpedantic -ffp-contract=off -fno-math-errno)

find_package(OpenMP COMPONENTS CXX)
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(xsimd 14 CONFIG QUIET)
if(NOT xsimd_FOUND)
  find_path(XSIMD_INCLUDE_DIR xsimd/xsimd.hpp PATH_SUFFIXES pythran REQUIRED)
  add_library(xsimd INTERFACE IMPORTED)
  target_include_directories(xsimd INTERFACE ${XSIMD_INCLUDE_DIR})
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/src/*.cpp)
file(GLOB capi_sources CONFIGURE_DEPENDS cpp/src/capi/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/cpp/src/(capi|kernels/simd)/")
add_library(rbfnet_core STATIC ${core_sources})
target_include_directories(rbfnet_core PUBLIC cpp/src)
target_compile_definitions(rbfnet_core PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY
  PUBLIC RBFNET_VERSION="${PROJECT_VERSION}"
         RBFNET_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(rbfnet_core PRIVATE Eigen3::Eigen $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
target_precompile_headers(rbfnet_core PRIVATE <algorithm> <cmath> <functional> <map> <memory> <numeric> <optional>
                                              <random> <span> <sstream> <thread> <variant> <vector>)

# The kernels are compiled once per instruction set, and optimised in every build type: an inline function
# left out of line here could be merged by the linker into code that must run on any CPU.
function(add_kernels isa)
  add_library(rbfnet_${isa} OBJECT cpp/src/kernels/simd/table.cpp)
  target_include_directories(rbfnet_${isa} PRIVATE cpp/src)
  target_compile_definitions(rbfnet_${isa} PRIVATE RBFNET_KERNEL_SET=${isa}_kernels)
  target_compile_options(rbfnet_${isa} PRIVATE -O3 ${ARGN})
  # Lanes stay in registers only if every lambda is inlined, which is more than GCC's budget for one file.
  set(inline_everything -finline-limit=10000 --param=inline-unit-growth=1000
                        --param=large-function-growth=1000 --param=large-stack-frame-growth=10000)
  target_compile_options(rbfnet_${isa} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:${inline_everything}>")
  target_link_libraries(rbfnet_${isa} PRIVATE xsimd)
  target_sources(rbfnet_core PRIVATE $<TARGET_OBJECTS:rbfnet_${isa}>)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma ${RBFNET_AVX_OPTIONS})
  add_kernels(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma ${RBFNET_AVX_OPTIONS})
  # GCC 12 warns about the placeholder operands inside its own AVX-512 intrinsics.
  target_compile_options(rbfnet_avx512 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
endif()

# It has no SOVERSION, since a wheel would hold a copy for each link.
add_library(rbfnet SHARED ${capi_sources})
add_library(rbfnet::rbfnet ALIAS rbfnet)
target_include_directories(rbfnet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
target_link_libraries(rbfnet PRIVATE rbfnet_core)
if(NOT APPLE)
  # It is never unloaded, since OpenMP's idle threads would be left running in unmapped code.
  target_link_options(rbfnet PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                                     LINKER:-z,nodelete)
endif()
include(cmake/install.cmake)

if(RBFNET_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS OPT_SIZE ${binding_sources})
  target_link_libraries(_core PRIVATE rbfnet_core)
  target_precompile_headers(_core PRIVATE cpp/bindings/convert.hpp)
  install(TARGETS _core DESTINATION .)
endif()
