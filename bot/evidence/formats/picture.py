"""An image goes to the seats as it is, so it has to be one that every vendor accepts."""

import io

from PIL import Image

from bot.council.value import Refused
from bot.evidence.bounds import MB, Bounds
from bot.evidence.formats import Extract

MOST_BYTES = 5 * MB * 3 // 4  # Anthropic's 5 MB is measured in base64.
MOST_PIXELS_A_SIDE = 8_000


def read(data: bytes, bounds: Bounds) -> Extract:
    if len(data) > MOST_BYTES:
        raise Refused(f"models accept images of up to {MOST_BYTES / MB:g} MB. Send a smaller copy")
    Image.MAX_IMAGE_PIXELS = None  # The check below is stricter, and has the better reason.
    with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
        if max(image.size) > MOST_PIXELS_A_SIDE:
            raise Refused(
                f"models accept images of up to {MOST_PIXELS_A_SIDE:,} pixels a side. "
                "Crop it or scale it down"
            )
        # A phone's JPEG can carry a depth map as a second frame.
        format = "JPEG" if image.format == "MPO" else str(image.format)
        if format != "JPEG" and getattr(image, "is_animated", False):
            raise Refused("it is animated, and models see only stills. Send the frame that matters")
        image.load()  # A cut-off image would fail every call that carried it.
    return Extract(None, f"image/{format.lower()}")
