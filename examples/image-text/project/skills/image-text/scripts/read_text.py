# /// script
# requires-python = ">=3.11"
# dependencies = ["rapidocr==3.10.0", "onnxruntime==1.32.0", "pillow==13.0.0"]
# ///
"""Prints the text in an image. RapidOCR's package holds its models, so this needs no network."""

import argparse
import sys
from pathlib import Path

from PIL import Image, ImageOps
from rapidocr import RapidOCR

CERTAIN_SCORE = 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    image = parser.parse_args().image
    try:
        # RapidOCR would take a palette's indexes for shades of grey.
        pixels = ImageOps.exif_transpose(Image.open(image)).convert("RGBA")
    except OSError as error:
        sys.exit(f"Cannot read {image} as an image: {error}")
    result = RapidOCR(params={"Global.log_level": "error"})(pixels)
    if not result.txts:
        sys.exit(f"No text was found in {image}")
    for text, score in zip(result.txts, result.scores, strict=True):
        print(text if score >= CERTAIN_SCORE else f"{text} (uncertain)")


if __name__ == "__main__":
    main()
