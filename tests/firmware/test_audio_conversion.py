"""The microphone sample converter, built natively under sanitizers."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from sayso.base.paths import FIRMWARE

MONO, LEFT, RIGHT, MIX = range(4)
INTEGER_RATIO_RATES = [8000, 16000, 32000, 48000]
FRACTIONAL_RATES = [11025, 12000, 15625, 16125, 22050, 24000, 41667, 44100, 96000]
RATES = INTEGER_RATIO_RATES + FRACTIONAL_RATES
DTYPES = {"s16": np.int16, "s32": np.int32, "s24": np.int32, "u12": np.uint16}


@pytest.fixture(scope="module")
def converter(tmp_path_factory):
    program = tmp_path_factory.mktemp("convert") / "convert_samples"
    flags = "-std=c99 -O1 -Wall -Wextra -Wconversion -Werror -fsanitize=address,undefined"
    sources = [Path(__file__).with_name("convert_samples.c"), FIRMWARE / "audio/src/sayso_audio.c"]
    command = ["cc", *flags.split(), "-fno-sanitize-recover=all", f"-I{FIRMWARE}/audio/include"]
    subprocess.run([*command, *sources, "-o", program], check=True)

    def convert(values, kind="s16", rate=16000, channels=MONO, gain_bits=0, blocks=(256,), to=8000):
        arguments = [program, kind, *map(str, [rate, to, channels, gain_bits, *blocks])]
        data = np.asarray(values).astype(DTYPES[kind]).tobytes()
        output = subprocess.run(arguments, input=data, stdout=subprocess.PIPE, check=True).stdout
        return np.frombuffer(output, np.int16).astype(int)

    return convert


def encode_samples(audio, kind):
    """Return `audio` (-1 to 1) encoded in the format `kind`, and the quantized audio."""
    scale = {"s16": 2**15, "s32": 2**23, "s24": 2**23, "u12": 2**11}[kind]
    codes = np.round(audio * scale).astype(np.int64)
    values = {"s16": codes, "s32": codes * 256, "s24": codes & 0xFFFFFF, "u12": codes + 2048}
    return values[kind], codes / scale


def halve_in_float(audio, coefficients_q8):
    branches = [audio[1::2], audio[0::2]]
    for index, coefficient in enumerate(np.array(coefficients_q8) / 256):
        branches[index % 2] = signal.lfilter(
            [coefficient, 1], [1, coefficient], branches[index % 2]
        )
    return np.mean(branches, axis=0)


def convert_in_float(audio, rate):
    pole = 1 - 1 / 1024
    audio = signal.lfilter([1, -1], [1, -pole], audio - audio[0])
    if rate == 48000:
        low_pass = signal.firwin(27, 8000, window=("kaiser", 6.2), fs=rate)
        audio = signal.lfilter(low_pass, 1, audio)[2::3]
    if rate == 32000:
        audio = halve_in_float(audio, [36, 151])
    if rate > 8000:
        audio = halve_in_float(audio, [27, 89, 154, 204, 240])
    return audio * 2**15


def make_tone(frequency, rate, amplitude, seconds=0.25):
    return amplitude * np.sin(2 * np.pi * frequency * np.arange(int(seconds * rate)) / rate)


def measure_level_db(samples, amplitude):
    settled = samples[len(samples) // 2 :]
    return 20 * np.log10(max(settled.std(), 1e-3) * np.sqrt(2) / amplitude)


@pytest.mark.parametrize("rate", INTEGER_RATIO_RATES)
@pytest.mark.parametrize("kind", DTYPES)
def test_every_format_and_rate_matches_the_float_reference(converter, kind, rate):
    values, audio = encode_samples(np.random.default_rng(0).uniform(-0.3, 0.3, rate // 4), kind)
    expected = convert_in_float(audio, rate)
    error = converter(values, kind, rate) - expected
    assert error.std() < 1e-3 * expected.std()
    assert abs(error).max() < 10


@pytest.mark.parametrize("rate", RATES)
def test_passband_has_unity_gain(converter, rate):
    for frequency in [100, 1000, 2500, 3400]:
        output = converter(make_tone(frequency, rate, 20000), rate=rate)
        assert abs(measure_level_db(output, 20000)) < 0.1


@pytest.mark.parametrize("rate", [rate for rate in RATES if rate >= 16_000])
def test_16_khz_output_keeps_the_high_band_without_aliasing(converter, rate):
    def measure_gain_db(frequency):
        tone = make_tone(frequency, rate, 20000)
        output = converter(tone, rate=rate, blocks=(1, 7, 256), to=16_000)
        assert len(output) == pytest.approx(4000, abs=2)
        return measure_level_db(output, 20000)

    assert [*map(measure_gain_db, [100, 3400])] == pytest.approx([0, 0], abs=0.1)
    assert measure_gain_db(6000) > -1
    assert all(measure_gain_db(hz) < -50 for hz in (12_000, 15_000) if hz < rate / 2)


@pytest.mark.parametrize(("rate", "to"), [(8000, 16_000), (15_625, 16_000), (48_000, 12_000)])
def test_init_rejects_an_unsupported_output_rate(converter, rate, to):
    with pytest.raises(subprocess.CalledProcessError, match="status 2"):
        converter(np.zeros(100), rate=rate, to=to)


@pytest.mark.parametrize("rate", RATES[1:])
def test_stopband_is_attenuated_by_50_db(converter, rate):
    frequencies = np.arange(4250, rate / 2, 130)
    tones = np.concatenate([make_tone(frequency, rate, 30000, 0.04) for frequency in frequencies])
    ends = np.arange(1, len(frequencies)) * (len(tones) // len(frequencies)) * 8000 // rate
    output = np.split(converter(tones, rate=rate), ends)
    assert max(measure_level_db(segment[:-10], 30000) for segment in output) < -50


@pytest.mark.parametrize("rate", [8001, *FRACTIONAL_RATES])
def test_loud_tone_keeps_its_frequency_without_distortion(converter, rate):
    for frequency in [300, 1900, 3400]:
        output = converter(make_tone(frequency, rate, 32000, seconds=1), rate=rate)
        assert len(output) == 8000
        spectrum = np.abs(np.fft.rfft(output[4000:])) ** 2
        assert spectrum[frequency // 2] > 1e5 * np.delete(spectrum, frequency // 2).sum()


@settings(max_examples=30, deadline=None)
@given(
    st.sampled_from(list(DTYPES)),
    st.sampled_from(RATES) | st.integers(8000, 96000),
    st.sampled_from([MONO, LEFT, RIGHT, MIX]),
    st.integers(0, 8),
    st.lists(st.integers(0, 40), min_size=1, max_size=5).filter(any),
    st.integers(0, 1000),
)
def test_output_is_independent_of_block_size(converter, kind, rate, channels, gain, blocks, seed):
    values = np.random.default_rng(seed).integers(-(2**31), 2**31, 1200)
    expected = converter(values, kind, rate, channels, gain, [1200])
    assert len(expected) == (1200 if channels == MONO else 600) * 8000 // rate
    assert np.array_equal(converter(values, kind, rate, channels, gain, blocks), expected)


def test_stereo_input_yields_the_selected_channel_or_the_mean(converter):
    left, right = 2 * np.random.default_rng(1).integers(-5000, 5000, (2, 800))
    pairs = np.column_stack([left, right]).ravel()
    for channels, expected in [(LEFT, left), (RIGHT, right), (MIX, (left + right) // 2)]:
        assert np.array_equal(converter(pairs, channels=channels), converter(expected))


def test_gain_preserves_a_quiet_signal_with_a_large_dc_offset(converter):
    quiet_tone = make_tone(440, 16000, 0.4 / 2**15)
    values, _ = encode_samples(quiet_tone - 0.06, "s32")
    assert abs(measure_level_db(converter(values, "s32", gain_bits=8), 0.4 * 256)) < 0.2


@pytest.mark.parametrize("rate", RATES)
def test_full_scale_input_saturates_without_wrapping(converter, rate):
    square = np.where(np.arange(rate) * 200 // rate % 2, 2**31 - 1, -(2**31))
    half_periods = converter(square, "s32", rate, gain_bits=8).reshape(-1, 40)[80:]
    plateaus = half_periods[:, 25:35]
    assert (plateaus[0::2] < -30000).all()
    assert (plateaus[1::2] > 30000).all()


@pytest.mark.parametrize("rate", [8001, 96000])
def test_worst_case_input_does_not_overflow_the_resampler(converter, rate):
    worst = np.sign(np.sinc(np.arange(-rate // 1000, rate // 1000) * 16000 / rate))
    output = converter(np.tile(np.r_[0, worst], 200) * 32767, rate=rate, gain_bits=8)
    assert output.max() > 16000


@pytest.mark.parametrize("rate", [16000, 32000])
@pytest.mark.parametrize("frequency", [3900, 3970, 4000, 4030, 8000])
def test_full_scale_square_wave_does_not_overflow_the_all_pass_sections(converter, rate, frequency):
    square = np.r_[0, np.sign(make_tone(frequency, rate, 1) + 1e-9)[:-1]]
    expected = convert_in_float(0.99 * square, rate).clip(-32768, 32767)
    output = converter(np.round(0.99 * 2**15 * square), rate=rate)
    assert np.corrcoef(output, expected)[0, 1] > 0.95


def test_status_bits_above_the_sample_are_ignored(converter):
    values = np.random.default_rng(2).integers(0, 4096, 400)
    assert np.array_equal(converter(values | 0x8000, "u12"), converter(values, "u12"))
    signed = (values - 2048) * 4096
    assert np.array_equal(converter(signed & 0xFFFFFF, "s24"), converter(signed, "s24"))


@pytest.mark.parametrize(
    "options",
    [{"rate": rate} for rate in (0, 7999, 96001)]
    + [{"gain_bits": 40}, {"gain_bits": 9}, {"channels": 4}],
)
def test_invalid_settings_are_rejected_and_produce_no_output(converter, options):
    with pytest.raises(subprocess.CalledProcessError) as error:
        converter(np.arange(100), **options)
    assert (error.value.returncode, error.value.stdout) == (2, b"")
