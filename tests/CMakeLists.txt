# Tests of the built program, mostly against a real control plane. Each *_test.cpp is a program of its own, so that they
# can run side by side: they spend most of their time waiting.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
zonal_batch_sources(test_support ${support})
zonal_use_profile(test_support test)
target_compile_definitions(test_support PUBLIC ZONAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               ZONAL_PROGRAM="${PROJECT_BINARY_DIR}/zonal")
target_link_libraries(test_support PUBLIC zonal_live zonal_generate GTest::gtest)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS tests)
  cmake_path(GET source STEM program)
  string(REGEX REPLACE "_test$" "" name ${program})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support GTest::gtest_main)
  zonal_use_profile(${program} test)
  add_dependencies(${program} zonal)
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS kube TIMEOUT 900)
endforeach()

find_program(PYTHON python3 HINTS /usr/bin)  # Debian's own, which sees the python3-* packages.
file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND ${PYTHON} ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ZONAL=${PROJECT_BINARY_DIR}/zonal TIMEOUT 1800)
endforeach()
