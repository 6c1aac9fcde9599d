# Compiler and linker settings that every target shares.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# To reserve space for the installed RPATH, CMake would add empty entries, which load libraries from the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions stay on in a release: a broken invariant must stop a drill rather than change its result.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")

find_program(CCACHE ccache)
if(CCACHE)
  # ccache needs this sloppiness for precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
       CCACHE_DEPEND=1 CCACHE_INODECACHE=1)
endif()
find_program(MOLD mold)
if(MOLD)
  set(CMAKE_LINKER_TYPE MOLD)
endif()
add_link_options(-Wl,--as-needed)

# Scores must round as Go's do on amd64, which never fuses a multiply with an add.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-sign-compare)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-mpopcnt)  # For the node bitsets. Every x86-64 processor since 2008 has the instruction.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # In a unity build every source is an included file, so the first warning takes its anonymous namespaces for a header's.
  # The parameter delays GCC's garbage collection until 1 GiB, which saves a tenth of the time.
  add_compile_options(-Wno-subobject-linkage --param=ggc-min-heapsize=1048576)
endif()
if(ZONAL_WERROR)
  add_compile_options(-Werror)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Clang builds the sanitizer and fuzzer targets. By default it would use the distribution's older libstdc++.
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/libstdcxx-flags OUTPUT_VARIABLE libstdcxx_flags
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(libstdcxx_flags UNIX_COMMAND ${libstdcxx_flags})
  add_compile_options(${libstdcxx_flags} -Xclang -fno-pch-timestamp)
  execute_process(COMMAND sh -c [[${CXX:-c++} -print-file-name=libstdc++.so]] OUTPUT_VARIABLE libstdcxx
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${libstdcxx} libstdcxx)
  cmake_path(GET libstdcxx PARENT_PATH libstdcxx_directory)
  add_link_options(-L${libstdcxx_directory} -Wl,-rpath,${libstdcxx_directory})
elseif(NOT ZONAL_SANITIZE)
  # The programs must run where the system's libstdc++ is older than GCC 16's. Its symbols stay private, so that Debian's
  # shared C++ libraries continue to bind to the system's copy.
  add_link_options(-static-libstdc++ -Wl,--exclude-libs,ALL)
endif()

if(ZONAL_SANITIZE)
  add_compile_options(-fsanitize=${ZONAL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  # Optimisation doubles the build time. It pays off only in a fuzzer and in the layers marked HOT.
  if(NOT ZONAL_SANITIZE MATCHES fuzzer)
    add_compile_options(-O0)
  endif()
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${ZONAL_SANITIZE})
endif()

# Abseil is some twenty shared libraries, and loading them would take a fifth of a small drill's time.
function(link_abseil_statically)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "^absl::")
  foreach(target IN LISTS targets)
    get_target_property(shared ${target} IMPORTED_LOCATION_NONE)
    string(REGEX REPLACE "\\.so[.0-9]*$" ".a" static "${shared}")
    if(EXISTS ${static})
      set_target_properties(${target} PROPERTIES IMPORTED_LOCATION_NONE ${static})
    endif()
  endforeach()
endfunction()
