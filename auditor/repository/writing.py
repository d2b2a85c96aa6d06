"""Writing a file so that it is either whole or as it was."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from auditor.model.errors import UsageError
from auditor.model.prose import code


def write_file(path: Path, data: bytes) -> None:
    try:
        mode = path.stat().st_mode if path.exists() else None
        is_system_link = path.is_relative_to("/dev") and path.is_symlink()
        if not is_system_link and (mode is None or stat.S_ISREG(mode) or path.is_symlink()):
            # A link is replaced, not followed: the audited repository may have put it there.
            _replace(path, data, None if path.is_symlink() else mode)
        else:
            # A pipe or a device, such as /dev/null, cannot be replaced.
            path.write_bytes(data)
    except OSError as error:
        raise UsageError(f"{code(str(path))} could not be written: {error.strerror}.") from error


def _replace(path: Path, data: bytes, mode: int | None) -> None:
    draft = path.with_name(f".repro-audit-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(stat.S_IMODE(mode))
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
