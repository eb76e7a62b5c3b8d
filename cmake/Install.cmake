# What `cmake --install` and CPack deliver. The installed tree can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS stochopt_shared stochopt_static stochopt_optim EXPORT stochopt)
install(FILES include/stochopt.h TYPE INCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY demo docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stochopt)
set_target_properties(stochopt_shared PROPERTIES EXPORT_NAME stochopt)
set_target_properties(stochopt_static PROPERTIES EXPORT_NAME static)
set_target_properties(stochopt_optim PROPERTIES EXPORT_NAME optim)
write_basic_package_version_file(stochopt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT stochopt NAMESPACE stochopt:: FILE stochopt-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/stochopt-config.cmake ${PROJECT_BINARY_DIR}/stochopt-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH libraries_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN OpenBLAS_LDFLAGS " " blas_flags)
configure_file(cmake/stochopt.pc.in stochopt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stochopt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(STOCHOPT_CLI)
  install(TARGETS stochopt_cli)
endif()
if(TARGET stochopt_mpi)
  install(TARGETS stochopt_mpi)
endif()
if(STOCHOPT_CLI AND NOT CMAKE_CROSSCOMPILING) # the pages come from running the command
  add_custom_command(OUTPUT man1/stochopt.1
                     COMMAND ${PROJECT_SOURCE_DIR}/scripts/write-man-pages $<TARGET_FILE:stochopt_cli> man1
                     DEPENDS stochopt_cli scripts/write-man-pages VERBATIM)
  add_custom_target(man_pages ALL DEPENDS man1/stochopt.1)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The stochopt authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The command, the C libraries and their header.")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gnuplot-nox, libopenblas-pthread-dev")
include(CPack)
