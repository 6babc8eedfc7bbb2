# The C API as a shared library that exports only its header, and on request as a static one.
add_library(rbfnet_capi OBJECT ${capi_sources})
set_target_properties(rbfnet_capi PROPERTIES UNITY_BUILD OFF)
target_include_directories(rbfnet_capi PRIVATE cpp/include)
target_link_libraries(rbfnet_capi PRIVATE rbfnet_core)

# It has no SOVERSION, since a wheel would hold a copy for each link.
add_library(rbfnet SHARED $<TARGET_OBJECTS:rbfnet_capi>)
add_library(rbfnet::rbfnet ALIAS rbfnet)
target_link_libraries(rbfnet PRIVATE rbfnet_core)
set(libraries rbfnet)

if(WIN32)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cpp/include/rbfnet/rbfnet.h)
  file(READ cpp/include/rbfnet/rbfnet.h header)
  string(REGEX MATCHALL "rbfnet_[a-z0-9_]+\\(" functions "${header}")
  string(REPLACE "(" "\n" functions "EXPORTS\n" ${functions})
  file(CONFIGURE OUTPUT rbfnet.def CONTENT "${functions}")
  target_sources(rbfnet PRIVATE ${PROJECT_BINARY_DIR}/rbfnet.def)
  set_target_properties(rbfnet PROPERTIES PREFIX "")
elseif(NOT APPLE)
  # It is never unloaded, since OpenMP's idle threads would be left running in unmapped code.
  target_link_options(rbfnet PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                                     LINKER:-z,nodelete)
endif()

if(RBFNET_STATIC)
  add_library(rbfnet_static STATIC $<TARGET_OBJECTS:rbfnet_capi> $<TARGET_OBJECTS:rbfnet_core> ${kernel_objects})
  add_library(rbfnet::static ALIAS rbfnet_static)
  # On Windows, rbfnet.lib is the shared library's.
  set_target_properties(rbfnet_static PROPERTIES EXPORT_NAME static
                                                 OUTPUT_NAME rbfnet$<$<PLATFORM_ID:Windows>:_static>)
  target_link_libraries(rbfnet_static INTERFACE ${OpenMP_CXX_LIB_NAMES})
  list(APPEND libraries rbfnet_static)
endif()

foreach(library ${libraries})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
endforeach()
