# llama-cpp-python forces these two options on in CMake's cache. A plain variable outranks that.

# The common library serves only llama.cpp's own programs.
set(LLAMA_BUILD_COMMON OFF)

if(DEFINED GGML_METAL)
    set(GGML_METAL ${GGML_METAL})
endif()
