# CPack runs this on the staged files. It gives the .deb the libraries that they need, in the versions that they need.
# CPack's own option for that would also ask for CUDA's libraries, which the package works without.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

file(GLOB_RECURSE binaries ${CPACK_TEMPORARY_DIRECTORY}/libtierdnn*.so ${CPACK_TEMPORARY_DIRECTORY}/usr/bin/*)
# dpkg-shlibdeps works only in a folder that looks like a source package's.
set(folder ${CPACK_TOPLEVEL_DIRECTORY}/shlibdeps)
file(WRITE ${folder}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info ${binaries} WORKING_DIRECTORY ${folder}
                RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE complaints)
if(NOT status EQUAL 0 OR NOT output MATCHES "shlibs:Depends=([^\n]*)")
  message(FATAL_ERROR "dpkg-shlibdeps, from the package dpkg-dev, failed (${status}): ${complaints}")
endif()

string(REPLACE ", " ";" packages "${CMAKE_MATCH_1}")
list(FILTER packages EXCLUDE REGEX "cuda|cublas|cufft|tierdnn")
list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
