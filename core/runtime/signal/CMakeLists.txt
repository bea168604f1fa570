paddock_library(paddock_signal SOURCES channels.cc fft.cc samples.cc)
