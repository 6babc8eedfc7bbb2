cmake_minimum_required(VERSION 3.20)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(rbfnet VERSION ${version} LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(RBFNET_PYTHON "Build the Python extension" OFF)
option(RBFNET_STATIC "Build a static library beside the shared one" OFF)
option(RBFNET_EMULATE_AVX512 "For tests: compile the AVX-512 kernels to portable code, and use them on any CPU" OFF)
set(RBFNET_AVX_OPTIONS "" CACHE STRING "More compiler options for the AVX2 and AVX-512 kernels, as a list")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# MSVC lacks the attributes that the kernels need, and GCC on Windows misaligns AVX registers on the stack.
if(MSVC OR (WIN32 AND NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang))
  message(FATAL_ERROR "On Windows, rbfnet needs Clang: set CXX=clang++ and CMAKE_GENERATOR=Ninja")
endif()
add_compile_definitions("$<$<PLATFORM_ID:Windows>:NOMINMAX;WIN32_LEAN_AND_MEAN;_CRT_SECURE_NO_WARNINGS>")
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
list(FILTER core_sources EXCLUDE REGEX "/cpp/src/(capi|kernels/simd|runtime/os)/")
set(os_sources posix.cpp linux.cpp)
if(WIN32)
  set(os_sources windows.cpp)
elseif(APPLE)
  set(os_sources posix.cpp macos.cpp)
endif()
list(TRANSFORM os_sources PREPEND cpp/src/runtime/os/)
add_library(rbfnet_core STATIC ${core_sources} ${os_sources})
set_source_files_properties(cpp/src/kernels/dispatch.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS RBFNET_EMULATE_AVX512=$<BOOL:${RBFNET_EMULATE_AVX512}>)
target_include_directories(rbfnet_core PUBLIC cpp/src)
target_compile_definitions(rbfnet_core PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY
  PUBLIC RBFNET_VERSION="${PROJECT_VERSION}"
         RBFNET_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(rbfnet_core PRIVATE Eigen3::Eigen xsimd $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
target_precompile_headers(rbfnet_core PRIVATE <algorithm> <cmath> <functional> <map> <memory> <numeric> <optional>
                                              <random> <span> <sstream> <thread> <variant> <vector>)

# With CMAKE_UNITY_BUILD, files are compiled in groups that share the standard library's templates. A group has
# one file of each namespace, so that their private names cannot clash.
# GCC would take them for headers, and warn of their private types.
set_target_properties(rbfnet_core PROPERTIES UNITY_BUILD_MODE GROUP)
target_compile_options(rbfnet_core PUBLIC
                       $<$<AND:$<BOOL:${CMAKE_UNITY_BUILD}>,$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>)
foreach(source ${core_sources})
  string(REGEX MATCH "/cpp/src/(networks/)?[a-z]+" folder "${source}")
  if(NOT folder MATCHES "runtime|kernels")
    math(EXPR count${folder} "${count${folder}} + 1")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${count${folder}})
  endif()
endforeach()

# The kernels are compiled once per instruction set, and optimised in every build type: an inline function
# left out of line here could be merged by the linker into code that must run on any CPU.
function(add_kernels isa)
  add_library(rbfnet_${isa} OBJECT cpp/src/kernels/simd/table.cpp)
  target_include_directories(rbfnet_${isa} PRIVATE cpp/src)
  target_compile_definitions(rbfnet_${isa} PRIVATE RBFNET_KERNEL_SET=${isa}_kernels)
  target_compile_options(rbfnet_${isa} PRIVATE ${ARGN})
  target_link_libraries(rbfnet_${isa} PRIVATE xsimd)
  target_sources(rbfnet_core PRIVATE $<TARGET_OBJECTS:rbfnet_${isa}>)
  set(kernel_objects ${kernel_objects} $<TARGET_OBJECTS:rbfnet_${isa}> PARENT_SCOPE)
endfunction()

# Lanes stay in registers only if every lambda is inlined, which is more than GCC's budget for one file.
set(inline_everything -finline-limit=10000 --param=inline-unit-growth=1000
                      --param=large-function-growth=1000 --param=large-stack-frame-growth=10000)
set(fastest -O3 "$<$<CXX_COMPILER_ID:GNU>:${inline_everything}>")
add_kernels(baseline ${fastest})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 ${fastest} -mavx2 -mfma ${RBFNET_AVX_OPTIONS})
  if(RBFNET_EMULATE_AVX512)
    # Inlined by force, emulated batches would take many minutes to compile.
    add_kernels(avx512 -O2 -Wno-psabi -Dalways_inline=hot -Dflatten=hot -DXSIMD_WITH_EMULATED=1
                "-DXSIMD_DEFAULT_ARCH=xsimd::emulated<512>")
  else()
    add_kernels(avx512 ${fastest} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma
                ${RBFNET_AVX_OPTIONS})
  endif()
  # GCC 12 warns about the placeholder operands inside its own AVX-512 intrinsics.
  target_compile_options(rbfnet_avx512 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
endif()

include(cmake/library.cmake)
include(cmake/install.cmake)

if(RBFNET_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  # They are mostly pybind11's templates, which compile slowly and gain nothing from more.
  target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
  set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 9)
  target_link_libraries(_core PRIVATE rbfnet_core)
  target_precompile_headers(_core PRIVATE cpp/bindings/convert.hpp)
  install(TARGETS _core DESTINATION .)
endif()
