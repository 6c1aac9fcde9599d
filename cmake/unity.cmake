# Unity builds: sources compile in batches, which parse and instantiate their shared headers once.
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

execute_process(COMMAND git diff --name-only --relative HEAD -- *.cpp WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE modified_sources OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
string(REPLACE "\n" ";" modified_sources "${modified_sources}")
list(TRANSFORM modified_sources PREPEND ${PROJECT_SOURCE_DIR}/)
list(LENGTH modified_sources modified_count)
if(modified_count GREATER 8)
  set(modified_sources)
endif()

# Splits the sources into batches of equal size. While only a few have uncommitted changes, each of those compiles alone,
# so that the next edit to it does not rebuild its batch.
function(zonal_batch_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  list(LENGTH ARGN source_count)
  math(EXPR batch_count "(${source_count} + ${ZONAL_BATCH_SIZE} - 1) / ${ZONAL_BATCH_SIZE}")
  set(index 0)
  foreach(source IN LISTS ARGN)
    math(EXPR batch "${index} * ${batch_count} / ${source_count}")
    math(EXPR index "${index} + 1")
    if(NOT source IN_LIST modified_sources)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${batch})
    endif()
  endforeach()
endfunction()
