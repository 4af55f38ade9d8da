nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
                    arguments.cpp array.cpp blocks.cpp collectives.cpp communicator.cpp errors.cpp
                    gil.cpp hlo.cpp indexed.cpp launch.cpp lifecycle.cpp module.cpp placement.cpp
                    request.cpp sharded.cpp side.cpp tensor.cpp transfers.cpp view.cpp)
target_link_libraries(_native PRIVATE rankfold rankfold_hlo fmt::fmt)
target_compile_options(nanobind-static PRIVATE -w)
