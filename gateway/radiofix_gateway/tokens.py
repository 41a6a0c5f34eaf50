"""The secrets that admit an HTTP client."""

import os
import re
from pathlib import Path

from radiofix_edge.errors import SettingsError

TOKEN_VARIABLE = "RADIOFIX_HTTP_TOKEN"
ADMIN_TOKEN_VARIABLE = "RADIOFIX_HTTP_ADMIN_TOKEN"
MIN_TOKEN_LENGTH = 16  # guesses are not rate-limited, so their number must be hopeless

_TOKEN = re.compile(rf"[A-Za-z0-9._~+/=-]{{{MIN_TOKEN_LENGTH},256}}")  # RFC 6750's characters


def read_token(token_file: Path | None, variable: str = TOKEN_VARIABLE) -> str | None:
    """From the file, or else from the environment."""
    if token_file:
        token = token_file.read_text("utf-8-sig", "replace").strip()
    elif not (token := os.environ.get(variable, "").strip()):
        return None
    if not _TOKEN.fullmatch(token):
        raise SettingsError(
            f"{token_file or variable}: a token is {MIN_TOKEN_LENGTH} to 256 letters, digits "
            "and ._~+/=- on one line; make one with openssl rand -hex 16"
        )
    return token
