# One precompiled header for each set of compiler options, shared by all targets that use those options.

# zonal_add_profile(NAME [OPTIONS options...] [HEADERS headers...] [LIBRARIES targets...])
function(zonal_add_profile name)
  cmake_parse_arguments(arg "" "" "OPTIONS;HEADERS;LIBRARIES" ${ARGN})
  add_library(${name}_options INTERFACE)
  target_include_directories(${name}_options INTERFACE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name}_options INTERFACE ${arg_OPTIONS})
  file(CONFIGURE OUTPUT ${name}_pch.cpp CONTENT "")
  add_library(${name}_pch OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}_pch.cpp)
  target_link_libraries(${name}_pch PRIVATE ${name}_options fmt::fmt ${arg_LIBRARIES})
  target_precompile_headers(${name}_pch PRIVATE <cmake/precompiled.h> ${arg_HEADERS})
endfunction()

function(zonal_use_profile target name)
  target_link_libraries(${target} PRIVATE $<BUILD_LOCAL_INTERFACE:${name}_options>)
  target_precompile_headers(${target} REUSE_FROM ${name}_pch)
endfunction()

zonal_add_profile(default)
# For the layers whose time goes into loops over nodes.
if(ZONAL_SANITIZE)
  zonal_add_profile(hot OPTIONS -O1)
else()
  zonal_add_profile(hot OPTIONS $<IF:$<CONFIG:Release>,-O3,-O1>)
endif()
if(ZONAL_TESTS)
  # Test bodies are long and run once, so optimising them costs more than it saves.
  zonal_add_profile(test OPTIONS -O0 HEADERS <gtest/gtest.h> <random> LIBRARIES GTest::gtest)
endif()
