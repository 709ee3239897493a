# NVIDIA's names for the library, in a folder that nothing searches by itself. A program linked by them asks for ours.
set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tierdnn)
set(parts graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled)
list(TRANSFORM parts PREPEND cudnn_)
file(MAKE_DIRECTORY ${folder})
foreach(name libcudnn.so libcudnn.so.9 libtierdnn.so)
  file(CREATE_LINK ../libtierdnn.so ${folder}/${name} SYMBOLIC)
endforeach()

# A program that was linked against one of cuDNN's parts asks for that file, and for symbols under that file's version.
# So each part is a small library that forwards to ours. See api/part.c.
set(functions ${CMAKE_CURRENT_BINARY_DIR}/cudnn_functions.inc)
add_custom_command(OUTPUT ${functions} DEPENDS tierdnn VERBATIM
                   COMMAND ${CMAKE_NM} -D --defined-only $<TARGET_FILE:tierdnn>
                           | sed -n "s/.* T \\(cudnn[A-Za-z0-9_]*\\).*/FORWARD(\\1)/p" > ${functions})
add_library(tierdnn_part OBJECT part.c ${functions})
target_include_directories(tierdnn_part PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(tierdnn_part PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # A linter would not find the list.

add_custom_target(tierdnn_parts ALL)
foreach(part ${parts})
  file(CREATE_LINK ../libtierdnn.so ${folder}/lib${part}.so SYMBOLIC)
  set(map ${CMAKE_CURRENT_BINARY_DIR}/${part}.map)
  file(CONFIGURE OUTPUT ${map} CONTENT "lib${part}.so.9 { global: cudnn*; local: *; };\n")
  add_library(tierdnn_${part} SHARED $<TARGET_OBJECTS:tierdnn_part>)
  target_link_libraries(tierdnn_${part} PRIVATE tierdnn)
  target_link_options(tierdnn_${part} PRIVATE LINKER:--version-script=${map})
  set_target_properties(tierdnn_${part} PROPERTIES OUTPUT_NAME ${part} SUFFIX .so.9 LIBRARY_OUTPUT_DIRECTORY ${folder}
                        INSTALL_RPATH "$ORIGIN;$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON LINKER_LANGUAGE C)
  add_dependencies(tierdnn_parts tierdnn_${part})
endforeach()

add_library(tierdnn_redirect MODULE redirect.c)
target_link_libraries(tierdnn_redirect PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(tierdnn_redirect PROPERTIES PREFIX "" OUTPUT_NAME redirect LIBRARY_OUTPUT_DIRECTORY ${folder})
add_dependencies(tierdnn_parts tierdnn_redirect)
