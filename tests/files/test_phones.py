"""Photos laid out as phones write them."""

import io
import struct
from pathlib import Path
from xml.dom.minidom import parseString

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from potdenoise.files import phones

VIDEO = b"\0\0\0\x18ftypmp42" + bytes(range(256)) + b"\xff\xd9\xff\xd8\xff\xe1"
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/"
 xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:GCamera="http://ns.google.com/photos/1.0/camera/"
 xmlns:Container="http://ns.google.com/photos/1.0/container/"
 xmlns:Item="http://ns.google.com/photos/1.0/container/item/"
 hdrgm:Version="1.0" xmp:Rating="4" GCamera:MotionPhoto="1">
<GCamera:MotionPhotoVersion>1</GCamera:MotionPhotoVersion>
<Container:Directory><rdf:Seq>
<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="Primary" Item:Length="0"/></rdf:li>
<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="GainMap" Item:Length="9"/></rdf:li>
<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="MotionPhoto"/></rdf:li>
</rdf:Seq></Container:Directory></rdf:Description></rdf:RDF></x:xmpmeta>"""


def jpeg(pixels, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def with_pictures(main, others, order=">", gap=b""):
    """`others` after the main picture, with their index and Adobe's segment at its start."""
    adobe = segment(0xEE, b"Adobe\0\x64\0\0\0\0\1")
    count, length = 1 + len(others), len(main) + len(adobe) + 8 + 38 + 16 * (1 + len(others))
    index = (b"MM\0*" if order == ">" else b"II*\0") + struct.pack(order + "IH", 8, 2)
    index += struct.pack(order + "HHIIHHIII", 0xB001, 4, 1, count, 0xB002, 7, 16 * count, 38, 0)
    index += struct.pack(order + "III4x", 0x30000, length, 0)
    offset = length - 10 + len(gap)
    for other in others:
        index += struct.pack(order + "III4x", 0, len(other), offset)
        offset += len(other)
    return main[:2] + segment(0xE2, b"MPF\0" + index) + adobe + main[2:] + gap + b"".join(others)


def listed_pictures(path):
    with Image.open(path) as image:
        entries, base = image._getmp()[0xB002], image.info["mpoffset"]
    starts = [entry["DataOffset"] and entry["DataOffset"] + base for entry in entries]
    data = Path(path).read_bytes()
    return [data[start:][: entry["Size"]] for start, entry in zip(starts, entries, strict=True)]


def samsung(payload):
    record = struct.pack("<2xHI", 0xA30, 16) + b"MotionPhoto_Data" + payload
    index = b"SEFH" + struct.pack("<II2xHII", 107, 1, 0xA30, len(record), len(record))
    return record + index + struct.pack("<I", len(index)) + b"SEFT"


def box(kind, body):
    return struct.pack(">I4s", 8 + len(body), kind) + body


def heic(pixels, **options):
    pillow_heif.encode(
        "RGB", pixels.shape[1::-1], pixels.tobytes(), file := io.BytesIO(), **options
    )
    return file.getvalue()


@pytest.mark.parametrize(("order", "gap", "quality"), [("<", b"", 30), (">", bytes(7), 100)])
def test_a_jpeg_keeps_its_maps_and_its_video(denoise_files, photo, order, gap, quality):
    maps = [jpeg(photo[::2, ::2, 0]), jpeg(photo[::4, ::4, 1])]
    source = with_pictures(jpeg(photo, xmp=XMP, quality=quality), maps, order, gap)
    Path("in.jpg").write_bytes(source + samsung(VIDEO))
    assert not denoise_files("in.jpg", "-o", "out.jpg", "--sigma", 20).stderr
    main, *others = listed_pictures("out.jpg")
    assert others == maps and main != listed_pictures("in.jpg")[0] and XMP in main
    assert Path("out.jpg").read_bytes() == main + gap + b"".join(maps) + samsung(VIDEO)


def test_ultra_hdr_still_decodes_as_hdr(denoise_files, photo):
    light = np.dstack([(photo / 255) ** 2.2 * 4, np.ones(photo.shape[:2])]).astype(np.float16)
    Path("in.jpg").write_bytes(imagecodecs.ultrahdr_encode(light))
    denoise_files("in.jpg", "-o", "out.jpg", "--sigma", 3)
    before, after = (
        imagecodecs.ultrahdr_decode(Path(name).read_bytes())[..., :3].astype(float)
        for name in ("in.jpg", "out.jpg")
    )
    assert after.max() > 2 and 0 < np.abs(after - before).mean() < 0.1 * before.mean()


def test_offsets_from_the_start_of_the_file_are_mended(denoise_files, photo):
    still = jpeg(photo, xmp=XMP.replace(b'Length="0"', b'Length="1"'))
    recording = b"QDIO" + struct.pack("<5I", 101, 1, len(still), len(still) + 5, 20) + b"QDIOBS"
    Path("in.jpg").write_bytes(still + b"sound" + recording)
    denoise_files("in.jpg", "-o", "out.jpg", "--sigma", 20)
    data = Path("out.jpg").read_bytes()
    start, end = struct.unpack("<II", data[-18:-10])
    assert data[start:end] == b"sound" and start != len(still)
    assert b'"Primary" Item:Length="%d"' % start in data and b'Item:Length="9"' in data


def test_a_map_may_be_missing_but_not_cut_short(denoise_files, photo):
    gain_map = jpeg(photo[::2, ::2])
    whole = with_pictures(jpeg(photo), [gain_map])
    Path("edited.jpg").write_bytes(whole.removesuffix(gain_map))
    Path("cut.jpg").write_bytes(whole[:-50])
    denoise_files("edited.jpg", "--sigma", 20)
    assert "cut short" in denoise_files("cut.jpg", status=1).stderr


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "heic"])
def test_a_conversion_names_what_is_gone_and_stops_claiming_it(denoise_files, photo, suffix):
    Path("in.jpg").write_bytes(with_pictures(jpeg(photo, xmp=XMP), [jpeg(photo[::2])]) + VIDEO)
    message = denoise_files("in.jpg", "-o", f"out.{suffix}").stderr
    assert "no longer HDR" in message and "the video" in message
    data = Path(f"out.{suffix}").read_bytes()
    xmp = data[data.index(b"<x:xmpmeta") : data.index(b"</x:xmpmeta>") + 12]
    (description,) = parseString(xmp).getElementsByTagName("rdf:Description")
    assert dict(description.attributes.items()).keys() == {"xmlns:xmp", "xmp:Rating"}
    assert not description.getElementsByTagName("*")


def test_claims_are_known_by_namespace_whatever_the_prefix():
    xmp = (
        b"<a xmlns:g='http://ns.adobe.com/hdr-gain-map/1.0/'><g:Version>1</g:Version><g:A/><b/></a>"
    )
    assert phones.unclaimed(xmp) == b"<a><b/></a>"


def test_a_heic_keeps_its_video(denoise_files, photo):
    still = heic(photo, xmp=XMP)
    pointer = samsung(b"mpv2" + struct.pack(">II", len(still) + 8, len(VIDEO)))
    Path("in.heic").write_bytes(still + box(b"mpvd", VIDEO) + box(b"sefd", pointer))
    assert not denoise_files("in.heic", "-o", "out.heic", "--sigma", 20).stderr
    data = Path("out.heic").read_bytes()
    start, length = struct.unpack_from(">II", data, data.rindex(b"mpv2") + 4)
    assert data[start - 8 : start + length] == box(b"mpvd", VIDEO) and start != len(still) + 8
    xmp = pillow_heif.open_heif("out.heic").info["xmp"]
    assert parseString(xmp) and xmp.count(b"MotionPhoto") == XMP.count(b"MotionPhoto")
    assert b"GainMap" not in xmp and b"hdrgm" not in xmp
    assert "the video" in denoise_files("in.heic", "-o", "out.jpg").stderr
    assert b"MotionPhoto" not in Path("out.jpg").read_bytes()


@pytest.mark.parametrize(
    ("kind", "words"),
    [(b"urn:com:x:aux:hdrgainmap", "no longer HDR"), (b"urn:mpeg:hevc:2015:auxid:2", "depth map")],
)
def test_a_heic_says_which_map_is_gone(denoise_files, photo, kind, words):
    """Alpha is an auxiliary picture too, and can be relabelled."""
    alpha, pixels = b"urn:mpeg:hevc:2015:auxid:1", np.dstack([photo, photo[..., 0]])
    pillow_heif.encode("RGBA", (64, 48), pixels.tobytes(), file := io.BytesIO())
    Path("in.heic").write_bytes(file.getvalue().replace(alpha, kind.ljust(len(alpha), b"\0")))
    assert words in denoise_files("in.heic", "-o", "out.heic", "--sigma", 20).stderr
    assert not denoise_files("in.heic", "-o", "out.heic", "--sigma", 0).stderr
