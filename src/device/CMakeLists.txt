rankfold_layer(device SOURCES loader.cpp resources.cpp USES rankfold_os)
