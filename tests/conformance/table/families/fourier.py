"""Complex numbers, Fourier transforms and windows. A row returns several results."""

import torch
import torch.nn.functional as F
from torch import fft

from table.case import Case, Dynamic, Net, normal, uniform

X, Y = normal(2, 6, 10), normal(2, 6, 10, mean=0.5)
AUDIO, WINDOW = normal(2, 200), uniform(0.2, 1, 24)
GAINS = normal(10, 2).then(torch.view_as_complex)
NORMS = None, "forward", "ortho"


def pairs(results):
    return [torch.view_as_real(z.resolve_conj()) if z.is_complex() else z for z in results]


def on_reals(function, *inputs, **parts):
    return Case(Net(lambda *arguments: pairs(function(*arguments)), **parts), *inputs)


def on_complex(function, **parts):
    return on_reals(lambda m, x, y: function(m, torch.complex(x, y), x), X, Y, **parts)


def writes(_, z, x):
    row, parts = z[1], torch.view_as_real(z)
    row.mul_(1j)
    z.real[0] += 1
    z[:, 2] = x[:, 3]
    parts[..., 0, 1] = 7
    return [z, row]


def stft(x, *arguments, **options):
    return torch.stft(x, *arguments, **options, return_complex=True)


def filtered(m, x, **options):
    spectra = stft(x, 32, 10, 24, m.window, center=options.get("center", True))
    return torch.istft(spectra * spectra.real.sigmoid(), 32, 10, 24, m.window, **options)


CASES = {
    "complex_arithmetic": on_complex(
        lambda m, z, x: [z * m.g, z / (m.g + 9), (2 - 1j) * z - x, 1 - z**2, -z * x, z.conj() * z],
        g=GAINS,
    ),
    "complex_functions": on_complex(
        lambda _, z, x: [z.abs(), z.angle(), z.exp(), z.log(), torch.polar(x.abs(), x), x.angle()]
    ),
    "complex_signs": on_complex(lambda _, z, x: [z.sgn(), (z * x.relu()).sgn(), x.sgn()]),
    "complex_neighbours": on_complex(
        lambda _, z, x: [z.diff(), z.repeat_interleave(2, -1), z.tril(), z.triu(1)]
    ),
    "complex_views": on_complex(
        lambda _, z, x: [
            z.permute(2, 0, 1).reshape(-1, 4)[1::2, -1],
            z.mH.imag,
            z[:, None].expand(-1, 2, -1, -1).flip(-1),
            *z.split([4, 6], -1),
            torch.view_as_complex(x.view(2, -1, 2)).roll(3, -1),
        ]
    ),
    "complex_joins": on_complex(
        lambda _, z, x: [
            torch.cat([z, x], -1),
            torch.stack([z, z.conj()], -1),
            F.pad(z, (1, 2)),
            F.pad(z, (2, 1), mode="reflect"),
            torch.where(x > 0, z, 0),
            z[:, [4, 0, 0]],
            z.gather(-1, x.argmax(-1, keepdim=True)),
            x.to(torch.complex64) + torch.ones_like(z),
        ]
    ),
    "complex_products": on_complex(
        lambda m, z, x: [z @ z.mH, z @ m.g, torch.einsum("bij,bkj->ik", z, z), z.mean(1), z.sum()],
        g=GAINS,
    ),
    "complex_writes": on_complex(writes),
    "complex_var": Case(lambda x: torch.complex(x, x).var(), X, refused="complex"),
    "rfft": on_reals(
        lambda _, x: [
            fft.rfft(x, n, 1, norm) for n, norm in zip((None, 5, 14), NORMS, strict=True)
        ],
        X,
    ),
    "irfft": on_complex(
        lambda _, z, x: [
            fft.irfft(z, n, -1, norm) for n, norm in zip((None, 9, 24), NORMS, strict=True)
        ]
    ),
    "fft": on_complex(
        lambda _, z, x: [fft.fft(z), fft.ifft(z, 7, 0), fft.fft(x, 9), fft.ifft(x, norm="ortho")]
    ),
    "fft2": on_complex(
        lambda _, z, x: [fft.rfft2(x), fft.irfft2(z, (5, 7)), fft.fft2(x), fft.ifft2(z, dim=(2, 0))]
    ),
    "fftn": on_complex(
        lambda _, z, x: [
            fft.rfftn(x, norm="ortho"),
            fft.irfftn(z, dim=(2, 1)),
            fft.fftn(z, (4, -1), norm="forward"),
            fft.ifftn(x),
        ]
    ),
    "hfft": on_complex(lambda _, z, x: [fft.hfft(z), fft.ihfft(x), fft.hfft2(z), fft.ihfftn(x)]),
    "fft_long": on_reals(
        lambda _, x: [fft.rfft(x, 400), fft.irfft(x, 480), fft.fft(x, 211)], AUDIO
    ),
    "fft_dynamic": on_reals(lambda _, x: [fft.rfft(x, dim=0).mT * 2], normal(6, Dynamic(5))),
    "fft_helpers": on_reals(
        lambda _, x: [
            fft.fftshift(x) * fft.fftfreq(5, 0.1),
            fft.ifftshift(x, 1) * fft.rfftfreq(9),
        ],
        normal(4, 5),
    ),
    "stft": on_reals(
        lambda m, x: [
            stft(x, 32, 10, 24, m.window),
            stft(x[0], 24, window=m.window, pad_mode="constant", normalized=True),
            stft(x, 25, 40, 24, m.window, pad_mode="circular", onesided=False),
            stft(x, 32, 7, 20, center=False),
            stft(x, 32, 7, 24, m.window, center=False, align_to_window=True),
            torch.stft(x, 16, pad_mode="replicate", return_complex=False),
        ],
        AUDIO,
        window=WINDOW,
    ),
    "stft_of_complex": on_reals(
        lambda _, x, w: [stft(x * (1 + 2j), 24, window=w), stft(x, 24, window=w * 1j)],
        AUDIO,
        WINDOW,
    ),
    "istft": on_reals(
        lambda m, x: [filtered(m, x), filtered(m, x[0], normalized=True, length=150)],
        AUDIO,
        window=WINDOW,
    ),
    "istft_of_all_bins": on_complex(
        lambda _, z, x: [
            torch.istft(z, 6, 2, center=False, onesided=False),
            torch.istft(z, 6, 4, onesided=False, return_complex=True),
        ]
    ),
    "log_mel": Case(
        Net(
            lambda m, x: torch.log(m.bank @ stft(x, 24, window=m.window)[..., :-1].abs() ** 2 + 1),
            window=WINDOW,
            bank=uniform(-1, 1, 5, 13).then(torch.relu),
        ),
        AUDIO,
    ),
    "windows": on_reals(
        lambda _, x: [
            x * torch.hann_window(10),
            x * torch.hamming_window(10, False, 0.6, 0.3),
            x * torch.blackman_window(10),
            x * torch.bartlett_window(10, periodic=False),
            x * torch.kaiser_window(10, True, 5.0) * torch.hann_window(1),
        ],
        X,
    ),
}
