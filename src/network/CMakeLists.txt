rankfold_layer(network
               SOURCES agreement.cpp endpoint.cpp mesh.cpp mirrors.cpp node.cpp overlay.cpp
                       report.cpp switchboard.cpp
               USES rankfold_bootstrap rankfold_engine)
