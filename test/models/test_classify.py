"""manifests/classify against timm and Pillow, on photographs saved in all the ways that people save them."""

import io
import json
import struct
import zlib
from pathlib import Path

import mln
import numpy as np
import pytest
from hub import fetch

torch = pytest.importorskip("torch", reason="the pretrained models need PyTorch, which `tools/check --hub` installs")

import skimage.data  # noqa: E402
from PIL import ExifTags, Image, ImageOps  # noqa: E402

from bench.reference import ResNet18  # noqa: E402

torch.set_num_threads(1)

PHOTOGRAPHS = Path(skimage.data.__file__).parent
CAT = Image.fromarray(skimage.data.chelsea())


@pytest.fixture(scope="module")
def labels():
    fetch(ResNet18.hub)
    return json.loads(fetch("microsoft/resnet-50").read_text())["id2label"]


@pytest.fixture(scope="module")
def model(labels, build):
    return mln.Model(build("classify"))


@pytest.fixture
def session(model):
    return mln.Session(model, threads=1)


@pytest.fixture(scope="module")
def reference(labels):
    return ResNet18()


@pytest.fixture
def check(session, reference):
    """The file must give the tensor that timm makes of the picture, which by default is how Pillow reads the file."""

    def check(file, picture=None):
        expected = reference.prepare((picture or shown(file)).convert("RGB")).numpy()
        got = np.frombuffer(session.invoke(file, "picture.prepare"), np.float32).reshape(expected.shape)
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-6)  # One level of a byte is 0.017.

    return check


def saved(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def shown(file):
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)


def png(width, height, depth, colours, rows, interlaced=False):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colours, 0, 0, interlaced))
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows), 1)
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def overwritten(file, at, data):
    return file[:at] + data + file[at + len(data) :]


def with_scans(count):
    """A progressive JPEG that repeats its first scan, as one that leaves no bits for later."""
    file = saved(CAT.reduce(16), "JPEG", progressive=True)
    start = file.index(b"\xff\xda")
    scan = overwritten(file[start : file.index(b"\xff\xc4", start)], 13, b"\0")
    return file[:start] + scan * count + b"\xff\xd9"


JPEG, PROGRESSIVE, PNG = saved(CAT, "JPEG"), saved(CAT, "JPEG", progressive=True), saved(CAT, "PNG", compress_level=1)


@pytest.mark.parametrize("name", ["astronaut.png", "chelsea.png", "coffee.png", "camera.png", "rocket.jpg"])
def test_labels_are_timms(session, reference, labels, name):
    file = (PHOTOGRAPHS / name).read_bytes()
    with torch.no_grad():
        top = reference.network(reference.prepare(shown(file).convert("RGB"))[None])[0].softmax(0).topk(5)
    lines = [line.split(" ", 1) for line in session.invoke(file).decode().splitlines()]
    assert [label for _, label in lines] == [labels[str(index)] for index in top.indices.tolist()]
    np.testing.assert_allclose([float(share) for share, _ in lines], top.values, rtol=0, atol=1e-4)


def test_the_count_is_a_value(session, labels):
    coffee = (PHOTOGRAPHS / "coffee.png").read_bytes()
    session.values["count"] = 1
    assert "".join(session.stream(coffee)).split(" ", 1)[1] == "espresso\n"
    session.values["count"] = 1000
    lines = session.invoke(coffee).decode().splitlines()
    assert sorted(line.split(" ", 1)[1] for line in lines) == sorted(labels.values())
    for count in ["0", "1001", "-1", "five"]:
        session.values["count"] = count
        with pytest.raises(mln.Error, match='the value "count"'):
            session.invoke(coffee)


@pytest.mark.parametrize("name", ["hubble_deep_field.jpg", "retina.jpg", "logo.png", "horse.png", "text.png"])
def test_files_of_other_programs(check, name):
    check((PHOTOGRAPHS / name).read_bytes())


@pytest.mark.parametrize("size", [(1, 1), (2, 17), (235, 235), (236, 235), (235, 238), (3001, 1999), (4000, 40)])
def test_sizes(check, size):
    check(saved(CAT.resize(size), "JPEG"))


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("L", {}),
        ("CMYK", {}),
        ("RGB", {"progressive": True}),
        ("RGB", {"subsampling": 0, "quality": 100}),
        ("RGB", {"subsampling": 1, "restart_marker_rows": 1}),
        ("RGB", {"keep_rgb": True}),
    ],
)
def test_kinds_of_jpeg(check, mode, options):
    check(saved(CAT.convert(mode), "JPEG", **options))


def test_cmyk_with_black_ink(check):
    check(saved(Image.merge("CMYK", [*ImageOps.invert(CAT).split(), ImageOps.mirror(CAT).convert("L")]), "JPEG"))


def test_jpeg_with_padding_or_a_tail(check):
    check(JPEG[:-2] + bytes(1000) + JPEG[-2:], shown(JPEG))
    check(JPEG + b"a phone's video follows", shown(JPEG))


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGBA"])
def test_kinds_of_png(check, mode):
    picture = CAT.convert(mode)
    if mode.endswith("A"):
        picture.putalpha(Image.radial_gradient("L").resize(CAT.size))
    check(saved(picture, "PNG", compress_level=1))


def test_png_with_a_transparent_colour(check):
    check(saved(CAT.quantize(16), "PNG", bits=4, transparency=3))
    check(saved(CAT.convert("L"), "PNG", transparency=120))


@pytest.mark.parametrize(("mode", "colours"), [("L", 0), ("RGB", 2)])
def test_png_of_16_bits(check, mode, colours):
    picture = CAT.convert(mode)
    narrow = np.asarray(picture, np.int32)
    wide = narrow * 257 + np.random.default_rng(0).integers(-100, 100, narrow.shape)
    check(png(*picture.size, 16, colours, wide.clip(0, 65535).astype(">u2")), picture)


def test_interlaced_png(check):
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    rows = [row for x, y, across, down in passes for row in np.asarray(CAT)[y::down, x::across]]
    check(png(*CAT.size, 8, 2, rows, interlaced=True), CAT)


@pytest.mark.parametrize("orientation", range(1, 10))
@pytest.mark.parametrize(("kind", "endian"), [("JPEG", "<"), ("JPEG", ">"), ("PNG", ">")])
def test_exif_orientation(check, kind, endian, orientation):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({ExifTags.Base.Make: "a camera", ExifTags.Base.Orientation: orientation})
    check(saved(CAT.reduce(3), kind, exif=exif))


@pytest.mark.parametrize("exif", [b"", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff\xff\x12\x01\x03"])
def test_exif_that_makes_no_sense_is_ignored(check, exif):
    check(saved(CAT, "JPEG", exif=b"Exif\0\0" + exif), shown(JPEG))


def test_bad_files_get_an_error_and_the_session_goes_on(session):
    before = session.invoke(JPEG)
    frame = JPEG.index(b"\xff\xc0")
    cases = [
        (b"", "the input is empty"),
        (b"cat.jpg", "not the bytes of a JPEG or PNG file"),
        *((saved(CAT.reduce(8), kind), f"format is {kind}") for kind in ["GIF", "WebP", "TIFF", "BMP", "PDF"]),
        *((file[:end], "JPEG file is truncated") for file in [JPEG, PROGRESSIVE] for end in [2, 100, 9000, -200]),
        *((PNG[:end], "PNG file is truncated") for end in [4, 20, 9000, -20]),
        (overwritten(JPEG, 9000, b"\xff\xd3"), "JPEG file is damaged"),
        (overwritten(JPEG, 9000, bytes(4096)), "JPEG file is damaged"),
        (overwritten(JPEG, frame + 5, bytes(4)), "JPEG file is damaged"),
        (with_scans(501), "JPEG file has over 500 scans"),
        (overwritten(PNG, 9000, b"damage"), "PNG file is damaged"),
        (png(0, 5, 8, 2, []), "PNG file is damaged"),
        (png(9, 9, 8, 2, []), "PNG file is damaged"),
        (overwritten(JPEG, frame + 5, struct.pack(">HH", 65000, 64000)), "has 64000 x 65000 pixels, and the limit"),
        (png(2**31 - 1, 2**31 - 1, 8, 6, []), "has 2147483647 x 2147483647 pixels, and the limit"),
    ]
    for file, message in cases:
        with pytest.raises(mln.Error, match=message) as caught:
            session.invoke(file)
        assert caught.value.status == mln.Status.PROVIDER_FAILED
    assert session.invoke(JPEG) == before
