braid_test(examples SOURCES examples_test.cc LINKS braid_test_broker)
add_dependencies(examples_test send_readings consume_readings customer_orders)
target_compile_definitions(examples_test PRIVATE EXAMPLE_PRODUCER="$<TARGET_FILE:send_readings>"
                                                 EXAMPLE_CONSUMER="$<TARGET_FILE:consume_readings>"
                                                 EXAMPLE_TABLE="$<TARGET_FILE:customer_orders>")
