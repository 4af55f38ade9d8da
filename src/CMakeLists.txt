add_subdirectory(base)
add_subdirectory(os)
add_subdirectory(kernels)
add_subdirectory(ops)
add_subdirectory(schedule)
add_subdirectory(algorithms)
add_subdirectory(bootstrap)

# A small call passes through all of these. Merging loads of fields that have just been stored makes
# it wait until every earlier store has reached the cache, including those to other cores' lines.
add_compile_options(-fno-tree-slp-vectorize)
add_subdirectory(transport)
add_subdirectory(engine)
add_subdirectory(async)
add_subdirectory(observe)
add_subdirectory(comm)
add_subdirectory(capi)
