"""The unpacked bundle: the launcher in `lib/`, and the user's files in `project/`, laid out as in their project."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

from sparkyard import JobError, files


class Bundle:
    def __init__(self, root: Path, program: str) -> None:
        """`program` is a file's name in the bundle, or the URI to fetch it from."""
        contents = json.loads((root / "contents.json").read_bytes())
        self.root = root
        self.import_path: list[str] = [*contents["importPath"], "lib"]
        self._links: dict[str, str] = contents["links"]
        self._origins: dict[str, str] = contents["origins"]
        folder = root / self.import_path[0]
        self.program = folder / program
        if "/" in program:
            if not files.exists(program):
                raise JobError(f"the program {program} does not exist")
            self.program = files.fetch(program, folder)
            self._origins[str(self.program.relative_to(root))] = program

    def link_files(self) -> dict[str, list[str]]:
        """Puts the job's `files` in the working folder, and returns the settings that do the same on executors."""
        settings: dict[str, list[str]] = {"spark.files": [], "spark.archives": []}
        for index, (name, place) in enumerate(self._links.items()):
            source = self.root / place
            Path(name).symlink_to(source)
            if source.is_dir():
                archive = Path(shutil.make_archive(f"{self.root}-{index}", "zip", source))
                settings["spark.archives"].append(f"{archive.as_uri()}#{quote(name)}")
            else:
                settings["spark.files"].append(source.as_uri())
        return settings

    def users_file(self, path: str) -> tuple[str, Path] | None:
        """For a path in any machine's copy of the bundle: where the user keeps that file, and where it is here."""
        place = path.rpartition(f"{self.root.name}/")[2]
        if not place.startswith("project/"):
            return None
        for moved, origin in self._origins.items():
            if f"{place}/".startswith(f"{moved}/"):
                return origin + place[len(moved) :], self.root / place
        return place.removeprefix("project/"), self.root / place
