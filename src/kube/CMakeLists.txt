# Only libcurl's headers are used here: curl.cpp loads the library itself on first use.
zonal_layer(kube USES input PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS}
            $<BUILD_LOCAL_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(zonal_kube SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
