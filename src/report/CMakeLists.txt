zonal_layer(report USES app PRIVATE ${UTF8PROC} ${PUGIXML})
target_compile_definitions(zonal_report PUBLIC $<BUILD_INTERFACE:ZONAL_VERSION="${PROJECT_VERSION}">)

# The HTML report's page, with its style sheet and scripts put inline, as one string.
file(GLOB page_sources CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_sources})
file(READ page/page.html page)
foreach(source IN LISTS page_sources)
  cmake_path(GET source FILENAME name)
  file(READ ${source} text)
  string(REPLACE "<link rel=\"stylesheet\" href=\"${name}\">" "<style>\n${text}</style>" page "${page}")
  string(REPLACE "<script src=\"${name}\"></script>" "<script>\n${text}</script>" page "${page}")
endforeach()
file(CONFIGURE OUTPUT page.cpp @ONLY
     CONTENT "namespace zonal::report {\nextern const char* const kPage = R\"page(@page@)page\";\n}\n")
target_sources(zonal_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
