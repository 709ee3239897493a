# The component `python` is the whole package, as a wheel holds it. Its prefix is the package's own folder.
set(into_package COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY tierdnn/ DESTINATION . ${into_package} PATTERN __pycache__ EXCLUDE)
install(TARGETS tierdnn_python LIBRARY DESTINATION . ${into_package})
install(PROGRAMS $<TARGET_FILE:tierdnn_command> DESTINATION bin ${into_package})
foreach(library tierdnn tierdnn_emulator tierdnn_checked tierdnn_gpu)
  if(TARGET ${library})
    install(PROGRAMS $<TARGET_FILE:${library}> DESTINATION lib ${into_package})
  endif()
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/tierdnn DESTINATION share ${into_package})
if(TARGET tierdnn_labs)
  install(CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${CMAKE_CURRENT_SOURCE_DIR}/install_labs.py\"
                \"${PROJECT_SOURCE_DIR}\" \"${PROJECT_BINARY_DIR}\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\"
                COMMAND_ERROR_IS_FATAL ANY)" ${into_package})
endif()

# PyTorch's wheels put CUDA 13's libraries in one folder, and CUDA 12's in one each. They come before the toolkit's, so
# that PyTorch gets the versions that it expects even if it is imported second.
if(SKBUILD AND TARGET tierdnn_gpu)
  set(folders cu${CUDAToolkit_VERSION_MAJOR} cublas cufft)
  list(TRANSFORM folders REPLACE ".+" "$ORIGIN/../../nvidia/\\0/lib")
  set_property(TARGET tierdnn_gpu PROPERTY INSTALL_RPATH ${folders})
endif()

# A wheel cannot hold the links that give the library NVIDIA's names. In their place, libcudnn.so.9 is an empty library
# that depends on ours, and libcudnn.so is a script for the linker.
set(names ${CMAKE_CURRENT_BINARY_DIR}/names)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tierdnn DESTINATION lib USE_SOURCE_PERMISSIONS ${into_package}
        REGEX "/lib(cudnn[a-z_]*\\.so|cudnn\\.so\\.9|tierdnn\\.so)$" EXCLUDE)
file(CONFIGURE OUTPUT ${names}/libcudnn.so CONTENT "INPUT(../libtierdnn.so)\n")
file(CONFIGURE OUTPUT ${names}/empty.c CONTENT "typedef int nothing;\n")
file(CONFIGURE OUTPUT ${names}/empty.map CONTENT "libcudnn.so.9 {};\n")
add_library(tierdnn_alias SHARED ${names}/empty.c)
target_link_libraries(tierdnn_alias PRIVATE tierdnn)
target_link_options(tierdnn_alias PRIVATE LINKER:--no-as-needed,--version-script=${names}/empty.map)
set_target_properties(tierdnn_alias PROPERTIES OUTPUT_NAME cudnn SUFFIX .so.9 LIBRARY_OUTPUT_DIRECTORY ${names}
                      INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON EXPORT_COMPILE_COMMANDS OFF)
install(FILES $<TARGET_FILE:tierdnn_alias> ${names}/libcudnn.so DESTINATION lib/tierdnn ${into_package})
