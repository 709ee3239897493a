# What `cmake --install` and CPack deliver. Nothing with one of NVIDIA's names lands on a default search path.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/TierDNN)
set(generated ${PROJECT_BINARY_DIR}/package)

# The library finds its modules beside itself, and the command finds the library and its data from its own place.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_PREFIX}/bin ${CMAKE_INSTALL_FULL_LIBDIR})
# Files are linked with their final search paths. CMake would otherwise pad those with an entry for the current folder.
set_target_properties(tierdnn_command PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/../lib" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS tierdnn EXPORT TierDNN LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS tierdnn_command RUNTIME DESTINATION bin)
foreach(module tierdnn_emulator tierdnn_checked tierdnn_gpu)
  if(TARGET ${module})
    # cuBLAS is seldom on the default path.
    set_target_properties(${module} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS ${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tierdnn DESTINATION ${CMAKE_INSTALL_LIBDIR} USE_SOURCE_PERMISSIONS)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/tierdnn DESTINATION share)
install(FILES LICENSE README.md DESTINATION share/doc/tierdnn)

# cudnn.h is among the headers, so they get a folder of their own. TierDNN's own also work without naming it.
install(DIRECTORY api/include/ DESTINATION include/TierDNN)
file(GLOB own_headers RELATIVE ${PROJECT_SOURCE_DIR}/api/include api/include/tierdnn/*.h)
foreach(header tierdnn.h tierdnn/tierdnn.hpp ${own_headers})
  cmake_path(GET header PARENT_PATH folder)
  file(RELATIVE_PATH target /include/${folder} /include/TierDNN/${header})
  file(CONFIGURE OUTPUT ${generated}/include/${header} CONTENT "#include \"${target}\"\n")
endforeach()
install(DIRECTORY ${generated}/include/ DESTINATION include)

install(EXPORT TierDNN NAMESPACE TierDNN:: FILE TierDNNConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${generated}/TierDNNConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${generated}/TierDNNConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX}/include)
configure_file(cmake/tierdnn.pc.in ${generated}/tierdnn.pc @ONLY)
install(FILES ${generated}/tierdnn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME tierdnn)
  set(CPACK_PACKAGE_VENDOR "The TierDNN authors")
  set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
  set(CPACK_PACKAGE_DESCRIPTION "Every primitive as a definition, as plain CUDA and as optimised CUDA.")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/deb_dependencies.cmake)
  include(CPack)
endif()
