rankfold_layer(bootstrap
               SOURCES dial.cpp doorman.cpp gate.cpp host_probe.cpp job_key.cpp knock.cpp
                       launch_environment.cpp line.cpp meet.cpp meeting.cpp rendezvous.cpp roster.cpp
                       terms.cpp unique_id.cpp venue.cpp
               USES rankfold_os PkgConfig::sodium)
