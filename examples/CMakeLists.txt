add_executable(library_example library.cpp)
target_link_libraries(library_example PRIVATE zonal::schedule)
add_test(NAME library_example COMMAND library_example)
set_tests_properties(library_example PROPERTIES PASS_REGULAR_EXPRESSION
                                                "shop/web-2 is Pending: dead zone c still counts, with 0 pods")
