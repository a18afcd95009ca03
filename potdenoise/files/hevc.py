"""Whether HEVC was coded without loss, which libheif does not tell."""

import re

CONFIGURATION = b"hvcC"
# In a configuration: a list of one picture parameter set, its length, and its unit's header.
PARAMETER_SET = re.compile(rb"[\x22\x62\xa2\xe2]\x00\x01..\x44\x01(.{1,24})", re.DOTALL)


def is_lossless(meta: bytes) -> bool:
    """Reads the first picture's transquant_bypass_enabled_flag (H.265, section 7.3.2.3)."""
    found = PARAMETER_SET.search(meta.partition(CONFIGURATION)[2])
    if not found:
        return False
    bits = "".join(f"{byte:08b}" for byte in found[1].replace(b"\0\0\3", b"\0\0"))

    def after(bits: str, numbers: int) -> str:
        """An Exp-Golomb number is some zeros, a one, and as many bits again."""
        for _ in range(numbers):
            bits = bits[2 * bits.find("1") + 1 :]
        return bits

    bits = after(bits, 2)[7:]  # two identifiers; flags for slices and entropy coding
    bits = after(bits, 3)[2:]  # two counts of references and the quantiser; two flags
    bits = after(bits[1:], 2 + bits.startswith("1"))  # the quantiser's depth if any; chroma's two
    return bits[3:4] == "1"
