target_sources(rankfold_ops PRIVATE geometry.cpp global.cpp global_argmax.cpp small_pixels.cpp
                                    small_rows.cpp tile_copy.cpp tile_pooler.cpp tiles.cpp
                                    tiling.cpp variants.cpp)
