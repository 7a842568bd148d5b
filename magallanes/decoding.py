"""From a text file's bytes to its characters, in whatever encoding it was saved."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from itertools import islice

# What people's programs save. Given rarer code pages too, the detector finds one for any short file.
_LATIN = ["cp1252", "cp1250", "cp1254", "cp1257", "cp1258", "iso8859-2", "mac-roman", "cp850"]
_OTHER = [
    *("cp1251", "koi8-r", "koi8-u", "cp866", "cp1253", "iso8859-7", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc-jp", "cp949", "gb18030", "big5"),
]
_WESTERN_LEAD = 0.005  # given to cp1252, because a few words prove little: "Muñoz" fits Polish as "Muńoz"
_SAMPLE = 500  # lines


def to_text(data: bytes) -> str:
    """Raises UnicodeError if the bytes are not text."""
    return data.decode(_encoding(data), "replace").lstrip("\ufeff")


def _encoding(data: bytes) -> str:
    wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or data.count(b"\0") * 10 >= max(len(data), 1)
    if not wide:
        text = data.decode("utf-8", "ignore")
        stray, accents = len(data) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
        if stray * 3 <= accents:  # a byte pasted from elsewhere does not change what the rest is
            return "utf-8"
    import chardet

    declared = re.search(rb"(?i)<(?:meta|\?xml)[^<>]*(?:charset|encoding)=[\"']?(?!utf|iso-8859-1\b)\w", data[:4096])
    if wide or declared or b"\0" in data:
        encoding = chardet.detect(data, prefer_superset=False, compat_names=False)["encoding"]
    else:
        # Lines without accents say nothing, and a long table may have few others.
        sample = b"\n".join(islice((line for line in data.splitlines() if not line.isascii()), _SAMPLE))
        candidates = _LATIN + _OTHER if re.search(rb"[\x80-\xff]{3}", sample) else _LATIN
        guesses = chardet.detect_all(
            sample, ignore_threshold=True, include_encodings=candidates, prefer_superset=False, compat_names=False
        )
        close = [it["encoding"] for it in guesses if it["confidence"] >= guesses[0]["confidence"] - _WESTERN_LEAD]
        encoding = "cp1252" if "cp1252" in close else close[0]
    if not encoding:
        raise UnicodeError("it is not text")
    return encoding
