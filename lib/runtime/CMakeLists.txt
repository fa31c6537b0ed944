mln_library(runtime
    SOURCES binding.cpp executor.cpp extents.cpp loaded_model.cpp npy.cpp session.cpp shared_library.cpp
            tensor.cpp thread_pool.cpp
    PUBLIC mln_artifact
    PRIVATE ${MLN_PTHREADPOOL} ${CMAKE_DL_LIBS})
