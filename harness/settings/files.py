"""Settings that come from files: `.env`, presets and TOML."""

import io
import os
from pathlib import Path


def load_dotenv(path: Path = Path(".env")) -> None:
    """Add the file's variables to the environment. Those already set win."""
    if not path.is_file():
        return
    from dotenv import dotenv_values

    text = path.read_text(encoding="utf-8-sig")
    for name, value in dotenv_values(stream=io.StringIO(text)).items():
        if value is not None:
            os.environ.setdefault(name, value)
