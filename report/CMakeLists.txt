# Pure functions over reports, which the daemon and the command line share.
paddock_library(paddock_reports
  SOURCES accuracy_changes.cc blame.cc compare.cc figures.cc headline.cc json.cc misfit.cc
          outcome.cc regression.cc verdicts.cc
  USES paddock_proto paddock_support)
