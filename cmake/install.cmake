# The libraries, their headers, a CMake package and a pkg-config file. All paths in them are relative, so
# the tree can be moved, as it is inside a wheel.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS ${libraries} EXPORT rbfnet RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/ TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rbfnet)
install(EXPORT rbfnet NAMESPACE rbfnet:: FILE rbfnetConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(rbfnetConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rbfnetConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(runtimes ${OpenMP_CXX_LIB_NAMES} ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER runtimes INCLUDE REGEX "^(g?omp|pthread|stdc\\+\\+|c\\+\\+|m)$")
list(TRANSFORM runtimes PREPEND -l)
list(JOIN runtimes " " runtimes)
configure_file(cmake/rbfnet.pc.in rbfnet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rbfnet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
