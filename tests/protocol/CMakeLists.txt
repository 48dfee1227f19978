braid_test(protocol SOURCES frame_test.cc key_hash_test.cc record_batch_test.cc sort_key_test.cc words_test.cc LINKS braid::hub)
target_compile_definitions(protocol_test PRIVATE BRAID_KEY_VECTORS="${CMAKE_CURRENT_SOURCE_DIR}/partition-key-vectors.tsv")
