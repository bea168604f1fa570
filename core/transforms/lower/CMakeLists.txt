paddock_library(paddock_lower
  SOURCES constants.cc convolutions.cc emit.cc fixed.cc formula.cc fourier.cc fourier_products.cc
          lower.cc movement.cc pointwise.cc pooling.cc portable.cc portable_signal.cc
          portable_signal_fft.cc portable_tosa.cc portable_words.cc powers.cc quantization.cc
          reductions.cc rules.cc selection.cc spectrogram.cc table.cc window.cc
  USES paddock_eval paddock_portable)
