zonal_layer(base PUBLIC fmt::fmt absl::flat_hash_map absl::hash absl::strings absl::time Threads::Threads
            PRIVATE simdjson::simdjson)
