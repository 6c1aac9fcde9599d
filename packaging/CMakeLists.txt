# Install rules, in three components: the program, the engine as a CMake package, and for the tarball alone the
# shared libraries that a machine may lack.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${CMAKE_CURRENT_BINARY_DIR})
set(docs ${CMAKE_INSTALL_DATADIR}/doc/zonal)

set_target_properties(zonal PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/zonal;$ORIGIN")
install(TARGETS zonal RUNTIME_DEPENDENCY_SET libraries COMPONENT program)
set_target_properties(zonal_monitor PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS zonal_monitor RUNTIME_DEPENDENCY_SET libraries LIBRARY DESTINATION lib/zonal COMPONENT program)
foreach(alias IN ITEMS kubectl-zonal kubectl_complete-zonal)
  file(CREATE_LINK zonal ${generated}/${alias} SYMBOLIC)
  install(FILES ${generated}/${alias} TYPE BIN COMPONENT program)
endforeach()

function(install_completion shell directory name)
  add_custom_command(OUTPUT ${name} COMMAND zonal completion ${shell} > ${name}.new COMMAND mv ${name}.new ${name}
                     DEPENDS zonal)
  add_custom_target(${shell}_completion DEPENDS ${name})
  add_dependencies(installable ${shell}_completion)
  install(FILES ${generated}/${name} DESTINATION ${CMAKE_INSTALL_DATADIR}/${directory} COMPONENT program)
endfunction()
add_custom_target(installable ALL)
install_completion(bash bash-completion/completions zonal.bash)
install_completion(zsh zsh/vendor-completions _zonal)
install_completion(fish fish/vendor_completions.d zonal.fish)

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${docs} RENAME copyright COMPONENT program)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${docs} OPTIONAL COMPONENT program)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/schema
        DESTINATION ${docs} OPTIONAL
        COMPONENT program)

foreach(layer IN ITEMS base model api input kube cluster schedule traffic simulate assess advise app report)
  if(TARGET zonal_${layer})
    add_dependencies(installable zonal_${layer})
    install(TARGETS zonal_${layer} EXPORT zonal COMPONENT library)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/${layer} DESTINATION include/zonal COMPONENT library
            FILES_MATCHING PATTERN *.h PATTERN *_test.h EXCLUDE PATTERN node_modules EXCLUDE)
  endif()
endforeach()
write_basic_package_version_file(zonal-config-version.cmake COMPATIBILITY SameMinorVersion)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/zonal)
install(EXPORT zonal NAMESPACE zonal:: FILE zonal-targets.cmake DESTINATION ${package} COMPONENT library)
install(FILES zonal-config.cmake ${generated}/zonal-config-version.cmake DESTINATION ${package} COMPONENT library)

# GCC 16's libstdc++ is linked statically. The C runtime, the libstdc++ that these libraries use, zlib and OpenSSL
# stay the system's own, and so get its security updates.
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/zonal COMPONENT bundle EXCLUDE_FROM_ALL
        PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|gcc_s|stdc\\+\\+|z|ssl|crypto|brotli[a-z]*|[a-z]+san)\\.so")
foreach(library IN ITEMS libabsl libcli11 libcpp-httplib libfmt libpugixml libsimdjson libutf8proc libyaml nlohmann-json3
                         prometheus-cpp)
  set(component bundle EXCLUDE_FROM_ALL)
  if(library MATCHES "absl|cli11|pugixml|utf8proc|nlohmann")
    set(component program)  # These are compiled into it.
  endif()
  install(FILES /usr/share/doc/${library}-dev/copyright DESTINATION ${docs}/licences RENAME ${library} OPTIONAL
          COMPONENT ${component})
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The zonal authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "what Kubernetes will do when an availability zone fails")
set(CPACK_PACKAGE_DESCRIPTION "Simulates the scheduler and the controllers on manifests or a live cluster,
and reports what an outage breaks, for how long, and why. Also a kubectl plugin.")
set(CPACK_PACKAGE_FILE_NAME zonal-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/cpack.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= 7.77), tzdata")  # Both are loaded at run time, so shlibdeps misses them.
include(CPack)
