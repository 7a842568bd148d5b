"""The Tesseract program, run on one picture at a time."""

import io
import os
import re
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from magallanes.calls.stop import StopSignal
from magallanes.sources.ocr.pictures import DPI

if TYPE_CHECKING:
    from PIL.Image import Image

    from magallanes.sources.ocr.hocr import Findings

SECONDS = 60  # of processor time for one pass over a page, so that a busy machine reads the same pages
_ORIENTATION = "osd"  # the data that tells a page's script and which way is up
# Only hOCR has the words' places, and only plain text knows where Korean or Chinese has a space.
_BOTH_OUTPUTS = ("-c", "tessedit_create_hocr=1", "-c", "tessedit_create_txt=1", "-c", "preserve_interword_spaces=1")
_END_OF_HOCR = "\n  </div>\n"


class Layout(Enum):
    """How Tesseract expects the text to lie."""

    BLOCKS = "3"
    ONE_BLOCK = "6"
    SCATTERED = "11"


class OcrFailedError(Exception):
    """Tesseract gave nothing for a page. The message is the cause."""


@dataclass(frozen=True)
class Orientation:
    turn: int  # degrees, clockwise, that set the page upright
    script: str
    is_sure_of_script: bool


@dataclass(frozen=True)
class Tesseract:
    program: Path
    languages: frozenset[str]
    stop: StopSignal

    @classmethod
    def at(cls, program: Path, stop: StopSignal) -> "Tesseract | None":
        """The program at this path, unless it does not run or knows no language."""
        try:
            listing = subprocess.check_output([program, "--list-langs"], stderr=subprocess.DEVNULL, timeout=60)
        except (OSError, subprocess.SubprocessError):
            return None
        languages = frozenset(listing.decode(errors="replace").splitlines()[1:])
        return cls(program, languages, stop) if languages - {_ORIENTATION} else None

    @property
    def spoken(self) -> list[str]:
        return sorted(self.languages - {_ORIENTATION})

    def knows(self, language: str) -> bool:
        return self.languages.issuperset(language.split("+"))

    def read(self, picture: "Image", language: str, layout: Layout = Layout.BLOCKS) -> "Findings":
        from magallanes.sources.ocr.hocr import Findings

        output = self._run(picture, "-l", language, "--psm", layout.value, *_BOTH_OUTPUTS)
        hocr, _, text = output.decode(errors="replace").partition(_END_OF_HOCR)
        return Findings(hocr, text)

    def orientation(self, picture: "Image") -> Orientation | None:
        """None if there are too few letters to tell."""
        if not self.knows(_ORIENTATION):
            return None
        try:
            output = self._run(picture, "-l", _ORIENTATION, "--psm", "0", "-c", "min_characters_to_try=15")
        except OcrFailedError:
            return None
        found = dict(re.findall(r"(.+): (.+)", output.decode()))
        return Orientation(int(found["Rotate"]), found["Script"], float(found["Script confidence"]) >= 2)

    def _run(self, picture: "Image", *options: str) -> bytes:
        pixels = io.BytesIO()
        picture.save(pixels, "PPM")
        limited = ["/bin/sh", "-c", f'ulimit -c 0; ulimit -S -t {SECONDS}; exec "$@"', "sh"]
        with subprocess.Popen(
            [*limited, self.program, "stdin", "stdout", "--dpi", str(DPI), *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # more threads only spin
            start_new_session=True,  # Ctrl-C is for the run to handle
        ) as process:
            try:
                output = self._output(process, pixels.getvalue())
            finally:
                process.kill()
        if process.returncode == -signal.SIGXCPU:
            raise OcrFailedError(f"OCR took more than {SECONDS} seconds")
        if process.returncode:
            raise OcrFailedError(f"Tesseract failed on it (status {process.returncode})")
        return output

    def _output(self, process: subprocess.Popen[bytes], pixels: bytes) -> bytes:
        """Hand over the picture and wait for the output, while heeding a request to stop."""
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(pixels)
        process.stdin = None
        while True:
            self.stop.check()
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.1)[0]
