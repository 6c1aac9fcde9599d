# zonal_layer(NAME [OBJECT] [HOT] [USES layers...] [PUBLIC libraries...] [PRIVATE libraries...] [TEST_USES targets...])
#
# Makes the library zonal_NAME from the current directory, the program NAME_test from its *_test.cpp files, and a libFuzzer
# program from each *_fuzz.cpp. Each layer is published through an include directory of its own, so a header of a layer
# that is not in USES cannot be found. HOT optimises the layer more.
function(zonal_layer name)
  cmake_parse_arguments(arg "OBJECT;HOT" "" "USES;PUBLIC;PRIVATE;TEST_USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
  set(fuzzers ${sources})
  list(FILTER fuzzers INCLUDE REGEX "_fuzz\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "(_test|_fuzz|/main)\\.cpp$")

  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${name} SYMBOLIC)

  if(arg_OBJECT)
    add_library(zonal_${name} OBJECT ${sources})
  else()
    add_library(zonal_${name} STATIC ${sources})
  endif()
  add_library(zonal::${name} ALIAS zonal_${name})
  set_target_properties(zonal_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(zonal_${name} PUBLIC cxx_std_23)
  target_include_directories(zonal_${name} PUBLIC $<BUILD_INTERFACE:${include_root}> $<INSTALL_INTERFACE:include/zonal>)
  list(TRANSFORM arg_USES PREPEND zonal_)
  target_link_libraries(zonal_${name} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

  zonal_batch_sources(zonal_${name} ${sources})
  if(arg_HOT)
    zonal_use_profile(zonal_${name} hot)
  else()
    zonal_use_profile(zonal_${name} default)
  endif()

  foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM fuzzer)
    add_executable(${fuzzer} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${fuzzer} PRIVATE zonal_${name} -fsanitize=fuzzer)
  endforeach()

  if(ZONAL_TESTS AND tests)
    add_executable(${name}_test ${tests})
    zonal_batch_sources(${name}_test ${tests})
    zonal_use_profile(${name}_test test)
    target_compile_definitions(${name}_test PRIVATE ZONAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(${name}_test PRIVATE zonal_${name} ${arg_TEST_USES} ${arg_PRIVATE} GTest::gtest_main
                                               ${RAPIDCHECK})
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endfunction()
