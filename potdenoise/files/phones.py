"""What phones store beside the picture, and the XMP that announces it."""

import re
import struct
from collections.abc import Collection

# Each part goes by what a user is told when it is lost.
GAIN_MAP = "the HDR gain map, so the picture is no longer HDR"
VIDEO = "the video, so the picture no longer moves"
DEPTH_MAP = "the depth map"
OTHER_DATA = "the previews or other data stored with the picture"
PARTS = (GAIN_MAP, VIDEO, DEPTH_MAP)

SIGNS = {
    GAIN_MAP: rb"hdr-gain-map|hdrgm:|hdrgainmap|HDRGainMap|urn:iso:std:iso:ts:21496",
    VIDEO: rb"ftyp(?:mp4|iso|qt |avc|3gp)|MotionPhoto_Data|:(?:MotionPhoto|MicroVideo)(?:=.|>)1",
    DEPTH_MAP: rb"Depth_?Map|depthmap|depthData",
}
# The usual prefix of each namespace that is all about one part. Writers may choose another.
NAMESPACES = {
    GAIN_MAP: {b"hdrgm": rb"/hdr-gain-map/", b"HDRGainMap": rb"/HDRGainMap/"},
    VIDEO: {b"OpCamera": rb"ns\.oplus\.com/photos/"},
    DEPTH_MAP: {
        b"Device": rb"/photos/dd/1\.0/device",
        b"GDepth": rb"/photos/1\.0/depthmap/",
        b"GImage": rb"/photos/1\.0/image/",
    },
}
VIDEO_PROPERTIES = rb"\w+:(?:MotionPhoto|MicroVideo)\w*"
# What Google's directory of the file's items calls each part.
SEMANTICS = {GAIN_MAP: b"GainMap", VIDEO: b"MotionPhoto", DEPTH_MAP: b"Depth"}
LIST_ITEM = re.compile(rb"<rdf:li\b(?:[^>]*/>|(?:(?!<rdf:li\b).)*?</rdf:li>)", re.DOTALL)
DIRECTORY = re.compile(rb"<(\w+:Directory)\b.*?</\1>", re.DOTALL)
LENGTH = re.compile(rb"(:Length\s*(?:=\s*[\"']|>))(\d+)")


def parts_in(*blocks: bytes) -> list[str]:
    return [part for part in PARTS if any(re.search(SIGNS[part], block) for block in blocks)]


def unclaimed(xmp: bytes, parts: Collection[str] = PARTS) -> bytes:
    """`xmp` without its claims to `parts`. The rest stays as it is, well-formed or not."""
    original = xmp
    for part in parts:
        for usual, uri in NAMESPACES[part].items():
            chosen = re.findall(rb"xmlns:(\w+)\s*=\s*[\"'][^\"']*" + uri, xmp)
            xmp = without_properties(xmp, rb"(?:%s):\w+" % b"|".join([usual, *chosen]))
    if VIDEO in parts:
        xmp = without_properties(xmp, VIDEO_PROPERTIES)

    def pruned(directory: re.Match[bytes]) -> bytes:
        if b":Semantic" not in directory[0]:
            return directory[0]
        gone = [SEMANTICS[part] for part in parts]
        left = LIST_ITEM.sub(lambda item: b"" if _is(item[0], *gone) else item[0], directory[0])
        return left if _is(left, *SEMANTICS.values()) else b""

    xmp = DIRECTORY.sub(pruned, xmp) if parts else xmp
    # Some readers go by a namespace's mere presence.
    for prefix in set(re.findall(rb"xmlns:(\w+)", xmp)):
        if re.search(use := rb"[<\s]%s:" % prefix, original) and not re.search(use, xmp):
            xmp = without_properties(xmp, b"xmlns:" + prefix)
    return xmp


def without_properties(xmp: bytes, name: bytes) -> bytes:
    """XMP writes a property either as an element or as an attribute."""
    xmp = re.sub(rb"(?s)<(%s)(?:\s[^>]*?)?(?:/>|(?<!/)>.*?</\1\s*>)" % name, b"", xmp)
    return re.sub(rb"\s%s\s*=\s*(?:\"[^\"]*\"|'[^']*')" % name, b"", xmp)


def with_picture_length(xmp: bytes, length: int) -> bytes:
    """Google's directory may give the main picture's length. Mostly it has none, or 0."""

    def mended(item: re.Match[bytes]) -> bytes:
        if not _is(item[0], b"Primary"):
            return item[0]
        return LENGTH.sub(lambda old: old[1] + b"%d" % (int(old[2]) and length), item[0])

    return LIST_ITEM.sub(mended, xmp)


def moved(trailer: bytes, shift: int) -> bytes:
    """Data after the picture, `shift` bytes further on in the file.

    Its offsets count from the file's end, but for Samsung's to a video and to a recording.
    """
    mended = bytearray(trailer)
    for pattern, field in (
        (rb"MotionPhoto_Datampv2(.{4})", ">I"),
        (rb"QDIO.{8}(.{8})\x14\0\0\0QDIO", "<II"),
    ):
        for found in re.finditer(pattern, trailer, re.DOTALL):
            offsets = ((old + shift) % 2**32 for old in struct.unpack(field, found[1]))
            struct.pack_into(field, mended, found.start(1), *offsets)
    return bytes(mended)


def _is(item: bytes, *semantics: bytes) -> bool:
    return bool(re.search(rb":Semantic\s*(?:=\s*[\"']|>)(?:%s)" % b"|".join(semantics), item))
