"""Finding the files of a saved model that could run code when they are opened."""

import io
import pickle
import re
import zipfile
from pathlib import PurePath

import numpy as np

# The start of protocols 2 to 5. An opcode follows, where a file that opens with its header's length has a zero.
_PICKLE = re.compile(rb"\x80[\x02-\x05][^\x00]")
_SUFFIXES = {".pkl", ".pickle", ".joblib"}  # which also tell a compressed pickle


def needs_unpickling(name: str, content: bytes) -> bool:
    """Whether the file called `name`, with this `content`, is or holds a pickle that torch's safe reader refuses."""
    stream = io.BytesIO(content)
    if content.startswith(np.lib.format.MAGIC_PREFIX):
        try:
            np.load(stream, allow_pickle=False)
        except ValueError:
            return True
        return False
    if zipfile.is_zipfile(stream):
        with zipfile.ZipFile(stream) as archive:
            if any(entry.endswith("/data.pkl") for entry in archive.namelist()):
                return not _holds_only_weights(content)
            return any(needs_unpickling(entry, archive.read(entry)) for entry in archive.namelist())
    return bool(_PICKLE.match(content) or _SUFFIXES.intersection(PurePath(name).suffixes))


def _holds_only_weights(content: bytes) -> bool:
    import torch

    try:
        torch.load(io.BytesIO(content), "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError):
        return False
    return True
