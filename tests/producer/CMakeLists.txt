braid_test(producer SOURCES coroutine_test.cc delivery_test.cc retry_test.cc send_test.cc table_test.cc
           LINKS braid_test_broker)
