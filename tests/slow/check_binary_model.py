"""A long run of the binary model's fuzzer."""

from support.binary_models import run_fuzzer


def test_no_mutant_causes_a_memory_error_or_undefined_behaviour(tmp_path):
    assert min(run_fuzzer(tmp_path, rounds=20_000, optimisation="-O1")) > 10_000
