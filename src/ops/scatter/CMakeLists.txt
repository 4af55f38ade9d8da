target_sources(rankfold_ops PRIVATE binned.cpp cell_tiling.cpp cells.cpp empty.cpp grouped_rows.cpp
                                    guarded_work.cpp owners.cpp position_reader.cpp rows.cpp
                                    variants.cpp walk.cpp)
