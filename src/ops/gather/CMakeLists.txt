target_sources(rankfold_ops PRIVATE cells.cpp column_tiles.cpp empty.cpp kernel_choice.cpp
                                    near_tables.cpp positions.cpp rows.cpp short_lines.cpp
                                    strided.cpp tiled_gather.cpp tiles.cpp variants.cpp)
