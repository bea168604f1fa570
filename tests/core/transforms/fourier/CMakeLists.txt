paddock_test(fourier_test
  SOURCES fuse_test.cc transforms_test.cc
  USES paddock_fourier paddock_fold)
