target_sources(rankfold_ops PRIVATE binned.cpp cell_tiling.cpp cell_work.cpp cells.cpp empty.cpp
                                    grouped_rows.cpp guarded_work.cpp owners.cpp position_reader.cpp
                                    private_tables.cpp rows.cpp variants.cpp walk.cpp)
