"""Detection of the character encoding of a text file."""

import re

# chardet's MODERN_WEB encodings, and the legacy Cyrillic encodings.
_DEFAULT_ENCODING_NAMES = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-be utf-16-le utf-32 utf-32-be utf-32-le "
    "cp874 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 tis-620 koi8-r koi8-u "
    "big5hkscs cp932 cp949 euc_jis_2004 euc_kr gb18030 shift_jis_2004 "
    "iso2022_jp_2 iso2022_jp_2004 iso2022_jp_ext iso8859-5 cp866 mac-cyrillic"
)
# These encodings have letters where Windows-1252 has µ, quotes and dashes, and chardet favours letters. They
# are therefore considered only if a word contains a byte that is rare in that position in Windows-1252 text
# (see tests/benchmarks/encodings.py).
_LEGACY_LATIN_ENCODING_NAMES = " iso8859-2 mac-roman mac-latin2 cp437 cp850 cp852"
_SYMBOL_IN_WORD_PATTERN = re.compile(
    rb"[\x80-\xbf](?<=[A-Za-z].)(?:(?<![\x91\x92\x96\x97\xa0\xad\xb4\xb5\xb7])[\x80-\xff]?[a-z]"
    rb"|(?<=[a-z]{2}[\x81-\x84\x86-\x90\xb1\xb6\xb9\xbe\xbf]))"
    rb"|[\xca\xd0-\xd5](?<=[a-z].)[A-Za-z]",  # Mac Roman quotes, dashes and no-break space
    re.DOTALL,
)


def detect_encoding(data: bytes) -> str | None:
    """Return the name of the most probable encoding of `data`, or None if `data` is not text."""
    from chardet import detect

    encoding_names = _DEFAULT_ENCODING_NAMES
    if not data.isascii() and _SYMBOL_IN_WORD_PATTERN.search(data):
        encoding_names += _LEGACY_LATIN_ENCODING_NAMES
    detection = detect(
        data, include_encodings=encoding_names.split(), max_bytes=len(data) or 1, compat_names=False
    )
    return detection["encoding"]
