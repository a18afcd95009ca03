import pytest

from potdenoise.kernels.precision import SETTING, chosen, fastest


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ("avx2 avx512f avx512vnni avx512bf16 sse4a", "bfloat16"),  # Zen 4
        ("avx2 avx512f avx512vnni avx512bf16 avxvnni", "int16"),  # Sapphire Rapids
        ("avx2 avxvnni", "int16"),  # Alder Lake
        ("avx2 avx512f", "float32"),  # Skylake's servers
        ("avx2 sse4a", "float32"),  # Zen 3
        ("neon bf16", "float32"),
    ],
)
def test_each_family_of_processors_gets_its_fastest_product(features, expected):
    assert fastest(frozenset(features.split())) == expected


def test_the_environment_can_ask_for_float32_but_not_for_what_cannot_run(monkeypatch):
    monkeypatch.setenv(SETTING, "float32")
    assert chosen() == "float32"
    monkeypatch.setenv(SETTING, "int4")
    with pytest.raises(ValueError, match=f"{SETTING} is int4.*float32"):
        chosen()
