rankfold_layer(bootstrap SOURCES gate.cpp job_key.cpp knock.cpp launch_environment.cpp unique_id.cpp
               USES rankfold_os PkgConfig::sodium)
