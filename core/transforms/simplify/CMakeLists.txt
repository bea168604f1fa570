paddock_library(paddock_simplify
  SOURCES arithmetic.cc channel_bounds.cc channels.cc constants.cc dead_channels.cc movement.cc
          simplify.cc
  USES paddock_eval)
