zonal_layer(input USES api PRIVATE PkgConfig::yaml ZLIB::ZLIB Threads::Threads)
