"""Zip files, which cannot reach outside their folder or unpack to more than a limit."""

import io
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from ..errors import InputError
from ..units import MAX_UPLOAD_BYTES

MAX_MEMBERS = 20_000


def check_upload_size(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise InputError(
            f"The upload is {size / 1e6:,.0f} MB or more once unpacked; the limit is "
            f"{MAX_UPLOAD_BYTES / 1e6:,.0f} MB."
        )


def inside(folder: Path, name: str) -> Path:
    # A Windows path parts at both kinds of slash, and knows drives.
    given = PureWindowsPath(name)
    if given.anchor or not given.parts or ".." in given.parts or "\0" in name:
        raise InputError(f"The name '{name[:80]}' leads out of the upload.")
    return folder.joinpath(*given.parts)


def zipped(files: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def unpack(path: Path, folder: Path, earlier_bytes: int = 0) -> int:
    """Returns the bytes written. Links become plain files that hold their target's name."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if len(members) > MAX_MEMBERS:
                raise InputError(f"It holds {len(members):,} files; the limit is {MAX_MEMBERS:,}.")
            # zipfile reads no more of a member than its stated size.
            size = sum(member.file_size for member in members)
            check_upload_size(earlier_bytes + size)
            for member, target in [(each, inside(folder, each.filename)) for each in members]:
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, target.open("xb") as file:
                    shutil.copyfileobj(source, file)
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError("It holds one name twice.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
        raise InputError(f"The zip file is damaged or locked ({error}).") from error
    return size
